"""One pass from a batch to its losses, with the noise that keeps the network from memorising."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from rvc_infer.kinds.light.network import Network
from rvc_train.kinds.light.examples import Batch

_CONTENT_DROPOUT = 0.15
_CONTENT_OFFSET = 0.3
_CONTENT_NOISE = 0.2
_MEL_COLOUR = 0.3
_MEL_DROPOUT = 0.15
_UNIT_NOISE = 0.1
_VOICING_DROPOUT = 0.1
_VOICING_GAP_FRAMES = 6
_LEVEL_JITTER = 0.4  # in natural-log power, where 1 is 4.3 dB
_QUIET_SHARE = 0.2
_QUIETEST = 5
_FORMANT_BANDS = 17
_PAUSE_LEVEL = -2  # in natural-log power, summed over the bands
_PAUSE_WEIGHT = 0.3


class Objective(nn.Module):
    """It draws from torch's own generator, which the caller seeds."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        level = batch.mel[:, :1, :1]
        # A quiet phrase must come out as quiet speech, and not be taken for background.
        quieter = _QUIETEST * torch.rand_like(level) * (torch.rand_like(level) < _QUIET_SHARE)
        mel = batch.mel - quieter + _LEVEL_JITTER * torch.randn_like(level)
        units = self._encode(batch.content, mel)
        prosody = batch.f0_hz, _with_gaps(batch.voiced), mel.logsumexp(-1)
        units = units + _UNIT_NOISE * torch.randn_like(units)
        envelope, breath = self.network.decode(units, *prosody)
        envelope = envelope + quieter
        return {
            "loss/envelope": _envelope_loss(envelope, batch.envelope),
            "loss/breath": F.binary_cross_entropy_with_logits(breath, batch.breath.clamp(0, 1)),
        }

    def _encode(self, content: Tensor, mel: Tensor) -> Tensor:
        content, mel = self.network.standardise(content, mel)
        channels = content[:, :1]
        content = torch.addcmul(
            _CONTENT_OFFSET * torch.randn_like(channels),
            content,
            F.dropout(torch.ones_like(channels), _CONTENT_DROPOUT),
        )
        colour = torch.randn_like(mel[:, :1]).cumsum(-1) * _MEL_COLOUR / 3
        mel = mel + colour - colour.mean(-1, keepdim=True)
        mel = mel * (torch.rand_like(mel[:, :1, :1]) > _MEL_DROPOUT)
        return self.network.encode(content, mel, _CONTENT_NOISE)


def _with_gaps(voiced: Tensor) -> Tensor:
    """Trackers lose a creaky or noisy voice for moments, and the network must carry on."""
    chance = torch.rand_like(voiced[:, ::_VOICING_GAP_FRAMES], dtype=torch.float32)
    kept = (chance > _VOICING_DROPOUT).repeat_interleave(_VOICING_GAP_FRAMES, dim=1)
    return voiced & kept[:, : voiced.shape[1]]


def _envelope_loss(predicted: Tensor, recorded: Tensor) -> Tensor:
    """Formants and their movement count extra, and pauses less. Both are (batch, frames, bands)."""
    error = predicted - recorded
    detail = error - F.avg_pool1d(error, _FORMANT_BANDS, 1, _FORMANT_BANDS // 2, False, False)
    change = error.diff(dim=1, prepend=error[:, :1])
    weights = _PAUSE_WEIGHT + torch.sigmoid(recorded.logsumexp(-1, keepdim=True) - _PAUSE_LEVEL)
    return (weights * (error.abs() + detail.abs() + change.abs() / 2)).mean()
