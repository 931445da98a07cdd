"""Running many small pieces of work on threads, while the caller's thread reports."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


@contextmanager
def in_parallel(
    work: Callable[[Item], Outcome], items: Sequence[Item], threads: int
) -> Iterator[Iterator[tuple[Item, Outcome]]]:
    """Give each item with its outcome as it finishes. Leaving the block drops what is waiting."""
    pool = ThreadPoolExecutor(threads)
    try:
        futures = {pool.submit(work, item): item for item in items}
        yield ((futures[future], future.result()) for future in as_completed(futures))
    finally:
        pool.shutdown(cancel_futures=True)
