"""Filtering frame by frame, by overlap and add. At every rate the bins are 25 Hz apart.

A frame takes the two hops around its centre, and rings on for two more.
"""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft

from rvc.core.audio.spool import Samples
from rvc_infer.bands import interpolation
from rvc_infer.frames import FRAMES_PER_SECOND
from rvc_infer.spectral import world
from rvc_infer.spectral.world import Bands

Spectra = NDArray[np.complex64]

HOPS_PER_FILTER = 4
_CROSSOVER_HZ = 500


class Filters:
    def __init__(self, rate: int) -> None:
        self.hop = rate // FRAMES_PER_SECOND
        self._window = np.hanning(2 * self.hop + 1)[:-1].astype(np.float32)
        self._bins_hz = fft.rfftfreq(HOPS_PER_FILTER * self.hop, 1 / rate).astype(np.float32)
        self.to_bins = interpolation(world.band_hz(rate), self._bins_hz)
        # Minimum phase is linear in log gain, so it too is a matrix.
        cepstra = fft.irfft(self.to_bins)
        self._to_phase = 2 * fft.rfft(cepstra[:, : 2 * self.hop], cepstra.shape[1]).imag

    def split(self, samples: Samples) -> Spectra:
        """The samples run from a hop before the first frame's centre to a hop after the last's."""
        pieces = sliding_window_view(samples, 2 * self.hop)[:: self.hop] * self._window
        return np.asarray(fft.rfft(pieces, HOPS_PER_FILTER * self.hop))

    def response(self, log_power: Bands) -> Spectra:
        gain, phase = np.exp(log_power @ self.to_bins / 2), log_power @ self._to_phase / 2
        return np.stack([gain * np.cos(phase), gain * np.sin(phase)], -1).view(np.complex64)[..., 0]

    def join(self, spectra: Spectra, oversampling: int = 1) -> Samples:
        """Give three hops more than there are frames, from a hop before the first one's centre."""
        hop = self.hop * oversampling
        pieces = fft.irfft(spectra * oversampling, HOPS_PER_FILTER * hop)
        hops = np.zeros((len(spectra) + HOPS_PER_FILTER - 1, hop), np.float32)
        for late, piece in enumerate(np.split(pieces, HOPS_PER_FILTER, axis=1)):
            hops[late : late + len(spectra)] += piece
        return hops.ravel()

    def low_pass(self, edge_hz: np.ndarray) -> Bands:
        return below(edge_hz, self._bins_hz)


filters_at = cache(Filters)


def below(edge_hz: np.ndarray, hz: np.ndarray) -> Bands:
    """Give (frames, hz) gains that fall from 1 to 0 on the way to each frame's edge."""
    return ((edge_hz[:, None] - hz) / _CROSSOVER_HZ).clip(0, 1).astype(np.float32)
