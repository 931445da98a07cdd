"""How high the sound in a recording reaches, whatever rate its file claims."""

from collections.abc import Sequence

import numpy as np

from rvc.core.audio.resample import fit_length
from rvc.core.audio.spool import Spool

_BAND_HZ = 250
_BINS_PER_BAND = 8  # so a frame lasts 32 ms
_FRAMES_PER_BLOCK = 200
_PAUSE_DB = 45  # below the loud frames
_STRONG_DB = 50  # below the strongest band: heard even when it is steady
_FAINT_DB = 90  # a singer's breath lies nearly this far below a held note
_MOVING_DB = 12  # between a band's quiet and loud frames; steady noise stays under 10
_SLACK = 0.95  # resamplers and codecs leak a little past their edge


def bandwidth_hz(audio: Spool) -> float:
    """The top of the highest band that is strong, or faint but moving with the voice.

    A level alone cannot tell: shaped dither near 20 kHz is louder than a real singer's treble.
    """
    power = _band_powers(audio)
    totals = power.sum(axis=1)
    sounding = power[totals >= np.percentile(totals, 99) * 10 ** (-_PAUSE_DB / 10)]
    mean_db, quiet_db, loud_db = 10 * np.log10(
        np.stack([sounding.mean(axis=0), *np.percentile(sounding, [15, 98], axis=0)]) + 1e-30
    )
    depth_db = mean_db.max() - mean_db
    holds = (depth_db < _STRONG_DB) | ((depth_db < _FAINT_DB) & (loud_db - quiet_db > _MOVING_DB))
    return audio.rate / 2 if holds[-1] else float((np.flatnonzero(holds)[-1] + 1) * _BAND_HZ)


def rate_holding(bandwidth_hz: float, rates: Sequence[int]) -> int:
    """The lowest of `rates` that holds the sound, else the highest."""
    fitting = (rate for rate in rates if rate >= 2 * _SLACK * bandwidth_hz)
    return min(fitting, default=max(rates))


def _band_powers(audio: Spool) -> np.ndarray:
    """Return (frames, bands) of a mono recording."""
    size = round(audio.rate * _BINS_PER_BAND / _BAND_HZ)
    window = np.kaiser(size, 14)
    parts: list[np.ndarray] = []
    # The last band takes the bins that are left over: in a narrower one, noise would seem to move.
    firsts = np.arange(max(size // 2 // _BINS_PER_BAND, 1)) * _BINS_PER_BAND
    for block in audio.blocks(size * _FRAMES_PER_BLOCK):
        # An unfinished last frame is left out: padding it would end it in a click.
        frames = fit_length(block, max(len(block) // size, not parts) * size).reshape(-1, size)
        frames = frames - frames.mean(axis=1, keepdims=True)
        spectra = np.square(np.abs(np.fft.rfft(frames * window)))[:, : size // 2]
        parts.append(np.add.reduceat(spectra, firsts, axis=1))
    return np.concatenate(parts)
