"""What `rvc live` remembers from one evening to the next, and what its keys do."""

import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from pydantic import Field

from rvc.core.errors import RvcError, explain
from rvc.core.events import Notice, Report
from rvc.core.records import Record

if TYPE_CHECKING:
    from rvc_infer.live.session import Session

MOST_FAVOURITES = 9
# A terminal tells only that a key repeats, and the first repeat can take two thirds of a second.
_HELD_SECONDS = 0.7


class LiveChoices(Record):
    voice: str = "demo"
    favourites: list[str] = Field(default_factory=list)
    devices: dict[str, tuple[str, str]] = Field(default_factory=dict)  # a role's name and host
    settings: dict[str, float] = Field(default_factory=dict)


class Keys:
    def __init__(
        self,
        session: "Session",
        favourites: Sequence[str],
        is_muted: bool,
        push_to_talk: bool,
        report: Report,
    ) -> None:
        self.is_silent = is_muted or push_to_talk
        self._session, self._report = session, report
        self._favourites = {str(key): name for key, name in enumerate(favourites, start=1)}
        self._is_muted, self._push_to_talk, self._talks_until = is_muted, push_to_talk, 0.0

    def press(self, key: str) -> None:
        if key == "m":
            self._is_muted = not self._is_muted
        elif key == "t":
            self._talks_until = time.monotonic() + _HELD_SECONDS
        elif key in self._favourites:
            try:
                self._session.change(self._favourites[key])
            except (RvcError, OSError) as error:
                self._report(Notice(explain(error)))

    def apply(self) -> None:
        """Call it after each block."""
        is_released = self._push_to_talk and time.monotonic() > self._talks_until
        if (is_silent := self._is_muted or is_released) != self.is_silent:
            self._session.change(mute=is_silent)
            self.is_silent = is_silent
