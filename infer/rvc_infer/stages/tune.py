"""Moving sung notes to those of the key."""

from collections import deque

import numpy as np

from rvc.core.settings.conversion import ConversionSettings
from rvc_infer.pitch.key import Key, find_key
from rvc_infer.pitch.notes import LiveShifts, note_shifts
from rvc_infer.pitch.track import Track
from rvc_infer.stages.stage import PitchStage, Run

_REMEMBERED_FRAMES = 3000
_FRAMES_BETWEEN_LOOKS = 50


class Tune(PitchStage):
    """Live, it learns the key from the last half minute. A harmony goes by that key too."""

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._heard_hz: deque[float] = deque(maxlen=_REMEMBERED_FRAMES)
        self._shifts, self._named, self._age_frames = LiveShifts(), "", 0

    def process(self, f0_hz: Track, fresh: slice, settings: ConversionSettings) -> Track:
        if not (settings.tune or settings.harmony):
            self._shifts = LiveShifts()
            return f0_hz
        shifts = self._shifts(self.run.heard_hz, fresh, self._learn(fresh, settings.key).correction)
        return np.asarray(f0_hz * 2 ** (settings.tune * shifts / 12))

    def whole(self, f0_hz: Track, own: slice, settings: ConversionSettings) -> Track:
        if not settings.tune:
            return f0_hz
        key = find_key(settings.key, self.run.heard_hz[own], self.run.band)
        shifts = note_shifts(self.run.heard_hz, key.correction)
        return np.asarray(f0_hz * 2 ** (settings.tune * shifts / 12))

    def _learn(self, fresh: slice, name: str) -> Key:
        self._heard_hz.extend(heard := self.run.heard_hz[fresh])
        self._age_frames += len(heard)
        if not self.run.key or name != self._named or self._age_frames >= _FRAMES_BETWEEN_LOOKS:
            self.run.key = find_key(name, np.array(self._heard_hz))
            self._named, self._age_frames = name, 0
        return self.run.key
