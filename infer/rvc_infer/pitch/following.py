"""The pitch of a whole recording: as it was sung or spoken, and as it should come out."""

import numpy as np

from rvc.core.audio.spool import Spool
from rvc.core.events import Notice, Progress, Report, notice
from rvc.core.processes import release_freed_memory
from rvc.core.settings.conversion import ConversionSettings
from rvc.voices.info import VoiceInfo
from rvc_infer.engine.chunking import Chunking
from rvc_infer.frames import FRAME_SAMPLES, FRAMES_PER_SECOND
from rvc_infer.pitch.automatic import Register
from rvc_infer.pitch.track import Track, Tracker, fill_unvoiced, transpose

_NEAR_CEILING_HZ = 950
_NEAR_CEILING_FRAMES = 8
_FAR_FROM_RANGE_SEMITONES = 7


def track_recording(audio: Spool, tracker: Tracker, chunking: Chunking, report: Report) -> Track:
    """Track the audio and its mirrored context, in windows, so that memory stays flat."""
    context = chunking.context_frames
    frames = len(audio) // FRAME_SAMPLES
    windows = max(-(-frames // (chunking.longest_uncut * FRAMES_PER_SECOND)), 1)
    pieces = []
    for number in range(windows):
        report(Progress("Following the pitch", number, windows))
        release_freed_memory()
        is_last = number == windows - 1
        start = frames * number // windows * FRAME_SAMPLES
        stop = len(audio) if is_last else frames * (number + 1) // windows * FRAME_SAMPLES
        margin = context * FRAME_SAMPLES
        f0_hz = tracker(audio.read_reflected(start - margin, stop + margin))
        pieces.append(f0_hz[context if number else 0 : None if is_last else -context])
    return np.concatenate(pieces)


def choose_semitones(
    register: Register | None, voice: VoiceInfo, settings: ConversionSettings, report: Report
) -> float:
    """Return the whole transposition, and warn of a pitch that will not convert well."""
    if voice.pitch_range is None or register is None:
        return settings.semitones
    automatic = register.semitones_into(voice.pitch_range, settings.auto_pitch)
    if settings.auto_pitch != "off":
        return settings.semitones + automatic
    is_chosen = settings.semitones or settings.pitch_file
    if not is_chosen and abs(automatic) >= _FAR_FROM_RANGE_SEMITONES:
        report(
            notice(
                "This recording lies far from the range of {name}. For a closer likeness, turn "
                "on automatic pitch, or transpose by {semitones:+.0f}.",
                name=voice.name,
                semitones=automatic,
            )
        )
    return settings.semitones


def warn_of_ceiling(f0_hz: Track, report: Report) -> None:
    if np.count_nonzero(f0_hz > _NEAR_CEILING_HZ) >= _NEAR_CEILING_FRAMES:
        report(
            notice(
                "This recording reaches the top of the range that this pitch method follows (about "
                "1100 Hz). The method auto follows higher notes."
            )
        )


def lacks_pitch_range(voice: VoiceInfo) -> Notice:
    return notice(
        "{name} does not record its pitch range, so automatic pitch does nothing. If it sounds "
        "too low or too high, transpose by 12 or -12 (in the app, under Advanced).",
        name=voice.name,
    )


def wanted_pitch(f0_hz: Track, semitones: float, fill: bool) -> Track:
    return transpose(fill_unvoiced(f0_hz) if fill else f0_hz, semitones)
