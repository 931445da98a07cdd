"""What regression blurs, put back: the voice's own spread of spectra, and quiet pauses."""

import numpy as np
from numpy.typing import NDArray

from rvc_infer.spectral import statistics, world
from rvc_infer.spectral.statistics import Gaussian, Weights, transport
from rvc_infer.spectral.world import Bands

# In natural-log power, where 1 is 4.3 dB and 0 is the level of the speech.
_PAUSE_LEVEL = -6.2
_SPEECH_RAMP = 2
_HUSH_SLOPE = 0.5
_DEEPEST_HUSH = 4

_REMEMBERED_FRAMES = 2000
_STALE_SHARE = 0.05


def level(envelope: Bands, rate: int) -> NDArray[np.float32]:
    return np.asarray(world.log_power(envelope) - np.log(rate / 2), dtype=np.float32)


def vowel_weights(envelope: Bands, voiced: NDArray[np.bool_], rate: int) -> Weights:
    above_pauses = (level(envelope, rate) - _PAUSE_LEVEL) / _SPEECH_RAMP + 0.5
    return np.asarray(above_pauses.clip(0, 1) * voiced, dtype=np.float32)


class PostFilter:
    """It learns from all that it is given: a whole segment at once, or a stream block by block."""

    def __init__(self, vowels: Gaussian, rate: int) -> None:
        self._wanted, self._rate = vowels, rate
        self._found = Gaussian(vowels.mean, vowels.covariance, 0)
        self._mapping, self._unmapped_frames = np.eye(len(vowels.mean)), 0.0

    def __call__(self, envelope: Bands, voicing: NDArray[np.float32]) -> Bands:
        """`voicing` runs from 0 to 1. Consonants are left alone, since transport garbles them."""
        weights = vowel_weights(envelope, voicing > 0.5, self._rate)
        self._found = _merged(self._found, Gaussian.of(envelope, weights))
        self._unmapped_frames += float(weights.sum())
        # Solving for the map costs as much as a live block's network, and it changes slowly.
        if self._unmapped_frames > _STALE_SHARE * self._found.frames:
            mean = self._found.mean
            moved = transport(mean + np.eye(len(mean)), self._found, self._wanted)
            self._mapping, self._unmapped_frames = moved - self._wanted.mean, 0
        if voicing.any() and (trust := self._trust()):
            carried = (envelope - self._found.mean) @ self._mapping + self._wanted.mean
            envelope = envelope + trust * voicing[:, None] * (carried - envelope)
        hush = _HUSH_SLOPE * (level(envelope, self._rate) - _PAUSE_LEVEL)
        return np.asarray(envelope + hush.clip(-_DEEPEST_HUSH, 0)[:, None], dtype=np.float32)

    def _trust(self) -> float:
        variety = _variety(self._found) / max(_variety(self._wanted), 1e-6)
        return statistics.trust(min(self._found.frames, self._wanted.frames), variety)


def _merged(old: Gaussian, new: Gaussian) -> Gaussian:
    kept = min(old.frames, _REMEMBERED_FRAMES)
    share = new.frames / max(kept + new.frames, 1e-6)
    step = new.mean - old.mean
    covariance = (1 - share) * (old.covariance + share * np.outer(step, step))
    return Gaussian(old.mean + share * step, covariance + share * new.covariance, kept + new.frames)


def _variety(frames: Gaussian) -> float:
    """The spread of the spectrum's shape, without that of its level."""
    covariance = frames.covariance
    return float(np.sqrt(max(np.trace(covariance) - covariance.sum() / len(covariance), 0)))
