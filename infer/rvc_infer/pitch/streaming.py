"""Following the pitch of a stream, and moving it into a voice's range."""

from collections import deque

import numpy as np

from rvc.core.audio.resample import fit_length
from rvc.core.audio.spool import Samples
from rvc.core.settings.conversion import AutoPitch
from rvc.voices.info import PitchRange
from rvc_infer.frames import CONTENT_RATE_HZ, FRAME_SAMPLES
from rvc_infer.pitch.automatic import semitones_into_range
from rvc_infer.pitch.methods import PitchTracker
from rvc_infer.pitch.rmvpe_network import FRAME_MULTIPLE
from rvc_infer.pitch.track import CEILING_HZ, Track, fill_unvoiced

_CONTEXT_FRAMES = 5
_UNSURE_FRAMES = 3  # at the start of each piece that is tracked
_PRAAT_FLOOR_HZ = 65
_REMEMBERED_FRAMES = 2000
_FEWEST_FRAMES = 8
_SETTLED_FRAMES = 100
_GLIDE_SEMITONES_PER_FRAME = 0.02


def newest_pitch(
    tracker: PitchTracker, audio: Samples, fresh_frames: int, fill: bool, extra_frames: int = 0
) -> Track:
    """Return values for the audio's last frames, at least two more than are fresh."""
    frames = fresh_frames + _CONTEXT_FRAMES + extra_frames
    if tracker.method == "rmvpe":  # It works on multiples of 32 frames anyway.
        frames = -(-(frames + 1) // FRAME_MULTIPLE) * FRAME_MULTIPLE - 1
    track = _praat if tracker.method == "pm" else tracker.track
    f0_hz = fit_length(track(audio[-frames * FRAME_SAMPLES :]), frames + 1)
    return (fill_unvoiced(f0_hz) if fill else f0_hz)[_UNSURE_FRAMES + extra_frames // 2 : -1]


class AutomaticPitch:
    """Learns the speaker's usual pitch as they talk, and glides to the shift that suits it."""

    def __init__(self, target: PitchRange | None) -> None:
        self._target = target
        self._voiced_hz: deque[float] = deque(maxlen=_REMEMBERED_FRAMES)
        self._semitones = 0.0

    def __call__(self, fresh_hz: Track, mode: AutoPitch) -> float:
        self._voiced_hz.extend(fresh_hz[fresh_hz > 0])
        if mode == "off" or self._target is None or len(self._voiced_hz) < _FEWEST_FRAMES:
            return 0
        kind: AutoPitch = "singing" if mode == "singing" else "speech"
        wanted = semitones_into_range(np.array(self._voiced_hz), self._target, kind)
        if len(self._voiced_hz) < _SETTLED_FRAMES or (kind == "singing" and not fresh_hz.any()):
            self._semitones = wanted  # A singer's octave changes only in a rest.
        elif kind == "speech":
            step = _GLIDE_SEMITONES_PER_FRAME * len(fresh_hz)
            self._semitones += float(np.clip(wanted - self._semitones, -step, step))
        return self._semitones


def _praat(audio: Samples) -> Track:
    """A higher floor than offline shortens its window, and the padding centres its frames."""
    import parselmouth

    half_window = round(1.5 * CONTENT_RATE_HZ / _PRAAT_FLOOR_HZ + 0.5)
    sound = parselmouth.Sound(
        np.pad(audio.astype(np.float64), (half_window, half_window + 1)), CONTENT_RATE_HZ
    )
    pitch = sound.to_pitch_ac(
        time_step=0.01, voicing_threshold=0.6, pitch_floor=_PRAAT_FLOOR_HZ, pitch_ceiling=CEILING_HZ
    )
    return np.asarray(pitch.selected_array["frequency"])
