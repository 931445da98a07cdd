"""Following the pitch of a stream."""

import numpy as np

from rvc.core.audio.resample import fit_length
from rvc.core.audio.spool import Samples
from rvc_infer.frames import CONTENT_RATE_HZ, FRAME_SAMPLES
from rvc_infer.pitch.methods import PitchTracker
from rvc_infer.pitch.rmvpe_network import FRAME_MULTIPLE
from rvc_infer.pitch.signal_methods import praat_pitch
from rvc_infer.pitch.track import CEILING_HZ, Track

GUESSED_FRAMES = 2  # the newest, which the next block corrects

_CONTEXT_FRAMES = 5
_UNSURE_FRAMES = 3  # at the start of each piece that is tracked
_PRAAT_FLOOR_HZ = 65


def newest_pitch(
    tracker: PitchTracker, audio: Samples, fresh_frames: int, extra_frames: int = 0
) -> Track:
    """Return values for the audio's last frames, at least two more than are fresh."""
    frames = fresh_frames + _CONTEXT_FRAMES + extra_frames
    if tracker.method == "rmvpe":  # It works on multiples of 32 frames anyway.
        frames = -(-(frames + 1) // FRAME_MULTIPLE) * FRAME_MULTIPLE - 1
    track = _praat if tracker.method == "pm" else tracker.track
    f0_hz = fit_length(track(audio[-frames * FRAME_SAMPLES :]), frames + 1)
    return f0_hz[_UNSURE_FRAMES + extra_frames // 2 : -1]


def _praat(audio: Samples) -> Track:
    """A higher floor than offline shortens its window, and the padding centres its frames."""
    half_window = round(1.5 * CONTENT_RATE_HZ / _PRAAT_FLOOR_HZ + 0.5)
    padded = np.pad(audio, (half_window, half_window + 1))
    return praat_pitch(padded, CONTENT_RATE_HZ, _PRAAT_FLOOR_HZ, CEILING_HZ, 0.6)[1]
