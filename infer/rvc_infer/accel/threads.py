"""How many threads a voice computes on."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch
from threadpoolctl import ThreadpoolController

_libraries = cache(ThreadpoolController)


@contextmanager
def sparing_a_core() -> Iterator[None]:
    """Threads wait for each other, so with one on every core any other program stalls them all."""
    threads = torch.get_num_threads()
    torch.set_num_threads(max(threads - 1, 1))
    try:
        yield
    finally:
        torch.set_num_threads(threads)


@contextmanager
def numpy_on_one_thread() -> Iterator[None]:
    """Small matrices gain nothing from more, and OpenBLAS's idle threads would spin on torch's."""
    with _libraries().select(internal_api="openblas").limit(limits=1):
        yield
