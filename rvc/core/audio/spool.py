"""Audio of any length in constant memory."""

from __future__ import annotations

import tempfile
import threading
import weakref
from collections.abc import Iterable, Iterator
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from rvc.core.errors import NoRoomError, is_disk_full

Samples = NDArray[np.float32]

BLOCK_SAMPLES = 1 << 18
_IN_MEMORY_BYTES = 8 << 20


class Spool:
    """Float32 samples that move to a temporary file as they grow.

    Arrays are (samples,) for one channel and (samples, channels) for more.
    """

    def __init__(self, rate: int, channels: int = 1) -> None:
        self.rate = rate
        self.channels = channels
        self.peak = 0.0
        self._length = 0
        self._lock = threading.Lock()
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    @classmethod
    def of(cls, blocks: Iterable[NDArray[np.floating]], rate: int, channels: int = 1) -> Spool:
        spool = cls(rate, channels)
        for block in blocks:
            spool.append(block)
        return spool

    def __len__(self) -> int:
        return self._length

    @property
    def seconds(self) -> float:
        return self._length / self.rate

    def append(self, block: NDArray[np.floating]) -> None:
        if not len(block):
            return
        with self._lock:
            self.channels = block.shape[1] if block.ndim == 2 else 1
            self._file.seek(0, 2)
            try:
                self._file.write(np.ascontiguousarray(block, dtype=np.float32).data)
                self._file.flush()
            except OSError as error:
                with suppress(OSError):
                    self._file.close()
                raise _no_room() if is_disk_full(error) else error from None
            self._length += len(block)
            self.peak = max(self.peak, float(block.max()), -float(block.min()))

    def read(self, start: int = 0, stop: int | None = None) -> Samples:
        """Return the part of [start, stop) that exists."""
        start = min(max(start, 0), self._length)
        stop = self._length if stop is None else min(max(stop, start), self._length)
        block = np.empty((stop - start, self.channels), dtype=np.float32)
        with self._lock:
            self._file.seek(start * self.channels * block.itemsize)
            self._file.readinto(block.reshape(-1).view(np.uint8).data)
        return block[:, 0] if self.channels == 1 else block

    def read_reflected(self, start: int, stop: int) -> Samples:
        """Return [start, stop), continuing past either end as in a mirror."""
        period = max(2 * (self._length - 1), 1)
        positions = np.arange(start, stop) % period
        positions = np.minimum(positions, period - positions)
        first = int(positions.min())
        return self.read(first, int(positions.max()) + 1)[positions - first]

    def blocks(self, size: int = BLOCK_SAMPLES) -> Iterator[Samples]:
        for start in range(0, self._length, size):
            yield self.read(start, start + size)


def _no_room() -> NoRoomError:
    return NoRoomError(
        "The disk is full where audio waits, in the temporary folder {folder}. Free some space "
        "there and run this again.",
        folder=tempfile.gettempdir(),
    )
