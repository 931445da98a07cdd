"""A recording's level over time, and the level below which it is pausing."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rvc.core.audio.resample import fit_length, resample
from rvc.core.audio.spool import Spool
from rvc_infer.frames import CONTENT_RATE_HZ
from rvc_infer.pitch.signal_methods import praat

_HOP_SECONDS = 0.015
_WINDOW_HOPS = 4
_HOPS_PER_BLOCK = 1000
_HARMLESS_OFFSET = 3e-4

_USUAL_SILENCE_DB = -42  # the original's, which suits a clean recording at a usual level
_LOWEST_SILENCE_DB = -80
_DIGITAL_SILENCE_DB = -110
_PAUSE_BELOW_VOICE_DB = 23
_PAUSE_ABOVE_NOISE_DB = 3
_LEAST_CONTRAST_DB = 10  # between the voice and anything that is taken for its background
_PAUSE_FRAMES = 20  # 0.3 s
_STEADY_DB = 8


def hop_samples(rate: int) -> int:
    return round(_HOP_SECONDS * rate)


def frame_levels(audio: Spool) -> np.ndarray:
    """Return the RMS of 60 ms around every 15 ms, without a DC offset."""
    hop, offset = hop_samples(audio.rate), _dc_offset(audio)
    energies = [
        np.square(fit_length(block - offset, len(block) + -len(block) % hop), dtype=np.float64)
        .reshape(-1, hop)
        .sum(axis=1)
        for block in audio.blocks(hop * _HOPS_PER_BLOCK)
    ]
    sums = np.convolve(np.concatenate(energies), np.ones(_WINDOW_HOPS))
    centred = sums[_WINDOW_HOPS // 2 - 1 :][: len(audio) // hop + 1]
    return np.sqrt(centred / (_WINDOW_HOPS * hop))


def silence_level_db(audio: Spool, levels: np.ndarray) -> float:
    """The usual level, lowered for a quiet recording and raised above the noise of a noisy one."""
    levels_db = 20 * np.log10(np.maximum(levels, 1e-9))
    sounding = levels_db[levels_db > np.percentile(levels_db, 5) + _LEAST_CONTRAST_DB]
    voice_db = float(np.percentile(sounding if len(sounding) else levels_db, 90))
    level_db = min(_USUAL_SILENCE_DB, voice_db - _PAUSE_BELOW_VOICE_DB)
    noise_db = _noise_db(audio, levels_db)
    if noise_db < (voice_db - _LEAST_CONTRAST_DB if len(sounding) else _USUAL_SILENCE_DB):
        level_db = max(level_db, noise_db + _PAUSE_ABOVE_NOISE_DB)
    return max(level_db, _LOWEST_SILENCE_DB)


def _noise_db(audio: Spool, levels_db: np.ndarray) -> float:
    """The top of the background, heard in the quietest steady stretches of a pause's length."""
    if len(levels_db) < _PAUSE_FRAMES:
        return -np.inf
    stretches = sliding_window_view(levels_db, _PAUSE_FRAMES)
    tops, bottoms = stretches.max(axis=1), stretches.min(axis=1)
    starts = np.flatnonzero((bottoms > _DIGITAL_SILENCE_DB) & (tops - bottoms < _STEADY_DB))
    if not len(starts):
        return -np.inf
    start, hop = starts[tops[starts].argsort()[len(starts) // 50]], hop_samples(audio.rate)
    samples = audio.read(start * hop, (start + _PAUSE_FRAMES) * hop)
    # Without real pauses the quietest steady stretch is a soft note, which must stay.
    f0_hz = praat(resample(samples - samples.mean(), audio.rate, CONTENT_RATE_HZ))
    is_note = (f0_hz > 0).mean() > 0.5 and not _is_mains_hum(f0_hz[f0_hz > 0])
    return -np.inf if is_note else float(tops[start])


def _is_mains_hum(f0_hz: np.ndarray) -> bool:
    return bool(np.isclose(np.median(f0_hz), [50, 60, 100, 120], rtol=0.004).any())


def _dc_offset(audio: Spool) -> np.float32:
    offset = sum(block.sum(dtype=np.float64) for block in audio.blocks()) / len(audio)
    return np.float32(offset if abs(offset) > _HARMLESS_OFFSET else 0)
