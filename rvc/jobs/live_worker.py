"""The process that converts one live connection. It ends when its standard input does."""

import json
import os
import signal
import struct
import sys
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np

from rvc.core.audio.encode import CONVERTED_TAG, write_audio
from rvc.core.audio.spool import Spool
from rvc.core.errors import RvcError, explain
from rvc.core.events import Event, Notice, Outcome, Progress
from rvc.core.paths import free_path
from rvc.core.processes import ProcessId, collect_garbage_rarely, end_with
from rvc.core.workspace import Workspace
from rvc.jobs.live_protocol import (
    Change,
    Record,
    Start,
    check_listed,
    parse_request,
    read_frame,
    write_frame,
)
from rvc_i18n import Message, speaking, t

if TYPE_CHECKING:
    from rvc_infer.live.session import Converted

_METERS_EVERY_SECONDS = 0.1
_SAVE_WITHIN_SECONDS = 20


class LiveWorker:
    def __init__(self, incoming: BinaryIO, outgoing: BinaryIO) -> None:
        self._incoming, self._outgoing = incoming, outgoing
        self._workspace = Workspace.locate()
        self._sending = threading.Lock()
        self._is_over = threading.Event()
        self._metered_at = 0.0
        self._saver = ThreadPoolExecutor(1)

    def run(self, device: str) -> None:
        start = parse_request(str(read_frame(self._incoming)))
        assert isinstance(start, Start)
        self._report(Progress("Loading the voice"))
        from rvc_infer.live.session import Session
        from rvc_infer.runtime import Runtime

        self._rate, runtime = start.sample_rate, Runtime.of(self._workspace, device)
        self._session: Session = Session(
            start.voice, start.settings, (self._rate, self._rate), runtime, self._report
        )
        signal.signal(signal.SIGTERM, lambda *_: self._is_over.set())
        threading.Thread(target=self._listen, daemon=True).start()
        self.send(type="ready", **self._timing())
        try:
            self._session.run(self._play, self._is_over.is_set)
        finally:  # A closed tab does not cost the recording.
            self._record(False)
            self._saver.shutdown()

    def send(self, **message: Any) -> None:
        self._write(json.dumps(message))

    def _write(self, content: str | bytes) -> None:
        with self._sending:
            try:
                write_frame(self._outgoing, content)
            except OSError:
                self._is_over.set()

    def _listen(self) -> None:
        while (content := read_frame(self._incoming)) is not None:
            if isinstance(content, bytes):
                self._session.feed(np.frombuffer(content, "<f4"))
                continue
            try:
                request = parse_request(content)
                if isinstance(request, Change):
                    self._change(request)
                elif isinstance(request, Record):
                    self._record(request.on)
            except (RvcError, OSError) as error:
                self._report(Notice(explain(error)))
        self._is_over.set()

    def _change(self, request: Change) -> None:
        try:
            if request.voice is not None:
                check_listed(request.voice, self._workspace)
            self._session.change(request.voice, **request.settings)
        except (RvcError, OSError) as error:
            self._report(Notice(explain(error)))
            self._report(Outcome({"playing": self._session.voice}))

    def _play(self, block: "Converted") -> None:
        self._write(struct.pack("<d", block.heard_at) + block.samples.astype("<f4").tobytes())
        if time.monotonic() - self._metered_at >= _METERS_EVERY_SECONDS:
            self._metered_at = time.monotonic()
            self.send(
                type="meters",
                input_db=block.input_db,
                output_db=block.output_db,
                load=round(block.load, 2),
                dropped_blocks=self._session.dropped_blocks,
                **self._timing(),
            )

    def _timing(self) -> dict[str, int]:
        session = self._session
        return {
            "block_ms": round(1000 * session.block_seconds),
            "look_ahead_ms": round(1000 * session.delay_seconds),
        }

    def _record(self, on: bool) -> None:
        recorded = self._session.recording
        self._session.recording = Spool(self._rate) if on else None
        if recorded:  # Not here, where it would hold up the microphone.
            self._saver.submit(self._save, recorded)

    def _save(self, recorded: Spool) -> None:
        try:
            name = time.strftime("%Y-%m-%d %H.%M.%S.wav")
            path = free_path(self._workspace.output / "live" / name)
            write_audio(path, recorded, comment=CONVERTED_TAG)
            self.send(type="recorded", path=str(path))
        except (RvcError, OSError) as error:
            self._report(Notice(explain(error)))

    def _report(self, event: Event) -> None:
        if isinstance(event, Progress):
            self.send(type="progress", text=_worded(event.stage))
        elif isinstance(event, Notice):
            self.send(type="notice", text=_worded(event.message))
        else:
            self.send(type="refused", **event.data)


def _worded(text: str | Message) -> str:
    """In the language of whoever connected."""
    with speaking(os.environ.get("RVC_LANGUAGE", "")):
        return t(text)


def main() -> None:
    collect_garbage_rarely()
    device, pid, started = sys.argv[1:]
    end_with(ProcessId(int(pid), float(started)), _SAVE_WITHIN_SECONDS)
    # Whatever a library prints must not land between the frames.
    worker = LiveWorker(os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb"))
    os.dup2(2, 1)
    # On Windows, loading a library can hang for as long as a thread waits on standard input.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    try:
        worker.run(device)
    except Exception as error:
        worker.send(type="error", text=_worded(explain(error)))
        if not isinstance(error, RvcError):
            traceback.print_exc()
    os._exit(0)  # without waiting for a voice that is still loading


if __name__ == "__main__":
    main()
