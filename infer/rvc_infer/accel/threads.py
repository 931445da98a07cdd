"""How many threads a voice computes on."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar

import torch
from threadpoolctl import ThreadpoolController

T = TypeVar("T")

_libraries = cache(ThreadpoolController)
_kernel_threads: ContextVar[int] = ContextVar("kernel threads", default=0)


def kernel_threads() -> int:
    return _kernel_threads.get() or torch.get_num_threads()


def cut(length: int, count: int, multiple: int = 1) -> list[range]:
    """At most `count` even pieces. All but the last are a multiple of `multiple` long."""
    size = -(-length // (count * multiple)) * multiple
    return [range(length)[at : at + size] for at in range(0, length, size)]


def side_by_side(compute: Callable[..., T], work: Sequence[Sequence[Any]]) -> list[T]:
    """Call a kernel with each list of arguments. Whichever thread is free takes the next."""
    results: list[Any] = [None] * len(work)
    waiting = iter(range(len(work)))

    def take() -> None:
        for number in waiting:
            results[number] = compute(*work[number])

    others = min(threads := kernel_threads(), len(work)) - 1
    helpers = [_pool(threads - 1).submit(take) for _ in range(others)]
    try:
        take()
    finally:
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    return results


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, "rvc-kernel")


@contextmanager
def sparing_a_core(but_for_kernels: bool = False) -> Iterator[None]:
    """torch's threads wait for each other, so with one on every core any other program stalls all.

    Our kernels' threads do not, and may keep that core.
    """
    threads = torch.get_num_threads()
    token = _kernel_threads.set(threads * but_for_kernels)
    torch.set_num_threads(max(threads - 1, 1))
    try:
        yield
    finally:
        torch.set_num_threads(threads)
        _kernel_threads.reset(token)


@contextmanager
def numpy_on_one_thread() -> Iterator[None]:
    """Small matrices gain nothing from more, and OpenBLAS's idle threads would spin on torch's."""
    with _libraries().select(internal_api="openblas").limit(limits=1):
        yield
