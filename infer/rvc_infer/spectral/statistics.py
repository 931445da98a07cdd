"""Weighted statistics of frames, and the linear map that carries one set onto another."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rvc_infer.spectral.world import Bands, log_power

Weights = NDArray[np.float32]

# In natural-log power, where 1 is 4.3 dB.
_SPEECH_RANGE = 8
_SPEECH_RAMP = 2
_PAUSE_WEIGHT = 0.02
_VARIANCE_FLOOR = 0.05

# A covariance from a few frames is mostly chance, so it starts from this many of the target's.
_PRIOR_FRAMES = 30
_GAIN_LIMITS = (0.3, 3.0)
_FULL_TRUST_FRAMES = 80
_FULL_TRUST_VARIETY = 0.5


def speech_weights(envelope: Bands) -> Weights:
    """Weigh frames from 1 for speech down to nearly 0 for pauses."""
    level = log_power(envelope)
    above_pauses = level - (np.percentile(level, 95) - _SPEECH_RANGE)
    return np.asarray(np.clip(above_pauses / _SPEECH_RAMP, _PAUSE_WEIGHT, 1), dtype=np.float32)


def mean(frames: np.ndarray, weights: Weights) -> np.ndarray:
    return np.asarray(weights @ frames / max(weights.sum(), 1e-6))


def deviation(frames: np.ndarray, weights: Weights) -> np.ndarray:
    return np.sqrt(mean(np.square(frames - mean(frames, weights)), weights) + 1e-8)


def trust(frames: float, relative_variety: float) -> float:
    """How far statistics describe a speaker, and not one syllable or note: from 0 to 1."""
    return min(frames / _FULL_TRUST_FRAMES, 1) * min(relative_variety / _FULL_TRUST_VARIETY, 1) ** 2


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


def transport(envelope: Bands, source: Gaussian, target: Gaussian) -> Bands:
    """Give frames the target's mean and covariance while moving them as little as possible.

    This is optimal transport between Gaussians. It also restores what averaging blurred.
    """
    floor = _VARIANCE_FLOOR * np.eye(len(target.mean))
    own_share = source.frames / (source.frames + _PRIOR_FRAMES)
    found = own_share * source.covariance + (1 - own_share) * target.covariance + floor
    root, inverse_root = _power(found, 0.5), _power(found, -0.5)
    mapping = inverse_root @ _power(root @ (target.covariance + floor) @ root, 0.5) @ inverse_root
    gains, axes = np.linalg.eigh(mapping)
    limited = (axes * gains.clip(*_GAIN_LIMITS)) @ axes.T
    return np.asarray((envelope - source.mean) @ limited + target.mean, dtype=np.float32)


def _power(matrix: np.ndarray, exponent: float) -> np.ndarray:
    values, axes = np.linalg.eigh(matrix)
    return np.asarray((axes * np.maximum(values, 1e-9) ** exponent) @ axes.T)


def power_of_speech(frame_powers: NDArray[np.floating]) -> float:
    """The power of the loud frames, whatever the share of pauses."""
    weights = np.sqrt(frame_powers, dtype=np.float64)
    return max(float(weights @ frame_powers / max(weights.sum(), 1e-20)), 1e-16)
