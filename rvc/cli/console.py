"""What a command prints."""

import json
import os
import shutil
import sys
import time
import unicodedata
from collections.abc import Mapping
from typing import Any

from rvc.core.events import Event, Notice, Pace, Progress, clock, worded_detail
from rvc.i18n import Message, speaking, t
from rvc.i18n.terminal import terminal_language

_LINE_EVERY_SECONDS = 10


class Console:
    """Pass `report` to a stage, and call `result` once at the end."""

    def __init__(self, as_json: bool) -> None:
        self.as_json = as_json
        self._language = terminal_language()
        self._notices: list[str] = []
        self._pace = Pace()
        self._stage = ""
        self._printed_at = 0.0
        self._open_line = 0

    def t(self, text: str | Message, /, **values: object) -> str:
        """Translate for this terminal, from any thread. What goes into --json stays English."""
        with speaking(self._language):
            return t(text, **values)

    def report(self, event: Event) -> None:
        if isinstance(event, Progress):
            self._show(event)
        elif isinstance(event, Notice) and str(event) not in self._notices:
            self._notices.append(str(event))
            self.say(self.t("Note: {text}", text=event.message))

    def say(self, text: str) -> None:
        self._clear()
        print(text, file=sys.stderr, flush=True)

    def result(self, data: Mapping[str, Any], text: str) -> None:
        """Print `data` for a script that asked for --json, else `text`."""
        self._clear()
        if self.as_json:
            print(json.dumps({**data, "notices": self._notices}, default=os.fspath))
        elif text:
            print(text)

    def fail(self, cause: Message) -> None:
        self.say(self.t("Error: {cause}", cause=cause))
        self.result({"error": str(cause)}, "")

    def _show(self, progress: Progress) -> None:
        now = time.monotonic()
        left = self._pace.seconds_left(progress, now)
        with speaking(self._language):
            parts = [t(progress.stage), worded_detail(progress)]
        if progress.total:
            parts.append(f"{progress.done / progress.total:.0%}")
        if left:
            parts.append(f"({self.t('{time} left', time=clock(left))})")
        line = " ".join(filter(None, parts))
        if sys.stderr.isatty():
            line, width = _fitted(line, shutil.get_terminal_size().columns - 1)
            print(f"\r{line}{' ' * (self._open_line - width)}", end="", file=sys.stderr, flush=True)
            self._open_line = width
        elif progress.stage != self._stage or now - self._printed_at > _LINE_EVERY_SECONDS:
            self.say(line)
            self._stage, self._printed_at = progress.stage, now

    def _clear(self) -> None:
        if self._open_line:
            print(f"\r{'':{self._open_line}}\r", end="", file=sys.stderr, flush=True)
            self._open_line = 0


def _fitted(line: str, columns: int) -> tuple[str, int]:
    """Cut a line so that it does not wrap, and give its width. A CJK letter takes two columns."""
    width = 0
    for at, letter in enumerate(line):
        wider = width + (2 if unicodedata.east_asian_width(letter) in ("W", "F") else 1)
        if wider > columns:
            return line[:at], width
        width = wider
    return line, width
