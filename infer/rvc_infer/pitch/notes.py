"""The notes of a pitch track. Moving a whole note by one amount keeps its vibrato and slides."""

from collections.abc import Callable
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rvc_infer.frames import FRAMES_PER_SECOND
from rvc_infer.pitch.track import Track

# Takes a note's pitch, as a MIDI number, and gives the semitones by which to move it.
Shift = Callable[[float], float]

_SHORTEST_FRAMES = 8
_LONGEST_FRAMES = 300
_SCOOP_FRAMES = 10
_VIBRATO_HZ, _VIBRATO_FRAMES = (4, 8), 17
# In squared semitones. The first is above what splitting a vibrato into notes would gain.
_COST_WITH_VIBRATO, _COST_WITHOUT = 4.0, 1.5
_SLIDE_CORRELATION, _SLIDE_SEMITONES = 0.95, 0.7
_EDGE_FRAMES = 2
_LIVE_CONTEXT_FRAMES = 80
_LIVE_GLIDE = 0.3


class Note(NamedTuple):
    start: int
    stop: int
    pitch: float


def midi(f0_hz: Track) -> Track:
    """Unvoiced frames become NaN."""
    return np.asarray(69 + 12 * np.log2(np.where(f0_hz > 0, f0_hz, np.nan) / 440))


def find_notes(f0_hz: Track) -> list[Note]:
    """A short slide up to a note belongs to that note. A longer one is no note at all."""
    notes = []
    for first, last in np.flatnonzero(np.diff(np.pad(f0_hz > 0, 1))).reshape(-1, 2):
        sung, free_from = midi(f0_hz[first:last]), 0
        plain = _without_vibrato(sung)
        for start, stop in pairwise(_edges(plain, _VIBRATO_FRAMES // 2 + 1, _COST_WITHOUT)):
            if stop - start >= _SHORTEST_FRAMES and not _is_slide(sung[start:stop]):
                began, free_from = max(free_from, start - _SCOOP_FRAMES), stop
                notes.append(Note(first + began, first + stop, float(np.median(plain[began:stop]))))
    return notes


def note_shifts(f0_hz: Track, shift: Shift) -> Track:
    """Return semitones for each frame: one amount within a note, and a glide between notes."""
    if not (notes := find_notes(f0_hz)):
        return np.zeros(len(f0_hz))
    cores = [(note.start + _EDGE_FRAMES, note.stop - 1 - _EDGE_FRAMES) for note in notes]
    amounts = np.repeat([shift(note.pitch) for note in notes], 2)
    return np.interp(np.arange(len(f0_hz)), np.ravel(cores), amounts)


class LiveShifts:
    """As `note_shifts`, for a stream. A note is known only once it has lasted a moment."""

    def __init__(self) -> None:
        self._shifts, self._amount = np.zeros(0), 0.0

    def __call__(self, f0_hz: Track, fresh: slice, shift: Shift) -> Track:
        start, stop, _ = fresh.indices(len(f0_hz))
        notes = find_notes(f0_hz[max(start - _LIVE_CONTEXT_FRAMES, 0) : stop])
        wanted = shift(notes[-1].pitch) if notes else self._amount
        left = (1 - _LIVE_GLIDE) ** np.arange(1, stop - start + 1)
        self._shifts = np.append(self._shifts, wanted + (self._amount - wanted) * left)[-stop:]
        self._amount = self._shifts[-1]
        return np.pad(self._shifts, (stop - len(self._shifts), len(f0_hz) - stop), "edge")


def _without_vibrato(pitch: Track) -> Track:
    """Only what swings around the notes is filtered, so the steps between them stay sharp."""
    from scipy import signal

    notes = np.split(pitch, _edges(pitch, _VIBRATO_FRAMES, _COST_WITH_VIBRATO)[1:-1])
    swing = np.concatenate([note - note.mean() for note in notes]).clip(-1, 1)
    margin = 2 * _VIBRATO_FRAMES
    return np.asarray(
        pitch - signal.sosfiltfilt(_vibrato_band(), np.pad(swing, margin))[margin:-margin]
    )


@cache
def _vibrato_band() -> np.ndarray:
    from scipy import signal

    return np.asarray(signal.butter(2, _VIBRATO_HZ, "bandpass", fs=FRAMES_PER_SECOND, output="sos"))


def _edges(pitch: Track, median_frames: int, cost_of_a_step: float) -> list[int]:
    """Of the steps that fit a smoothed pitch best, by optimal partitioning."""
    from scipy import ndimage

    steady = ndimage.median_filter(pitch, median_frames, mode="nearest")
    sums, cost = np.append(0, np.cumsum(steady - steady.mean())), np.zeros(len(pitch) + 1)
    began, edges = np.zeros(len(cost), int), [len(pitch)]
    for stop in range(1, len(cost)):
        starts = np.arange(max(stop - _LONGEST_FRAMES, 0), stop)
        costs = cost[starts] - np.square(sums[stop] - sums[starts]) / (stop - starts)
        began[stop], cost[stop] = starts[costs.argmin()], costs.min() + cost_of_a_step
    while edges[-1]:
        edges.append(began[edges[-1]])
    return edges[::-1]


def _is_slide(pitch: Track) -> bool:
    is_wide = np.ptp(pitch) > _SLIDE_SEMITONES
    return bool(is_wide and abs(np.corrcoef(pitch, range(len(pitch)))[0, 1]) > _SLIDE_CORRELATION)
