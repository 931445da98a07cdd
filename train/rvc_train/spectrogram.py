"""The linear and log-mel spectrograms of RVC's training."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from rvc_infer.bands import mel_filters, slaney_edges_hz

# rate -> (FFT size, mel bands)
_SIZES = {32_000: (1024, 80), 40_000: (2048, 125), 48_000: (2048, 128)}


class Spectrogram(nn.Module):
    """N samples give N // hop frames of 10 ms. The default constants are those of RVC in 2024."""

    window: Tensor
    filters: Tensor

    def __init__(self, rate: int, epsilon: float = 1e-6, floor: float = 1e-5) -> None:
        super().__init__()
        self.size, bands = _SIZES[rate]
        self.hop = rate // 100
        self._epsilon, self._floor = epsilon, floor
        self.register_buffer("window", torch.hann_window(self.size))
        filters = mel_filters(slaney_edges_hz(rate / 2, bands), rate, self.size, same_area=True)
        self.register_buffer("filters", torch.from_numpy(filters))

    def linear(self, wave: Tensor) -> Tensor:
        """Map (batch, samples) to (batch, bins, frames) magnitudes."""
        padded = F.pad(wave.float(), ((self.size - self.hop) // 2,) * 2, mode="reflect")
        spectrum = torch.stft(
            padded, self.size, self.hop, window=self.window, center=False, return_complex=True
        )
        return (spectrum.real.square() + spectrum.imag.square() + self._epsilon).sqrt()

    def to_log_mel(self, linear: Tensor) -> Tensor:
        return (self.filters @ linear).clamp_min(self._floor).log()

    def forward(self, wave: Tensor) -> Tensor:
        """Map (batch, samples) to (batch, bands, frames)."""
        return self.to_log_mel(self.linear(wave))
