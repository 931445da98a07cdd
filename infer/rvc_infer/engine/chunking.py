"""Where long input is cut: at quiet moments, as RVC does."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from rvc.core.audio.spool import Spool
from rvc_infer.frames import CONTENT_RATE_HZ, FRAME_SAMPLES, FRAMES_PER_SECOND


@dataclass(frozen=True)
class Chunking:
    """Lengths in seconds. They shape the sound, because attention sees a whole segment."""

    context: int = 1  # added on each side of a segment, and dropped from its output
    search: int = 6  # how far a cut may move to find quiet
    spacing: int = 38
    longest_uncut: int = 41

    @property
    def context_frames(self) -> int:
        return self.context * FRAMES_PER_SECOND


def plan_segments(audio: Spool, chunking: Chunking) -> list[range]:
    """Return ranges of frames that cover the audio, and a little more, without gap or overlap."""
    # One spare frame, so that rounding between sample rates never leaves the output short.
    end = len(audio) // FRAME_SAMPLES + 2
    edges = sorted({0, *(cut // FRAME_SAMPLES for cut in find_cuts(audio, chunking)), end})
    return [range(start, stop) for start, stop in pairwise(edges)]


def find_cuts(audio: Spool, chunking: Chunking) -> list[int]:
    if len(audio) + FRAME_SAMPLES <= chunking.longest_uncut * CONTENT_RATE_HZ:
        return []
    spacing, search = chunking.spacing * CONTENT_RATE_HZ, chunking.search * CONTENT_RATE_HZ
    half = FRAME_SAMPLES // 2
    cuts = []
    for centre in range(spacing, len(audio), spacing):
        start, stop = max(centre - search, 0), min(centre + search, len(audio))
        size = np.abs(audio.read_reflected(start - half, stop + half - 1))
        running = np.cumsum(np.append(0, size), dtype=np.float64)
        quietest = start + int((running[FRAME_SAMPLES:] - running[:-FRAME_SAMPLES]).argmin())
        cuts.append(quietest // FRAME_SAMPLES * FRAME_SAMPLES)
    return cuts
