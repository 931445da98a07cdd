"""WORLD's analysis, with its spectra held as (frames, bands) on one mel grid for every rate.

An envelope is the natural log of power. Aperiodicity runs from 0 (a buzz) to 1 (noise).
"""

from functools import cache, lru_cache

import numpy as np
import pyworld
from numpy.typing import NDArray

from rvc.core.audio.spool import Samples
from rvc_infer.bands import MEL_CORNER_HZ, interpolation
from rvc_infer.frames import CONTENT_RATE_HZ, FRAMES_PER_SECOND
from rvc_infer.pitch.track import Track

Bands = NDArray[np.float32]

EMPTY_BAND_DEPTH = 14  # below the loudest band, in natural-log power: 61 dB

_MEL_STEP = np.log1p(8000 / MEL_CORNER_HZ) / 79  # 80 bands at 16 kHz
_DYNAMIC_RANGE = 1e-10
# WORLD's own choice for unvoiced frames, 500 Hz, smears hum and the first formant into a roar.
_UNVOICED_ANALYSIS_HZ = 100.0
_LOWEST_ANALYSIS_HZ = 71.0


def band_hz(rate: int) -> NDArray[np.float64]:
    """The centres of the bands. Those of a lower rate are the first of a higher rate's."""
    count = int(np.log1p(rate / 2 / MEL_CORNER_HZ) / _MEL_STEP + 1e-6) + 1
    return _centres_hz(count)


def analyse_envelope(audio: Samples, rate: int, f0_hz: Track, first: int = 0) -> Bands:
    """The pitch is that of the frames from `first` on."""
    window_hz = np.where(f0_hz > 0, np.maximum(f0_hz, _LOWEST_ANALYSIS_HZ), _UNVOICED_ANALYSIS_HZ)
    power = pyworld.cheaptrick(audio.astype(np.float64), window_hz, _times(f0_hz, first), rate)
    return np.log(power + power.max() * _DYNAMIC_RANGE).astype(np.float32) @ _bins_to_bands(rate)


def analyse_aperiodicity(audio: Samples, rate: int, f0_hz: Track) -> Bands:
    """Frames without a pitch, and those that are mostly hiss, get 1 in every band."""
    bins = pyworld.d4c(audio.astype(np.float64), np.array(f0_hz), _times(f0_hz), rate)
    return np.nan_to_num(bins, nan=1).astype(np.float32) @ _bins_to_bands(rate)


def refine_pitch(audio: Samples, f0_hz: Track) -> Track:
    """Measure a tracker's pitch again on the harmonics of 16 kHz audio, where that can be done."""
    track = np.array(f0_hz, np.float64)
    refined = pyworld.stonemask(audio.astype(np.float64), track, _times(f0_hz), CONTENT_RATE_HZ)
    return np.where(refined > 0, refined, f0_hz)


def level(envelope: Bands, rate: int) -> NDArray[np.float32]:
    """The (frames,) natural log of the mean square of the samples."""
    return log_power(envelope) - np.log(rate / 2, dtype=np.float32)


def log_power(envelope: Bands) -> NDArray[np.float32]:
    """The (frames,) natural log of each frame's power."""
    powers = np.exp(envelope, dtype=np.float64) @ _widths_hz(envelope.shape[1])
    return np.log(powers).astype(np.float32)


def warp(envelope: Bands, ratio: float) -> Bands:
    """Move every formant to `ratio` times its frequency."""
    return envelope @ _warping(envelope.shape[1], ratio)


def shift_formants(envelope: Bands, semitones: float) -> Bands:
    """Each frame keeps its power."""
    if not semitones:
        return envelope
    shifted = warp(envelope, 2 ** (semitones / 12))
    return shifted + (log_power(envelope) - log_power(shifted))[:, None]


def _centres_hz(count: int) -> NDArray[np.float64]:
    return MEL_CORNER_HZ * np.expm1(_MEL_STEP * np.arange(count))


def _times(f0_hz: Track, first: int = 0) -> NDArray[np.float64]:
    return np.arange(first, first + len(f0_hz), dtype=np.float64) / FRAMES_PER_SECOND


@cache
def _widths_hz(count: int) -> NDArray[np.float64]:
    return np.gradient(_centres_hz(count))


@lru_cache
def _warping(bands: int, ratio: float) -> Bands:
    return interpolation(_centres_hz(bands), _centres_hz(bands) / ratio)


@cache
def _bins_to_bands(rate: int) -> Bands:
    bins = pyworld.get_cheaptrick_fft_size(rate) // 2 + 1
    triangles = interpolation(band_hz(rate), np.linspace(0, rate / 2, bins))
    return (triangles / triangles.sum(axis=1, keepdims=True)).T


INPUT_BANDS_HZ = band_hz(CONTENT_RATE_HZ)
