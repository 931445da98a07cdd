"""Following the pitch of a whole recording."""

import numpy as np

from rvc.core.audio.spool import Spool
from rvc.core.events import Progress, Report
from rvc_infer.accel.mapped import release_idle_memory
from rvc_infer.engine.chunking import Chunking
from rvc_infer.frames import FRAME_SAMPLES, FRAMES_PER_SECOND
from rvc_infer.pitch.track import Track, Tracker


def track_recording(audio: Spool, tracker: Tracker, chunking: Chunking, report: Report) -> Track:
    """Track the audio and its mirrored context, in windows, so that memory stays flat."""
    context = chunking.context_frames
    frames = len(audio) // FRAME_SAMPLES
    windows = max(-(-frames // (chunking.longest_uncut * FRAMES_PER_SECOND)), 1)
    pieces = []
    for number in range(windows):
        report(Progress("Following the pitch", number, windows))
        release_idle_memory()
        is_last = number == windows - 1
        start = frames * number // windows * FRAME_SAMPLES
        stop = len(audio) if is_last else frames * (number + 1) // windows * FRAME_SAMPLES
        margin = context * FRAME_SAMPLES
        f0_hz = tracker(audio.read_reflected(start - margin, stop + margin))
        pieces.append(f0_hz[context if number else 0 : None if is_last else -context])
    return np.concatenate(pieces)
