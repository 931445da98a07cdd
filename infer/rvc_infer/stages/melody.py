"""From the pitch that was heard to the one that the voice is given."""

from collections import deque

import numpy as np

from rvc.core.events import notice
from rvc.core.settings.conversion import AutoPitch, ConversionSettings
from rvc_infer.pitch.automatic import Register
from rvc_infer.pitch.pitch_file import overwrite_pitch, read_pitch_file
from rvc_infer.pitch.track import Track, fill_unvoiced, transpose
from rvc_infer.stages.stage import PitchStage, Run

_FAR_FROM_RANGE_SEMITONES = 7
_REMEMBERED_FRAMES = 2000
_FEWEST_FRAMES = 8
_SETTLED_FRAMES = 100
_GLIDE_SEMITONES_PER_FRAME = 0.02


class FillGaps(PitchStage):
    def process(self, f0_hz: Track, fresh: slice, settings: ConversionSettings) -> Track:
        is_on = settings.fill_unvoiced or self.run.voice.fills_unvoiced
        return fill_unvoiced(f0_hz) if is_on else f0_hz


class Transpose(PitchStage):
    """Live, it learns the speaker's register as they talk, and glides to the shift for that."""

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._voiced_hz: deque[float] = deque(maxlen=_REMEMBERED_FRAMES)
        self._automatic = 0.0

    def process(self, f0_hz: Track, fresh: slice, settings: ConversionSettings) -> Track:
        heard = self.run.heard_hz[fresh]
        self._voiced_hz.extend(heard[heard > 0])
        if settings.auto_pitch == "off" or len(self._voiced_hz) < _FEWEST_FRAMES:
            return transpose(f0_hz, settings.semitones)
        is_sung = settings.pitch_mode == "singing"
        register = Register(median_hz=float(np.median(self._voiced_hz)), is_sung=is_sung)
        wanted = self._into_range(register, settings.pitch_mode, settings)
        if len(self._voiced_hz) < _SETTLED_FRAMES or (is_sung and not heard.any()):
            self._automatic = wanted  # A singer's octave changes only in a rest.
        elif not is_sung:
            step = _GLIDE_SEMITONES_PER_FRAME * len(heard)
            self._automatic += float(np.clip(wanted - self._automatic, -step, step))
        return transpose(f0_hz, settings.semitones + self._automatic)

    def whole(self, f0_hz: Track, own: slice, settings: ConversionSettings) -> Track:
        run, is_on = self.run, settings.auto_pitch != "off"
        register = run.register or Register.of(run.heard_hz[own])
        automatic = self._into_range(register, settings.pitch_mode, settings) if register else 0
        is_chosen = is_on or settings.semitones or settings.pitch_file or not run.is_lead
        if not is_chosen and abs(automatic) >= _FAR_FROM_RANGE_SEMITONES:
            run.report(
                notice(
                    "This recording lies far from the range of {name}. For a closer likeness, turn "
                    "on automatic pitch, or transpose by {semitones:+.0f}.",
                    name=run.voice.name,
                    semitones=automatic,
                )
            )
        run.semitones = settings.semitones + automatic * is_on
        return transpose(f0_hz, run.semitones)

    def _into_range(
        self, register: Register, mode: AutoPitch, settings: ConversionSettings
    ) -> float:
        target = self.run.voice.pitch_range
        return register.semitones_into(target, mode, settings.semitones) if target else 0


class PitchFile(PitchStage):
    def process(self, f0_hz: Track, fresh: slice, settings: ConversionSettings) -> Track:
        """A stream has no pitch file, so this is a whole recording."""
        if not settings.pitch_file:
            return f0_hz
        return overwrite_pitch(f0_hz, read_pitch_file(settings.pitch_file), fresh.start)
