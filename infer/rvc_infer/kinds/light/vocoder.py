"""A differentiable source-filter vocoder: harmonics and noise, through minimum-phase filters.

Frame i shapes the two hops of excitation around sample hop * i, and rings on for two more.
"""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from rvc_infer.bands import interpolation
from rvc_infer.frames import FRAMES_PER_SECOND
from rvc_infer.spectral import world

HOPS_PER_FILTER = 4
_LOWEST_HZ = 25


class Vocoder(nn.Module):
    window: Tensor
    to_bins: Tensor
    to_phase: Tensor

    def __init__(self, rate: int) -> None:
        super().__init__()
        self.rate, self.hop = rate, rate // FRAMES_PER_SECOND
        size = HOPS_PER_FILTER * self.hop
        to_bins = torch.tensor(interpolation(world.band_hz(rate), np.fft.rfftfreq(size, 1 / rate)))
        self.register_buffer("window", torch.hann_window(2 * self.hop), persistent=False)
        self.register_buffer("to_bins", to_bins, persistent=False)
        self.register_buffer("to_phase", _minimum_phase(to_bins), persistent=False)

    def forward(self, f0_hz: Tensor, envelope: Tensor, breath: Tensor, noise: Tensor) -> Tensor:
        """Give (batch, frames * hop) samples, from (frames + 1) * hop of white noise.

        The pitch has no gaps. The envelope is log power, and breath the logit of the noise's share
        of it, both as (batch, frames, bands).
        """
        turns = self.turns(F.pad(f0_hz[:, None], (1, 1), "replicate")[:, 0])
        samples = self.filter(self.harmonics(turns.cumsum(-1), turns), noise, envelope, breath)
        return samples[:, self.hop :][:, : f0_hz.shape[1] * self.hop]

    def turns(self, f0_hz: Tensor) -> Tensor:
        """Give the cycles that each sample adds, from the first frame's centre to the last's."""
        per_sample = f0_hz.cpu().double().clamp(_LOWEST_HZ, self.rate / 4) / self.rate
        share = torch.arange(self.hop, dtype=torch.float64) / self.hop
        return torch.lerp(per_sample[..., :-1, None], per_sample[..., 1:, None], share).flatten(-2)

    def harmonics(self, phase: Tensor, turns: Tensor) -> Tensor:
        """Sum every harmonic below half the rate in closed form, at the power of unit noise."""
        angle = (2 * math.pi * (phase - phase.round())).float()
        room = (0.5 / turns - 1).float()
        whole = room.floor()
        # sin((n + 1/2) a) / (2 sin(a / 2)), written so that it has a value at a = 0.
        order = whole + 0.5
        total = order * torch.sinc(order * angle / math.pi) / torch.sinc(angle / math.tau) - 0.5
        fading = (room - whole) * torch.cos((whole + 1) * angle)
        return ((total + fading) * 2 * turns.sqrt().float()).to(self.window)

    def filter(self, harmonics: Tensor, noise: Tensor, envelope: Tensor, breath: Tensor) -> Tensor:
        """Give (batch, (frames + 3) * hop) samples, which start a hop before the first frame."""
        spectra = self._shaped(harmonics, envelope + F.logsigmoid(-breath))
        spectra = spectra + self._shaped(noise, envelope + F.logsigmoid(breath))
        pieces = torch.fft.irfft(spectra).unflatten(-1, (HOPS_PER_FILTER, self.hop)).unbind(2)
        last = HOPS_PER_FILTER - 1
        shifted = [F.pad(piece, (0, 0, late, last - late)) for late, piece in enumerate(pieces)]
        return torch.stack(shifted).sum(0).flatten(1)

    def _shaped(self, excitation: Tensor, log_power: Tensor) -> Tensor:
        log_gain = log_power / 2
        # The losses hardly hear phase, so no gradient is spent on it.
        phase = log_gain.detach() @ self.to_phase
        pieces = excitation.unfold(-1, 2 * self.hop, self.hop) * self.window
        spectra = torch.fft.rfft(pieces, HOPS_PER_FILTER * self.hop)
        turned = torch.view_as_real(spectra * torch.complex(phase.cos(), phase.sin()))
        return torch.view_as_complex(turned * (log_gain @ self.to_bins).exp()[..., None])


def _minimum_phase(log_gain: Tensor) -> Tensor:
    """Phase is linear in log gain, so this can be applied to the rows of a matrix."""
    cepstrum = torch.fft.irfft(log_gain)
    half = cepstrum.shape[-1] // 2
    return torch.as_tensor(2 * torch.fft.rfft(cepstrum[..., :half], 2 * half).imag).contiguous()
