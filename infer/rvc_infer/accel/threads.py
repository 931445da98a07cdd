"""How many threads a live voice computes on."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


@contextmanager
def sparing_a_core() -> Iterator[None]:
    """Threads wait for each other, so with one on every core any other program stalls them all."""
    threads = torch.get_num_threads()
    torch.set_num_threads(max(threads - 1, 1))
    try:
        yield
    finally:
        torch.set_num_threads(threads)
