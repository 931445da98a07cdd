"""Keeping audio below full scale, and comparing two versions of it."""

import numpy as np

from rvc.core.audio.spool import Spool

OUTPUT_PEAK = 0.99


def limit_peak(audio: Spool) -> Spool:
    """Lower the whole recording if its peak would clip."""
    if audio.peak <= OUTPUT_PEAK:
        return audio
    gain = OUTPUT_PEAK / audio.peak
    return Spool.of((block * gain for block in audio.blocks()), audio.rate, audio.channels)


def snr_db(expected: np.ndarray, found: np.ndarray) -> float:
    """How far the difference lies below the signal. What cannot be compared gets 0."""
    if expected.shape != found.shape:
        return 0
    error = np.square(expected - found, dtype=np.float64).sum()
    return float(np.nan_to_num(10 * np.log10(np.square(expected).sum() / (error + 1e-20))))
