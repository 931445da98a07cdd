"""Giving speech the voice's own span of pitch, which is a part of how a person sounds."""

import numpy as np

from rvc.core.voice_info import PitchRange
from rvc.infer.pitch.track import Track

_LARGEST_STRETCH = 1.5
_REMEMBERED_FRAMES = 2000
_FULL_TRUST_FRAMES = 100


class Intonation:
    """It learns from all that it is given: a whole segment at once, or a stream block by block."""

    def __init__(self, wanted: PitchRange | None) -> None:
        self._wanted = wanted
        self._heard = np.zeros(0)

    def __call__(self, spoken_hz: Track, fresh: slice) -> Track:
        """Give the ratio by which to move each frame. The median stays where it is."""
        pitch = np.log(np.where(spoken_hz > 0, spoken_hz, 1))
        voiced = pitch[fresh][spoken_hz[fresh] > 0]
        self._heard = np.append(self._heard[-_REMEMBERED_FRAMES:], voiced)
        if self._wanted is None or not len(self._heard):
            return np.ones(len(pitch))
        low, median, high = np.percentile(self._heard, [5, 50, 95])
        stretch = np.log(self._wanted.high_hz / self._wanted.low_hz) / max(high - low, 1e-3)
        stretch = np.clip(stretch, 1 / _LARGEST_STRETCH, _LARGEST_STRETCH)
        trust = min(len(self._heard) / _FULL_TRUST_FRAMES, 1)
        # Beyond the span lie the tracker's octave errors, which must not grow.
        return np.asarray(np.exp(trust * (stretch - 1) * (pitch.clip(low, high) - median)))
