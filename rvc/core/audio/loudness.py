"""Loudness and true peaks as in ITU-R BS.1770, and the gains that bring audio to a loudness."""

from collections.abc import Iterable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rvc.core.audio.mixing import framed, with_gains
from rvc.core.audio.spool import BLOCK_SAMPLES, Spool
from rvc.core.events import Report, notice

SILENCE_LUFS = -70.0
HOP_SAMPLES = 128  # Loudness and peaks are kept, and gains are given, for frames of this length.

# Lower than the -1 dBTP that is promised, because encoding as MP3 or AAC raises the peaks.
_CEILING = 10 ** (-1.7 / 20)
# A quicker limiter costs less loudness and is easier to hear, so the slowest that will do is used.
_LIMITER_SECONDS = (0.025, 0.012, 0.006)
_MOST_LIMITING_DB = 18
_NEAR_LU, _TOLERANCE_LU = 0.2, 0.5
_OVERSAMPLING, _TILE, _MARGIN = 4, 32, 8


def loudness_lufs(audio: Spool) -> float:
    return _integrated(_weighted_powers(audio), audio.rate)


def at_loudness(audio: Spool, lufs: float, report: Report) -> Spool:
    return with_gains(audio, loudness_gains(audio, lufs, report), HOP_SAMPLES)


def loudness_gains(
    audio: Spool, lufs: float, report: Report, stems: Iterable[Spool] = (), limits: bool = True
) -> np.ndarray:
    """Return one gain, lowered around each peak, with which none of the `stems` clips either.

    Limiting costs loudness, so the gain is searched for, on the frames' figures alone.
    """
    from scipy import ndimage

    powers = _weighted_powers(audio)
    found = _integrated(powers, audio.rate)
    plain_db = 0 if min(found, lufs) <= SILENCE_LUFS else lufs - found
    if not limits:
        return np.full(1, 10 ** (plain_db / 20))
    peaks = _true_peaks(audio) / _CEILING
    for stem in stems:
        tops = [np.abs(frames).max(axis=(1, 2)) for frames in framed(stem, HOP_SAMPLES)]
        peaks = np.maximum(peaks, np.concatenate(tops) * 1.01)

    def limited(gain_db: float, seconds: float) -> tuple[np.ndarray, float]:
        width = 2 * round(seconds * audio.rate / HOP_SAMPLES / 2) + 1
        # Wider than the smoothing, which can then never lift a gain above what its peak allows.
        allowed = 1 / np.maximum(ndimage.maximum_filter1d(peaks, width + 2), 1e-9)
        gains = ndimage.uniform_filter1d(np.minimum(allowed, 10 ** (gain_db / 20)), width)
        return gains, _integrated(powers * np.square(gains), audio.rate)

    if min(found, lufs) <= SILENCE_LUFS:
        return limited(0, _LIMITER_SECONDS[0])[0]
    for seconds in _LIMITER_SECONDS:
        low_db, high_db = plain_db - 3, plain_db + _MOST_LIMITING_DB
        for _ in range(10):
            gains, reached = limited(middle_db := (low_db + high_db) / 2, seconds)
            low_db, high_db = (middle_db, high_db) if reached < lufs else (low_db, middle_db)
        if lufs - reached < _NEAR_LU:
            break
    if lufs - reached > _TOLERANCE_LU:
        report(notice("It reaches {lufs:.1f} LUFS. Any louder, it would distort.", lufs=reached))
    return gains


def _weighted_powers(audio: Spool) -> np.ndarray:
    from scipy import signal

    sections = _k_weighting(audio.rate)
    state, powers = np.zeros((2, audio.channels, 2), np.float32), []
    for frames in framed(audio, HOP_SAMPLES):
        # The offset keeps silence from decaying into denormal numbers, which are slow.
        channels = np.add(frames.reshape(-1, audio.channels).T, np.float32(1e-9), order="C")
        weighted, state = signal.sosfilt(sections, channels, zi=state)
        rows = weighted.reshape(audio.channels, -1, HOP_SAMPLES)
        powers.append(np.einsum("cfs,cfs->f", rows, rows) / HOP_SAMPLES)
    return np.concatenate(powers)


def _k_weighting(rate: int) -> np.ndarray:
    """The standard's shelf and high-pass, which it gives for 48 kHz, at any rate."""

    def poles(hz: float, q: float) -> tuple[float, np.ndarray]:
        k = np.tan(np.pi * min(hz / rate, 0.45))
        return k, np.array([1 + k / q + k * k, 2 * (k * k - 1), 1 - k / q + k * k])

    (k, shelf), (_, low) = poles(1681.9745, 0.7071752), poles(38.13547, 0.5003270)
    high, band = 1.5848647, 1.2587209 * k / 0.7071752
    zeros = [high + band + k * k, 2 * (k * k - high), high - band + k * k]
    return np.array([np.append(zeros, shelf) / shelf[0], [1, -2, 1, *low / low[0]]], np.float32)


def _integrated(powers: np.ndarray, rate: int) -> float:
    """Over windows of 400 ms, without those that are silent or 10 LU below the rest."""
    size = min(round(0.4 * rate / HOP_SAMPLES), len(powers))
    sums = np.cumsum(np.append(0, powers), dtype=np.float64)
    windows = (sums[size:] - sums[:-size])[:: max(size // 4, 1)] / size * 10**-0.0691
    if not len(windows := windows[windows > 10 ** (SILENCE_LUFS / 10)]):
        return SILENCE_LUFS
    return float(10 * np.log10(windows[windows > windows.mean() / 10].mean()))


def _true_peaks(audio: Spool) -> np.ndarray:
    """Each frame's highest value between the samples too. As a matrix product, it is quick."""
    lags = np.arange(-_MARGIN, _TILE + _MARGIN)[:, None] - np.arange(0, _TILE, 1 / _OVERSAMPLING)
    taper = np.cos(np.pi / 2 * (lags / _MARGIN).clip(-1, 1))
    interpolation, peaks = (np.sinc(lags) * taper).astype(np.float32), []
    for start in range(0, len(audio), BLOCK_SAMPLES):
        frames = -(-min(len(audio) - start, BLOCK_SAMPLES) // HOP_SAMPLES)
        block = audio.read(start - _MARGIN, start + BLOCK_SAMPLES + _MARGIN)
        padded = np.zeros((audio.channels, frames * HOP_SAMPLES + 2 * _MARGIN), np.float32)
        padded[:, 0 if start else _MARGIN :][:, : len(block)] = block.T
        tiles = sliding_window_view(padded, len(lags), axis=1)[:, ::_TILE]
        values = tiles.reshape(-1, len(lags)).copy() @ interpolation
        peaks.append(np.abs(values, out=values).reshape(audio.channels, frames, -1).max(2).max(0))
    return np.concatenate(peaks)
