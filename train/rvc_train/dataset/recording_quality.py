"""Measuring one recording for the dataset check."""

import hashlib

import numpy as np

from rvc.core.audio.bandwidth import bandwidth_hz
from rvc.core.audio.spool import Spool
from rvc_train.dataset.levels import frame_levels
from rvc_train.experiment.clips import RecordingQuality

OUTLINE_POINTS = 64
_FULL_SCALE = 0.999
_PITCH_THINNING = 10


def measure(audio: Spool, f0_hz: np.ndarray) -> RecordingQuality:
    """`audio` is at its own rate, and unfiltered."""
    levels = frame_levels(audio)
    noise, voice = 20 * np.log10(np.maximum(np.percentile(levels, [5, 90]), 1e-5))
    digest = hashlib.sha256()
    for block in audio.blocks():
        digest.update(block.tobytes())
    return RecordingQuality(
        seconds=audio.seconds,
        bandwidth_hz=bandwidth_hz(audio),
        clipped_share=_clipped_share(audio),
        noise_db=noise,
        voice_db=voice,
        pitch_hz=f0_hz[f0_hz > 0][::_PITCH_THINNING].round(1).tolist(),
        digest=digest.hexdigest(),
        outline=_outline(levels).round(4).tolist(),
    )


def _clipped_share(audio: Spool) -> float:
    """Count flat tops, which clipping leaves even in a file that was turned down afterwards."""
    ceiling = min(audio.peak * (1 - 1e-5), _FULL_SCALE)
    count = 0
    for block in audio.blocks():
        high = np.abs(block) >= ceiling
        count += int((high[:-2] & high[1:-1] & high[2:]).sum())
    return count / len(audio)


def _outline(levels: np.ndarray) -> np.ndarray:
    """Loudness from first sound to last, as a unit vector: dot products are correlations."""
    frames, energy = np.arange(len(levels)), np.cumsum(np.square(levels))
    first, last = np.interp([0.01, 0.99], energy / energy[-1], frames)
    places = np.linspace(first, last, OUTLINE_POINTS + 1)
    shape = np.diff(np.interp(places, frames, np.cumsum(levels)))
    shape -= shape.mean()
    return np.asarray(shape / max(np.linalg.norm(shape), 1e-12))
