"""The buffer between blocks that arrive unevenly and a device that plays evenly.

rvc/ui/tabs/live/worklet.js follows the same rules in the browser.
"""

import threading
from collections import deque

import numpy as np

from rvc.core.audio.spool import Samples

# The margin is what is still queued when a block comes. It starts as a share of a block.
_LEAST_MARGIN_SECONDS = 0.018
_MARGIN_SHARE = 0.2
_WIDEST_MARGINS = 6
_MARGIN_PER_JITTER = 1.5
_REVIEW_SECONDS = 2
_REMEMBERED_REVIEWS = 10
_TOLERANCE_SECONDS = 0.004
_FADE_SECONDS = 0.004


class Playout:
    """Its margin follows how late blocks have recently been, so that the delay recovers."""

    def __init__(self, rate: int) -> None:
        self.dropouts = 0
        self._rate = rate
        self._lock = threading.Lock()
        self._queued = np.zeros(0, np.float32)
        self._is_playing = False
        self._jitters = deque([0.0], _REMEMBERED_REVIEWS)
        self._margins: list[int] = []
        self._margin = self._since_review = self._owed = 0
        self._last_sample, self._is_joined = 0.0, True

    @property
    def queued_seconds(self) -> float:
        return len(self._queued) / self._rate

    def write(self, samples: Samples) -> None:
        with self._lock:
            least = max(_LEAST_MARGIN_SECONDS * self._rate, _MARGIN_SHARE * len(samples))
            wanted = _MARGIN_PER_JITTER * max(self._jitters)
            self._margin = round(min(max(wanted, least), _WIDEST_MARGINS * least))
            if not self._is_playing:
                fade = np.arange(len(samples), dtype=np.float32) / (_FADE_SECONDS * self._rate)
                samples = np.pad(samples * fade.clip(max=1), (self._margin, 0))
                self._is_playing, self._margins, self._since_review, self._owed = True, [], 0, 0
            else:
                self._margins.append(len(self._queued))
                if not samples.any():  # Nobody hears a pause grow.
                    samples, self._owed = np.pad(samples, (self._owed, 0)), 0
            self._queued = np.append(self._queued, samples)

    def read(self, count: int) -> Samples:
        with self._lock:
            block, self._queued = self._queued[:count], self._queued[count:]
            if len(block) < count and self._is_playing:
                self.dropouts += 1
                self._jitters.append(self._margin)
                self._is_playing = self._is_joined = False
                block = block[:0]
            block = self._smoothed(np.pad(block, (0, count - len(block))))
            self._since_review += count
            if self._since_review >= _REVIEW_SECONDS * self._rate and self._margins:
                self._review()
            return block

    def _smoothed(self, block: Samples) -> Samples:
        """After a gap or a skip, start from where the wave was, so that it does not click."""
        if not self._is_joined:
            fade = np.linspace(1, 0, min(round(_FADE_SECONDS * self._rate), len(block)))
            block[: len(fade)] += (self._last_sample - block[0]) * fade
        self._last_sample, self._is_joined = float(block[-1]), True
        return block

    def _review(self) -> None:
        usual = sorted(self._margins)[len(self._margins) // 2]
        self._jitters.append(usual - min(self._margins))
        surplus = usual - max(self._margin, round(_MARGIN_PER_JITTER * self._jitters[-1]))
        if surplus > _TOLERANCE_SECONDS * self._rate:
            self._queued, self._is_joined = self._queued[surplus:], False
        self._owed = max(self._margin - usual, 0)
        self._margins, self._since_review = [], 0
