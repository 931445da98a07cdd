"""Weighted statistics of frames, and the linear map that carries one set onto another."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rvc_infer.spectral.world import Bands, log_power

Weights = NDArray[np.float32]

# In natural-log power, where 1 is 4.3 dB.
_PAUSE_LEVEL = -6.2
_SPEECH_RAMP = 2
_VARIANCE_FLOOR = 0.02

_GAIN_LIMITS = (0.3, 3.0)
_REMEMBERED_FRAMES = 2000
_STALE_SHARE = 0.05


def above_pauses(level: NDArray[np.float32]) -> Weights:
    """Weigh frames from 1 for speech down to 0 for pauses, where the speech's level is 0."""
    return np.asarray(((level - _PAUSE_LEVEL) / _SPEECH_RAMP + 0.5).clip(0, 1), dtype=np.float32)


def speech_weights(envelope: Bands) -> Weights:
    """The same for a whole recording, at any level."""
    level = log_power(envelope)
    return above_pauses(level - np.log(power_of_speech(np.exp(level))))


def mean(frames: np.ndarray, weights: Weights) -> np.ndarray:
    return np.asarray(weights @ frames / max(weights.sum(), 1e-6))


def deviation(frames: np.ndarray, weights: Weights) -> np.ndarray:
    return np.sqrt(mean(np.square(frames - mean(frames, weights)), weights) + 1e-8)


@dataclass(frozen=True)
class Gaussian:
    mean: np.ndarray
    covariance: np.ndarray
    frames: float

    @classmethod
    def of(cls, envelope: Bands, weights: Weights) -> Gaussian:
        centre = mean(envelope, weights).astype(np.float64)
        offsets, frames = envelope - centre, float(weights.sum())
        return cls(centre, (offsets.T * weights) @ offsets / max(frames, 1e-6), frames)

    def variety(self, bands: int | None = None) -> float:
        """The spread of the spectrum's shape in the first `bands`, without that of its level."""
        covariance = self.covariance[:bands, :bands]
        return float(np.sqrt(max(np.trace(covariance) - covariance.sum() / len(covariance), 1e-12)))


class RunningMean:
    """Of a whole segment at once, or of the last 20 s of a stream's speech, block by block."""

    def __init__(self) -> None:
        self.frames = self._gain = 0.0
        self._total = np.zeros(())

    def add(self, total: np.ndarray, frames: float, gain: float) -> np.ndarray:
        """Take the sum over `frames` that were heard at `gain`, and give the mean so far."""
        # When a stream's first word comes, all before it turns out to have been the room's noise.
        kept = min(self._gain / gain, 1) * _REMEMBERED_FRAMES / max(self.frames, _REMEMBERED_FRAMES)
        self._total = kept * self._total + total
        self.frames, self._gain = kept * self.frames + frames, gain
        return np.asarray(self._total / max(self.frames, 1e-6))


class RunningGaussian:
    def __init__(self) -> None:
        self._sums, self._products = RunningMean(), RunningMean()

    def add(self, values: np.ndarray, weights: Weights, gain: float) -> Gaussian:
        weighted, frames = values.T * weights.astype(np.float64), float(weights.sum())
        centre = self._sums.add(weighted.sum(axis=1), frames, gain)
        products = self._products.add(weighted @ values, frames, gain)
        return Gaussian(centre, products - np.outer(centre, centre), self._sums.frames)


class Renewal:
    """What is solved from running statistics costs as much as a live block, and changes slowly."""

    _unused_frames = 0.0

    def is_due(self, new_frames: float, all_frames: float) -> bool:
        self._unused_frames += new_frames
        if is_due := self._unused_frames > _STALE_SHARE * all_frames:
            self._unused_frames = 0
        return is_due


def transport(found: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The matrix that changes one covariance into another while moving frames the least.

    This is optimal transport between Gaussians. It also restores what averaging blurred.
    """
    floor = _VARIANCE_FLOOR * np.eye(len(wanted))
    root, inverse_root = _powers(found + floor, 0.5, -0.5)
    (middle,) = _powers(root @ (wanted + floor) @ root, 0.5)
    gains, axes = np.linalg.eigh(inverse_root @ middle @ inverse_root)
    return np.asarray((axes * gains.clip(*_GAIN_LIMITS)) @ axes.T)


def _powers(matrix: np.ndarray, *exponents: float) -> list[np.ndarray]:
    values, axes = np.linalg.eigh(matrix)
    return [(axes * np.maximum(values, 1e-9) ** each) @ axes.T for each in exponents]


def power_of_speech(frame_powers: NDArray[np.floating]) -> float:
    """The power of the loud frames, whatever the share of pauses."""
    weights = np.sqrt(frame_powers, dtype=np.float64)
    return max(float(weights @ frame_powers / max(weights.sum(), 1e-20)), 1e-16)
