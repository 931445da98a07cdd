"""Arithmetic on whole recordings, in constant memory."""

import numpy as np

from rvc.core.audio.resample import fit_blocks, resample_blocks
from rvc.core.audio.spool import Spool


def weighted_sum(*parts: tuple[float, Spool]) -> Spool:
    """Add recordings of one rate, length and number of channels, each times its gain."""
    gains, spools = zip(*parts, strict=True)
    rows = zip(*(spool.blocks() for spool in spools), strict=True)
    sums = (sum(map(np.multiply, row, gains), np.zeros_like(row[0])) for row in rows)
    return Spool.of(sums, spools[0].rate, spools[0].channels)


def difference(whole: Spool, part: Spool) -> Spool:
    return weighted_sum((1, whole), (-1, part))


def resampled(audio: Spool, rate: int) -> Spool:
    if rate == audio.rate:
        return audio
    blocks = resample_blocks(audio.blocks(), audio.rate, rate, audio.channels)
    result = Spool.of(blocks, rate, audio.channels)
    return result if len(result) else Spool.of([np.zeros(1)], rate)


def at_rate(audio: Spool, rate: int, length: int | None = None) -> Spool:
    """Resample, to exactly `length` samples if that is given."""
    length = length or max(round(audio.seconds * rate), 1)
    if (rate, length) == (audio.rate, len(audio)):
        return audio
    blocks = resample_blocks(audio.blocks(), audio.rate, rate, audio.channels)
    return Spool.of(fit_blocks(blocks, length), rate, audio.channels)


def rms(audio: Spool) -> float:
    energy = sum(np.square(block, dtype=np.float64).sum() for block in audio.blocks())
    return float(np.sqrt(energy / (len(audio) * audio.channels)))
