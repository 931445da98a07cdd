"""Which clips are trained on, in which order, and which are held out."""

import hashlib
import signal
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset

from rvc.core.errors import RvcError
from rvc_train.experiment.clips import Clip
from rvc_train.loop import termination

_BUCKET_FRAMES = 100
_HELD_OUT_SHARE = 0.02
_MOST_HELD_OUT = 8
_FEWEST_TO_SPARE_ONE = 3
_WORTH_HEARING_FRAMES = 200


def choose_held_out(clips: Sequence[Clip], earlier: Sequence[str]) -> list[Clip]:
    """Keep an earlier choice, so that the distances of all saves can be compared."""
    if kept := [clip for name in earlier for clip in clips if clip.name == name]:
        return kept if len(kept) < len(clips) else []
    if len(clips) < _FEWEST_TO_SPARE_ONE:
        return []

    def order(clip: Clip) -> tuple[bool, bytes]:
        shuffled = hashlib.sha256(ascii(clip.name).encode()).digest()
        return clip.frames < _WORTH_HEARING_FRAMES, shuffled

    count = min(max(round(len(clips) * _HELD_OUT_SHARE), 1), _MOST_HELD_OUT)
    return sorted(clips, key=order)[:count]


def epoch_batches(clips: Sequence[Clip], size: int, seed: int, epoch: int) -> list[list[Clip]]:
    """Batch clips of like length, so that little is padding. A bucket repeats to fill its last."""
    random = np.random.default_rng([seed, epoch])
    buckets: dict[int, list[Clip]] = {}
    for clip in clips:
        buckets.setdefault((clip.frames - 1) // _BUCKET_FRAMES, []).append(clip)
    batches = []
    for _, bucket in sorted(buckets.items()):
        order = np.resize(random.permutation(len(bucket)), (-(-len(bucket) // size), size))
        batches += [[bucket[place] for place in row] for row in order]
    return [batches[place] for place in random.permutation(len(batches))]


def read_batches(
    batches: Iterable[list[Clip]], read: Callable[[Clip], Any], workers: int
) -> Iterator[list[tuple[Clip, Any]]]:
    """Yield each batch's clips with their examples, in order however many workers read ahead."""
    loader = DataLoader(
        _Reader(read),
        batch_sampler=batches,
        num_workers=workers,
        collate_fn=list,
        worker_init_fn=_leave_signals_to_the_loop,
        multiprocessing_context="fork" if workers else None,
        generator=torch.Generator(),  # Or it would draw from the caller's.
    )
    for batch in loader:
        yield [(clip, read(clip) if example is None else example) for clip, example in batch]


class _Reader(Dataset[tuple[Clip, Any]]):
    def __init__(self, read: Callable[[Clip], Any]) -> None:
        self._read = read

    def __getitem__(self, clip: Clip) -> tuple[Clip, Any]:
        with suppress(RvcError):  # It would lose its text on the way, so the loop tries again.
            return clip, self._read(clip)
        return clip, None


def _leave_signals_to_the_loop(_: int) -> None:
    """A worker that died of one would take the loop along before it had saved."""
    for number in (signal.SIGINT, *termination.SIGNALS):
        signal.signal(number, signal.SIG_IGN)
