"""How far rendered audio is from the recording, by its spectra at several time scales."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from rvc_infer.bands import interpolation
from rvc_infer.spectral import world

# In milliseconds, and how many of the envelope's bands make one of the loss's.
_SCALES = ((8, 5), (24, 2), (48, 1))
_FLOOR = 1e-5  # of the speech's power
_FORMANT_BANDS = 17
_PAUSE_LEVEL = -2  # in natural-log power, summed over the bands
_PAUSE_WEIGHT = 0.3


def envelope_loss(predicted: Tensor, recorded: Tensor) -> Tensor:
    """Formants and their movement count extra, and pauses less. Both are (batch, frames, bands)."""
    error = predicted - recorded
    detail = error - F.avg_pool1d(error, _FORMANT_BANDS, 1, _FORMANT_BANDS // 2, False, False)
    change = error.diff(dim=1, prepend=error[:, :1])
    weights = _PAUSE_WEIGHT + torch.sigmoid(recorded.logsumexp(-1, keepdim=True) - _PAUSE_LEVEL)
    return (weights * (error.abs() + detail.abs() + change.abs() / 2)).mean()


class SpectralLoss(nn.Module):
    """Bands, not bins: a bin would punish a high harmonic that is slightly off, and prefer hiss."""

    def __init__(self, rate: int) -> None:
        super().__init__()
        self.scales = nn.ModuleList(_Bands(rate, *scale) for scale in _SCALES)

    def forward(self, rendered: Tensor, recorded: Tensor) -> Tensor:
        distances = [(bands(rendered) - bands(recorded)).abs().mean() for bands in self.scales]
        return torch.stack(distances).mean()


class _Bands(nn.Module):
    window: Tensor
    triangles: Tensor

    def __init__(self, rate: int, milliseconds: int, thinning: int) -> None:
        super().__init__()
        self._size = rate * milliseconds // 1000
        window = torch.hann_window(self._size)
        bins_hz = np.fft.rfftfreq(self._size, 1 / rate)
        triangles = torch.tensor(interpolation(world.band_hz(rate)[::thinning], bins_hz))
        triangles = triangles[triangles.sum(1) > 0]
        self.register_buffer("window", window / window.norm())
        self.register_buffer("triangles", (triangles / triangles.sum(1, keepdim=True)).T)

    def forward(self, audio: Tensor) -> Tensor:
        """Map (batch, samples) to (batch, frames, bands) of log power."""
        spectra = torch.fft.rfft(audio.unfold(-1, self._size, self._size // 3) * self.window)
        power = torch.view_as_real(spectra).flatten(-2).square()
        return (power @ self.triangles.repeat_interleave(2, dim=0) + _FLOOR).log()
