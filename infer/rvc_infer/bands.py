"""Frequency bands on the mel scale, and the matrices between them and a spectrum's bins."""

import numpy as np
from numpy.typing import NDArray

MEL_CORNER_HZ = 700


def mel_edges_hz(lowest_hz: float, highest_hz: float, bands: int) -> np.ndarray:
    """Band i rises from edge i, peaks at the next, and ends at the one after."""
    low, high = np.log1p(np.divide((lowest_hz, highest_hz), MEL_CORNER_HZ))
    return MEL_CORNER_HZ * np.expm1(np.linspace(low, high, bands + 2))


def slaney_edges_hz(highest_hz: float, bands: int) -> np.ndarray:
    """The same from 0 Hz, on librosa's own scale: 15 even steps to 1 kHz, and then logarithmic."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(highest_hz / 1000) / step, bands + 2)
    return np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp(step * (mels - 15)))


def mel_filters(edges_hz: np.ndarray, rate: int, fft_size: int, same_area: bool) -> np.ndarray:
    """Give (bands, bins) as librosa does, without the seconds that importing it takes."""
    triangles = interpolation(edges_hz, np.fft.rfftfreq(fft_size, 1 / rate))[1:-1]
    heights = 2 / (edges_hz[2:, None] - edges_hz[:-2, None]) if same_area else 1
    return (triangles * heights).astype(np.float32)


def interpolation(known: np.ndarray, wanted: np.ndarray) -> NDArray[np.float32]:
    """The (known, wanted) matrix that interpolates linearly. Its rows are triangular filters."""
    return np.array([np.interp(wanted, known, row) for row in np.eye(len(known))], np.float32)
