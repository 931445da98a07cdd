"""The processes that convert live sound. One stays loaded, so that the next Start is quick."""

import json
import subprocess
import threading
import time
from collections import deque
from collections.abc import Collection
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import BinaryIO, Protocol, cast

from rvc.core.confinement import allowed_folders, as_environment
from rvc.core.processes import ProcessId, start_module
from rvc.core.workspace import Workspace
from rvc.jobs.live_protocol import END, SAVE_WITHIN_SECONDS, read_frame, write_frame
from rvc.jobs.placement import Placement
from rvc_i18n import current_language


class Listener(Protocol):
    is_ready: bool  # From then on it may have a recording to save.

    def deliver(self, content: str | bytes | None) -> None:
        """Called from the process's own thread. None says that the process has gone."""


class LiveProcess:
    """It serves one connection after another, and the next may open before the last is over."""

    def __init__(self, placement: Placement, environment: dict[str, str]) -> None:
        self.placement, self.environment = placement, environment
        app = ProcessId.of()
        self._process = start_module(
            "rvc.jobs.live_worker",
            [placement.device, str(app.pid), str(app.started)],
            environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self._identity = ProcessId.of(self._process.pid)
        self._input = cast(BinaryIO, self._process.stdin)
        self._listeners: deque[Listener | None] = deque()
        self._is_open = False
        # Pipes block, and only threads wait on them everywhere.
        self._writer = ThreadPoolExecutor(1)
        threading.Thread(target=self._read, daemon=True).start()

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def open(self, request: str, listener: Listener | None) -> None:
        self.close()
        self._listeners.append(listener)
        self._is_open = True
        self.send(json.dumps([current_language(), request]))

    def send(self, content: str | bytes) -> Future[None]:
        return self._writer.submit(self._write, content)

    def close(self) -> None:
        """End the connection, which saves its recording."""
        if self._is_open:
            self._is_open = False
            self.send(END)

    def end(self) -> None:
        """A recording is saved first. A process that is only loading has none."""
        if any(each and each.is_ready for each in list(self._listeners)):
            killing = threading.Timer(SAVE_WITHIN_SECONDS, self._identity.kill_tree)
            killing.daemon = True
            killing.start()
        else:
            self._identity.kill_tree()
        self._writer.submit(self._input.close)
        self._writer.shutdown(wait=False)

    def _write(self, content: str | bytes) -> None:
        with suppress(OSError):  # The reader tells of a process that has gone.
            write_frame(self._input, content)

    def _read(self) -> None:
        with cast(BinaryIO, self._process.stdout) as pipe:
            while (content := read_frame(pipe)) is not None:
                if content == END:
                    self._listeners.popleft()
                elif listener := self._listeners[0]:
                    listener.deliver(content)
        self._process.wait()
        for listener in filter(None, list(self._listeners)):
            listener.deliver(None)


class LivePool:
    """It keeps at most one process without a connection, and starts none unasked."""

    def __init__(self, workspace: Workspace, idle_seconds: float) -> None:
        self._workspace, self._idle_seconds = workspace, idle_seconds
        self._lock = threading.RLock()
        self._idle: LiveProcess | None = None
        self._idle_since = 0.0
        self._taken_queues: Collection[str] = ()

    def open(self, placement: Placement, request: str, listener: Listener | None) -> LiveProcess:
        environment = placement.environment(self._workspace) | as_environment(allowed_folders())
        with self._lock:
            process, wanted = self._idle, (placement, environment)
            if process and process.is_alive and (process.placement, process.environment) == wanted:
                self._idle = None
            else:
                self.retire()
                process = LiveProcess(*wanted)
            process.open(request, listener)
            return process

    def prepare(self, placement: Placement, request: str) -> None:
        """Load a voice ahead of its Start, unless a job needs the card's memory."""
        with self._lock:
            if placement.queues.isdisjoint(self._taken_queues):
                self.keep(self.open(placement, request, None))

    def keep(self, process: LiveProcess) -> None:
        with self._lock:
            self.retire()
            self._idle, self._idle_since = process, time.monotonic()

    def tidy(self, taken_queues: Collection[str]) -> None:
        """The idle process leaves after a while, or when a job takes its card."""
        with self._lock:
            self._taken_queues = taken_queues
            is_old = time.monotonic() - self._idle_since > self._idle_seconds
            if self._idle and (is_old or not self._idle.placement.queues.isdisjoint(taken_queues)):
                self.retire()

    def retire(self) -> None:
        with self._lock:
            if self._idle:
                self._idle.end()
            self._idle = None
