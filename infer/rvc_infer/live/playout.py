"""The buffer between blocks that arrive unevenly and a device that plays evenly.

rvc/ui/tabs/live/worklet.js follows the same rules in the browser.
"""

import threading

import numpy as np

from rvc.core.audio.spool import Samples

# Longer blocks vary more in the time that they take. The margin is a block within these limits, or
# a share of a long one.
MARGIN_SECONDS = (0.04, 0.06)
MARGIN_SHARE = 0.25
WIDEST_MARGINS = 5
_REVIEW_SECONDS = 2
_FADE_SECONDS = 0.004


class Playout:
    """Waits a margin before it plays, and skips any surplus that lasts, so that delay recovers."""

    def __init__(self, rate: int) -> None:
        self.dropouts = 0
        self._rate = rate
        self._lock = threading.Lock()
        self._queued = np.zeros(0, np.float32)
        self._margin = self._usual_margin = round(MARGIN_SECONDS[0] * rate)
        self._is_playing = False
        self._since_review, self._least_queued = 0, np.inf
        self._last_sample, self._is_joined = 0.0, True

    @property
    def queued_seconds(self) -> float:
        return len(self._queued) / self._rate

    def write(self, samples: Samples) -> None:
        with self._lock:
            least, most = (seconds * self._rate for seconds in MARGIN_SECONDS)
            self._usual_margin = round(
                max(least, min(len(samples), most), MARGIN_SHARE * len(samples))
            )
            if not self._is_playing:
                self._margin = max(self._margin, self._usual_margin)
                fade = np.arange(len(samples), dtype=np.float32) / (_FADE_SECONDS * self._rate)
                samples = np.pad(samples * fade.clip(max=1), (self._margin, 0))
                self._is_playing, self._since_review, self._least_queued = True, 0, np.inf
            self._queued = np.append(self._queued, samples)

    def read(self, count: int) -> Samples:
        with self._lock:
            block, self._queued = self._queued[:count], self._queued[count:]
            if len(block) < count and self._is_playing:
                self.dropouts += 1
                wider = self._margin + self._usual_margin // 2
                self._margin = min(wider, WIDEST_MARGINS * self._usual_margin)
                self._is_playing = self._is_joined = False
                block = block[:0]
            block = self._smoothed(np.pad(block, (0, count - len(block))))
            self._review(count)
            return block

    def _smoothed(self, block: Samples) -> Samples:
        """After a gap or a skip, start from where the wave was, so that it does not click."""
        if not self._is_joined:
            fade = np.linspace(1, 0, min(round(_FADE_SECONDS * self._rate), len(block)))
            block[: len(fade)] += (self._last_sample - block[0]) * fade
        self._last_sample, self._is_joined = float(block[-1]), True
        return block

    def _review(self, count: int) -> None:
        self._since_review += count
        self._least_queued = min(self._least_queued, len(self._queued))
        if self._since_review < _REVIEW_SECONDS * self._rate:
            return
        self._margin = max(self._margin // 2, self._usual_margin)
        if self._least_queued > self._margin + self._usual_margin // 4:
            self._queued = self._queued[int(self._least_queued) - self._margin :]
            self._is_joined = False
        self._since_review, self._least_queued = 0, np.inf
