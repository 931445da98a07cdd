"""A request from the system to end, as at a shutdown, waits until training has saved."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from rvc.core.errors import Stopped
from rvc.core.events import Event, Progress, Report

# SIGHUP is a closed terminal, and SIGBREAK Windows' Ctrl+Break.
SIGNALS = [getattr(signal, n) for n in ("SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, n)]

_received: list[int] = []


def is_requested() -> bool:
    return bool(_received)


@contextmanager
def deferred(then_end: bool = True) -> Iterator[None]:
    """Hold back each signal that would end the process at once, and obey it after the block.

    A program's own handlers stay, and only the main thread can set one.
    """
    is_main = threading.current_thread() is threading.main_thread()
    held = [number for number in SIGNALS if is_main and signal.getsignal(number) == signal.SIG_DFL]
    for number in held:
        signal.signal(number, lambda number, _: _received.append(number))
    try:
        yield
    finally:
        for number in held:
            signal.signal(number, signal.SIG_DFL)
        if held and _received:
            number = _received[0]
            _received.clear()
            if then_end:
                signal.raise_signal(number)


def stopping_on_request(report: Report) -> Report:
    def relay(event: Event) -> None:
        # Before reporting, since the terminal may be gone.
        if is_requested() and isinstance(event, Progress):
            raise Stopped
        report(event)

    return relay
