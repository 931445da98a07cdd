"""Finding where to cut a recording: RVC's slicer, and the overlapping pieces of training."""

from collections.abc import Iterator

import numpy as np

from rvc.core.audio.spool import Spool
from rvc_train.dataset.levels import frame_levels, hop_samples, silence_level_db
from rvc_train.settings import SlicerSettings

Span = tuple[int, int]  # [start, stop)

_OVERLAP_SECONDS = 0.3


def find_slices(audio: Spool, settings: SlicerSettings) -> list[Span]:
    """Return the stretches of sound, in samples. A silent recording has none."""
    levels, hop = frame_levels(audio), hop_samples(audio.rate)
    level_db = settings.threshold_db
    silent = levels < 10 ** ((level_db or silence_level_db(audio, levels)) / 20)
    edges = [
        0,
        *(edge for gap in _removals(levels, silent, hop, audio.rate, settings) for edge in gap),
    ]
    longest = settings.longest_clip_ms * audio.rate // 1000 // hop
    return [
        (start * hop, min(stop * hop, len(audio)))
        for phrase in zip(edges[::2], [*edges[1::2], len(levels)], strict=True)
        for start, stop in _shortened(phrase, levels, longest)
        if start * hop < len(audio) and not silent[start:stop].all()
    ]


def split_into_pieces(span: Span, rate: int, seconds: float) -> Iterator[Span]:
    first, last = span
    number = 0
    while True:
        start = first + int(rate * (seconds - _OVERLAP_SECONDS) * number)
        if last - start <= (seconds + _OVERLAP_SECONDS) * rate:
            yield start, last
            return
        yield start, start + int(seconds * rate)
        number += 1


def _shortened(phrase: Span, levels: np.ndarray, longest: int) -> Iterator[Span]:
    """Cut a long phrase at its quietest places, leaving no scraps. All are in frames."""
    start, stop = phrase
    margin = longest // 5
    while stop - start > longest:
        first, last = start + margin, min(start + longest, stop - margin)
        cut = first + int(levels[first:last].argmin())
        yield start, cut
        start = cut
    yield start, stop


def _removals(
    levels: np.ndarray, silent: np.ndarray, hop: int, rate: int, settings: SlicerSettings
) -> Iterator[Span]:
    """Yield the frames to leave out. An empty span is a plain cut."""
    shortest_clip, shortest_gap, kept = (
        round(ms * rate / 1000 / hop)
        for ms in (settings.shortest_clip_ms, settings.shortest_gap_ms, settings.kept_silence_ms)
    )

    def quietest(first: int, last: int) -> int:
        return first + int(levels[first : last + 1].argmin())

    clip_start = 0
    runs = np.flatnonzero(np.diff(silent, prepend=False, append=False)).reshape(-1, 2)
    for start, end in runs.tolist():
        length = end - start
        if end == len(levels):
            if length >= shortest_gap:
                yield quietest(start, start + kept), end
            return
        is_lead_in = start == 0 and length > kept
        if not is_lead_in and (length < shortest_gap or end - clip_start < shortest_clip):
            continue
        if length <= kept:
            left = right = quietest(start, end)
        else:
            left, right = quietest(start, start + kept), quietest(end - kept, end)
        if start and kept < length <= 2 * kept:
            middle = quietest(end - kept, start + kept)
            left, right = min(left, middle), max(right, middle)
        yield (left if start else 0), right
        clip_start = right
