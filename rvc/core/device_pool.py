"""Sharing items out among one worker for each device."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from rvc.core.errors import Stopped
from rvc.core.events import Event, Report

Item = TypeVar("Item")


def share_out(
    items: Iterable[Item], workers: Sequence[Callable[[Item, Report], None]], report: Report
) -> None:
    """Each worker takes the next item when it is free, so a slow card holds up no other.

    Workers report one at a time. Stop, or the failure of one, ends them all.
    """
    waiting, lock = deque(items), threading.RLock()
    failures: list[BaseException] = []

    def tell(event: Event) -> None:
        with lock:
            if failures:  # A callback raises Stopped only once, but every worker has to hear it.
                raise Stopped
            report(event)

    def take_items(work: Callable[[Item, Report], None]) -> None:
        try:
            while True:
                with lock:
                    if failures or not waiting:
                        return
                    item = waiting.popleft()
                work(item, tell)
        except BaseException as error:
            failures.append(error)

    with ThreadPoolExecutor(max(len(workers), 1)) as pool:
        others = [pool.submit(take_items, work) for work in workers[1:]]
        for work in workers[:1]:  # on this thread, which is the one that hears Ctrl+C
            take_items(work)
        try:
            for other in others:
                other.result()
        except KeyboardInterrupt as error:
            failures.append(error)
    if failures:
        raise failures[0]
