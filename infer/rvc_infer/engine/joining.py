"""Joining separately rendered windows into one wave."""

import numpy as np

from rvc.core.audio.spool import Samples

SEARCH_FRAMES = 1


def crossfade(old: Samples, new: Samples) -> Samples:
    share = np.sin(np.linspace(0, np.pi / 2, len(new), dtype=np.float32)) ** 2
    return np.asarray(share * new + (1 - share) * old)


class Sola:
    """Slides each window by up to a frame, to where it best continues the last, and crossfades."""

    def __init__(self, hop: int, overlap_frames: int) -> None:
        self.spare_frames = overlap_frames + SEARCH_FRAMES
        self.offset = 0
        self._hop = hop
        self._tail = np.zeros(overlap_frames * hop, np.float32)

    def __call__(self, window: Samples) -> Samples:
        """Return a block that is `spare_frames` shorter than the window."""
        overlap = len(self._tail)
        head = window[: overlap + SEARCH_FRAMES * self._hop].astype(np.float64)
        energy = np.correlate(head**2, np.ones(overlap))
        self.offset = int((np.correlate(head, self._tail) / np.sqrt(energy + 1e-8)).argmax())
        moved = window[self.offset :].copy()
        moved[:overlap] = crossfade(self._tail, moved[:overlap])
        length = len(window) - self.spare_frames * self._hop
        self._tail = moved[length : length + overlap]
        return moved[:length]
