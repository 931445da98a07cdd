"""The WORLD vocoder, with its spectra held as (frames, bands) on one mel grid for every rate.

An envelope is the natural log of power. Aperiodicity runs from 0 (a buzz) to 1 (noise).
"""

from functools import cache

import numpy as np
import pyworld
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

from rvc.core.audio.resample import fit_length
from rvc.core.audio.spool import Samples
from rvc_infer.bands import MEL_CORNER_HZ, interpolation
from rvc_infer.frames import FRAMES_PER_SECOND
from rvc_infer.pitch.track import FLOOR_HZ, Track

Bands = NDArray[np.float32]

_MEL_STEP = np.log1p(8000 / MEL_CORNER_HZ) / 79  # 80 bands at 16 kHz
_DYNAMIC_RANGE = 1e-10
# WORLD's own choice for unvoiced frames, 500 Hz, smears hum and the first formant into a roar.
_UNVOICED_ANALYSIS_HZ = 100.0
_LOWEST_ANALYSIS_HZ = 71.0
_SEEDED_LEAD_FRAMES = 64
_SHARPENING = 0.3


def band_hz(rate: int) -> NDArray[np.float64]:
    """The centres of the bands. Those of a lower rate are the first of a higher rate's."""
    count = int(np.log1p(rate / 2 / MEL_CORNER_HZ) / _MEL_STEP + 1e-6) + 1
    return _centres_hz(count)


def analyse_envelope(audio: Samples, rate: int, f0_hz: Track) -> Bands:
    window_hz = np.where(f0_hz > 0, np.maximum(f0_hz, _LOWEST_ANALYSIS_HZ), _UNVOICED_ANALYSIS_HZ)
    power = pyworld.cheaptrick(audio.astype(np.float64), window_hz, _times(f0_hz), rate)
    return np.log(power + power.max() * _DYNAMIC_RANGE).astype(np.float32) @ _bins_to_bands(rate)


def analyse_aperiodicity(audio: Samples, rate: int, f0_hz: Track) -> Bands:
    """Frames without a pitch, and those that are mostly hiss, get 1 in every band."""
    bins = pyworld.d4c(audio.astype(np.float64), np.array(f0_hz), _times(f0_hz), rate)
    return np.nan_to_num(bins, nan=1).astype(np.float32) @ _bins_to_bands(rate)


def synthesize(
    f0_hz: Track, envelope: Bands, aperiodicity: Bands, rate: int, seed: int = 0
) -> Samples:
    """Give rate / 100 samples for each frame."""
    # WORLD restarts its noise at every call, so the seed sets how much of it is thrown away.
    lead = 1 + seed % _SEEDED_LEAD_FRAMES
    rows = ((lead, 1), (0, 0))
    to_bins = _bands_to_bins(rate)
    playable_hz = np.where(f0_hz > 0, f0_hz.clip(FLOOR_HZ / 2, rate / 4), 0)
    samples = pyworld.synthesize(
        np.pad(playable_hz, (lead, 1)),
        np.exp(np.pad(envelope, rows, "edge") @ to_bins, dtype=np.float64),
        (np.pad(aperiodicity, rows, "edge") @ to_bins).astype(np.float64),
        rate,
        1000 / FRAMES_PER_SECOND,
    )
    hop = rate // FRAMES_PER_SECOND
    return fit_length(samples[lead * hop :].astype(np.float32), len(f0_hz) * hop)


def log_power(envelope: Bands) -> NDArray[np.float32]:
    """The (frames,) natural log of each frame's power."""
    widths_hz = np.gradient(_centres_hz(envelope.shape[1]))
    return np.log(np.exp(envelope, dtype=np.float64) @ widths_hz).astype(np.float32)


def warp(envelope: Bands, ratio: float) -> Bands:
    """Move every formant to `ratio` times its frequency."""
    centres_hz = _centres_hz(envelope.shape[1])
    return envelope @ interpolation(centres_hz, centres_hz / ratio)


def shift_formants(envelope: Bands, semitones: float) -> Bands:
    """Each frame keeps its power."""
    if not semitones:
        return envelope
    shifted = warp(envelope, 2 ** (semitones / 12))
    return shifted + (log_power(envelope) - log_power(shifted))[:, None]


def sharpen(envelope: Bands, frames: float) -> Bands:
    """Restore changes quicker than `frames`, which windows, averages and regression smooth away."""
    return np.asarray(envelope + _SHARPENING * (envelope - gaussian_filter1d(envelope, frames, 0)))


def _centres_hz(count: int) -> NDArray[np.float64]:
    return MEL_CORNER_HZ * np.expm1(_MEL_STEP * np.arange(count))


def _times(f0_hz: Track) -> NDArray[np.float64]:
    return np.arange(len(f0_hz), dtype=np.float64) / FRAMES_PER_SECOND


@cache
def _bands_to_bins(rate: int) -> Bands:
    bins = pyworld.get_cheaptrick_fft_size(rate) // 2 + 1
    return interpolation(band_hz(rate), np.linspace(0, rate / 2, bins))


@cache
def _bins_to_bands(rate: int) -> Bands:
    triangles = _bands_to_bins(rate)
    return (triangles / triangles.sum(axis=1, keepdims=True)).T
