"""What a stream remembers of its past."""

import torch
from torch import Tensor

_SPARE_SHARE = 0.25


class History:
    """The newest rows of a (..., rows, width) signal. Adding some seldom copies the others."""

    def __init__(self, length: int) -> None:
        self._length = length
        self._store = torch.zeros(0, 0)
        self._start = self._stop = 0

    def add(self, rows: Tensor, provisional: int = 0) -> Tensor:
        """Give the past and these rows, valid until the next call. The provisional are not kept."""
        count = rows.shape[-2]
        if self._stop + count > self._store.shape[-2]:
            self._make_room(rows)
        self._store[..., self._stop : self._stop + count, :] = rows
        known = self._store[..., self._start : self._stop + count, :]
        self._stop += count - provisional
        self._start = max(self._start, self._stop - self._length)
        return known

    def forget(self, count: int, sparing: int) -> None:
        """Cut out the `count` rows before the newest `sparing`, so that older ones last longer."""
        cut = self._stop - sparing - count
        if cut >= self._start:
            newest = self._store[..., cut + count : self._stop, :].clone()
            self._store[..., cut : cut + sparing, :] = newest
            self._stop -= count

    def _make_room(self, rows: Tensor) -> None:
        past, kept = self._store[..., self._start : self._stop, :], self._stop - self._start
        size = round((1 + _SPARE_SHARE) * self._length) + rows.shape[-2]
        self._store = rows.new_empty(*rows.shape[:-2], size, rows.shape[-1])
        if kept:
            self._store[..., :kept, :] = past
        self._start, self._stop = 0, kept
