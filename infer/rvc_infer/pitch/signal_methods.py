"""Trackers that need no model: Praat's autocorrelation, and WORLD's Harvest and DIO."""

import threading

import numpy as np

from rvc.core.audio.spool import Samples
from rvc_infer.frames import CONTENT_RATE_HZ, FRAME_SAMPLES
from rvc_infer.pitch.track import CEILING_HZ, FLOOR_HZ, Track

PRAAT_LOCK = threading.Lock()  # Praat has one global state.
_PRAAT_PERIODS_PER_WINDOW = 3


def praat_pitch(
    audio: np.ndarray,
    rate: int,
    floor_hz: float,
    ceiling_hz: float,
    voicing_threshold: float,
    **costs: float,
) -> tuple[np.ndarray, Track]:
    """Return the times of its frames, 10 ms apart, and their pitch."""
    import parselmouth

    with PRAAT_LOCK:
        pitch = parselmouth.Sound(audio.astype(np.float64), rate).to_pitch_ac(
            time_step=0.01,
            voicing_threshold=voicing_threshold,
            pitch_floor=floor_hz,
            pitch_ceiling=ceiling_hz,
            **costs,
        )
        return pitch.xs(), pitch.selected_array["frequency"]


def praat(audio: Samples) -> Track:
    frames = len(audio) // FRAME_SAMPLES
    if len(audio) <= _PRAAT_PERIODS_PER_WINDOW * CONTENT_RATE_HZ / FLOOR_HZ:
        return np.zeros(frames)
    _, f0_hz = praat_pitch(audio, CONTENT_RATE_HZ, FLOOR_HZ, CEILING_HZ, 0.6)
    before = (frames - len(f0_hz) + 1) // 2
    return np.pad(f0_hz, (before, frames - len(f0_hz) - before))


def world(method: str, audio: Samples) -> Track:
    """`method` is harvest or dio."""
    import pyworld

    wave = audio.astype(np.float64)
    f0_hz, times = getattr(pyworld, method)(
        wave, CONTENT_RATE_HZ, f0_floor=FLOOR_HZ, f0_ceil=CEILING_HZ, frame_period=10
    )
    return np.asarray(pyworld.stonemask(wave, f0_hz, times, CONTENT_RATE_HZ))
