"""Gathering a bounded amount of level, pause-trimmed speech from whatever recordings are given."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, signal

from rvc.core.audio.bandwidth import bandwidth_hz, rate_holding
from rvc.core.audio.decode import probe, read_recording
from rvc.core.audio.filters import high_pass
from rvc.core.audio.resample import fit_length, resample
from rvc.core.audio.spool import Samples, Spool
from rvc.core.errors import AudioError
from rvc.core.events import Notice, Progress, Report, notice, silent
from rvc_infer.engine.chunking import Chunking
from rvc_infer.engine.tracking import track_recording
from rvc_infer.frames import CONTENT_RATE_HZ, FRAME_SAMPLES, FRAMES_PER_SECOND
from rvc_infer.kinds.instant.voice_file import MAX_SECONDS, SAMPLE_RATES, Speech
from rvc_infer.pitch.track import Tracker

MIN_SECONDS = 5

_PIECE_FRAMES = 10 * FRAMES_PER_SECOND
_PAUSE_MARGIN_FRAMES = FRAMES_PER_SECOND // 2
_PAUSE_BELOW_SPEECH = 10 ** (-35 / 20)
_DIGITAL_SILENCE = 1e-6
_MIN_VOICED_SHARE = 0.15
_SPEECH_RMS = 0.05
_PEAK = 0.98


def gather_speech(paths: Sequence[Path], tracker: Tracker, report: Report) -> Speech:
    """Take up to MAX_SECONDS, spread over the recordings, at the rate that their sound needs."""
    clips: list[Speech] = []
    failures: list[AudioError] = []
    room = MAX_SECONDS * FRAMES_PER_SECOND
    # Shuffled, so that a part of a large collection is not all from its first session.
    order = np.random.default_rng(0).permutation(len(paths))
    for done, path in enumerate(paths[number] for number in order):
        report(Progress("Reading the recordings", done, len(paths), path.name))
        share = min(max(room // (len(paths) - done), _PIECE_FRAMES), room)
        try:
            clips.append(_read_speech(path, share, tracker, report))
        except AudioError as error:
            failures.append(error)
            continue
        room -= len(clips[-1].f0_hz)
        if room < FRAMES_PER_SECOND:
            report(notice("An instant voice keeps {seconds} s of speech.", seconds=MAX_SECONDS))
            break
    if not clips:
        raise failures[0]
    for failure in failures:
        report(Notice(failure.message))
    speech = _join(clips)
    if speech.seconds < MIN_SECONDS:
        raise AudioError(
            "There is only {found:.1f} s of speech in {names}, and an instant voice needs "
            "{needed} s. Give more; about a minute works best.",
            found=np.floor(speech.seconds * 10) / 10,
            names=", ".join(path.name for path in paths[:3]) + ("…" if paths[3:] else ""),
            needed=MIN_SECONDS,
        )
    return speech


def _read_speech(path: Path, most_frames: int, tracker: Tracker, report: Report) -> Speech:
    rate = rate_holding(probe(path).rate / 2, SAMPLE_RATES)
    audio = read_recording(path, rate, report=report).audio
    frames = _spread(_spoken_frames(audio), most_frames)
    if not len(frames):
        raise _no_speech(path)
    samples = _level(signal.sosfiltfilt(high_pass(rate), _read_frames(audio, frames)))
    narrow = fit_length(resample(samples, rate, CONTENT_RATE_HZ), len(frames) * FRAME_SAMPLES)
    chunking = Chunking()
    padded_hz = track_recording(Spool.of([narrow], CONTENT_RATE_HZ), tracker, chunking, silent)
    f0_hz = padded_hz[chunking.context_frames :][: len(frames)]
    if np.mean(f0_hz > 0) < _MIN_VOICED_SHARE:
        raise _no_speech(path)
    return Speech(samples, rate, f0_hz)


def _no_speech(path: Path) -> AudioError:
    return AudioError(
        "No voice can be heard in {name}. Choose a recording of one person speaking.",
        name=path.name,
    )


def _spoken_frames(audio: Spool) -> NDArray[np.intp]:
    """List the frames within half a second of sound, so that ordinary pauses count as speech."""
    hop = audio.rate // FRAMES_PER_SECOND
    levels = np.concatenate(
        [
            block[: len(block) // hop * hop].reshape(-1, hop).std(axis=1)
            for block in audio.blocks(hop * _PIECE_FRAMES)
        ]
    )
    # The median takes out clicks, which would pass for the level of the speech.
    levels = ndimage.median_filter(levels, 9) if len(levels) else levels
    sounding = levels[levels > _DIGITAL_SILENCE]
    if not len(sounding):
        return np.zeros(0, np.intp)
    loud = levels > np.percentile(sounding, 99) * _PAUSE_BELOW_SPEECH
    return np.flatnonzero(ndimage.maximum_filter1d(loud, 2 * _PAUSE_MARGIN_FRAMES + 1))


def _spread(frames: NDArray[np.intp], most: int) -> NDArray[np.intp]:
    """Choose at most `most` frames, in pieces from the whole length."""
    if len(frames) <= most:
        return frames
    pieces = max(most // _PIECE_FRAMES, 1)
    return np.concatenate([part[: most // pieces] for part in np.array_split(frames, pieces)])


def _read_frames(audio: Spool, frames: NDArray[np.intp]) -> Samples:
    hop = audio.rate // FRAMES_PER_SECOND
    runs = np.split(frames, np.flatnonzero(np.diff(frames) > 1) + 1)
    return np.concatenate([audio.read(int(run[0]) * hop, int(run[-1] + 1) * hop) for run in runs])


def _level(samples: np.ndarray) -> Samples:
    return (samples * _SPEECH_RMS / max(float(samples.std()), _DIGITAL_SILENCE)).astype(np.float32)


def _join(clips: list[Speech]) -> Speech:
    """The rate is the one that at least half of the speech fills."""
    needed = [min(_rate_holding(clip), clip.rate) for clip in clips]
    per_frame = np.sort(np.repeat(needed, [len(clip.f0_hz) for clip in clips]))
    rate = int(per_frame[len(per_frame) // 2])
    hop = rate // FRAMES_PER_SECOND
    samples = np.concatenate(
        [fit_length(resample(c.samples, c.rate, rate), len(c.f0_hz) * hop) for c in clips]
    )
    samples *= _PEAK / max(float(np.abs(samples).max()), _PEAK)
    return Speech(samples, rate, np.concatenate([clip.f0_hz for clip in clips]))


def _rate_holding(clip: Speech) -> int:
    return rate_holding(bandwidth_hz(Spool.of([clip.samples], clip.rate)), SAMPLE_RATES)
