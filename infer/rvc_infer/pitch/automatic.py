"""Choosing the transposition that puts a recording into a voice's own range."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import BaseModel

from rvc.core.settings.conversion import AutoPitch
from rvc.voices.info import PitchRange
from rvc_infer.pitch.track import Track

_NOTE_FRAMES = 20
_NOTE_SPREAD_SEMITONES = 0.4
_SUNG_SHARE = 0.25
# Singers use the upper part of a range that was measured, most often, on speech.
_SINGING_ABOVE_SPEECH_SEMITONES = 2
# One actor's lines lie within about a fifth of their middle; a man's and a woman's lie further.
_ANOTHER_SPEAKER_SEMITONES = 7.5


class Register(BaseModel, frozen=True):
    """Where a recording's pitch lies, or that of all one speaker's lines."""

    median_hz: float
    is_sung: bool

    @classmethod
    def of(cls, f0_hz: Track) -> Register | None:
        measured = PitchRange.of(f0_hz)
        return cls(median_hz=measured.median_hz, is_sung=is_singing(f0_hz)) if measured else None

    def semitones_into(self, target: PitchRange, mode: AutoPitch, given: float = 0) -> float:
        """Return what is added to the `given` transposition."""
        distance = 12 * float(np.log2(target.median_hz / self.median_hz))
        if mode == "singing" or (mode != "speech" and self.is_sung):
            key_change = math.fmod(given, 12)  # The octave is chosen for the new key.
            return 12 * round((distance - key_change + _SINGING_ABOVE_SPEECH_SEMITONES) / 12)
        return distance

    def speaker_among(self, speakers: Sequence[Register]) -> Register | None:
        def apart(other: Register) -> float:
            return abs(12 * float(np.log2(other.median_hz / self.median_hz)))

        near = [each for each in speakers if apart(each) < _ANOTHER_SPEAKER_SEMITONES]
        return min(near, key=lambda each: (each.is_sung != self.is_sung, apart(each)), default=None)


def find_speakers(lines: Sequence[Register]) -> list[Register]:
    """Return each line's speaker. Lines are one speaker's unless they lie in groups far apart."""
    notes = 12 * np.log2([line.median_hz for line in lines])
    speakers = list(lines)
    for group in _groups(np.argsort(notes), notes):
        # A drawn-out word can pass for singing, so the lines decide together.
        is_sung = 2 * sum(lines[each].is_sung for each in group) >= len(group)
        median_hz = round(float(2 ** (np.median(notes[group]) / 12)), 1)
        for each in group:
            speakers[each] = Register(median_hz=median_hz, is_sung=is_sung)
    return speakers


def _groups(members: np.ndarray, notes: np.ndarray) -> list[np.ndarray]:
    """Split sorted members where that leaves the least spread, while the halves lie far apart."""
    if len(members) < 2:
        return [members] if len(members) else []
    sums, below = np.cumsum(notes[members]), np.arange(1, len(members))
    apart = (sums[-1] - sums[:-1]) / below[::-1] - sums[:-1] / below
    best = int(np.argmax(below * below[::-1] * apart**2))
    if apart[best] < _ANOTHER_SPEAKER_SEMITONES:
        return [members]
    return _groups(members[: best + 1], notes) + _groups(members[best + 1 :], notes)


def is_singing(f0_hz: Track) -> bool:
    return held_note_share(f0_hz) > _SUNG_SHARE


def held_note_share(f0_hz: Track) -> float:
    """The share of voiced frames that start 200 ms of steady pitch. Speech glides instead."""
    if len(f0_hz) < _NOTE_FRAMES or not f0_hz.any():
        return 0
    windows = sliding_window_view(12 * np.log2(np.where(f0_hz > 0, f0_hz, np.nan)), _NOTE_FRAMES)
    # Halves are compared as well as the spread, so that vibrato counts and a slow glide does not.
    drift = np.abs(
        windows[:, _NOTE_FRAMES // 2 :].mean(1) - windows[:, : _NOTE_FRAMES // 2].mean(1)
    )
    steady = (windows.std(axis=1) < 2 * _NOTE_SPREAD_SEMITONES) & (drift < _NOTE_SPREAD_SEMITONES)
    return float(steady.sum() / np.count_nonzero(f0_hz))
