"""What a stage tells its caller while it runs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from rvc_i18n import Message, message, t


@dataclass(frozen=True)
class Progress:
    """`stage` is a short literal label such as "Converting". A `total` of 0 means unknown."""

    stage: str
    done: float = 0
    total: float = 0
    detail: str = ""
    unit: str = ""  # a literal label for a `detail` that counts, such as "Epoch"


@dataclass(frozen=True)
class Notice:
    """Something that the user should know, although the work goes on."""

    message: Message

    def __str__(self) -> str:
        return str(self.message)


@dataclass(frozen=True)
class Outcome:
    """A piece of the result that is known before the end, such as one file of a batch."""

    data: dict[str, Any]  # JSON


Event = Progress | Notice | Outcome

# A callback may raise Stopped, so a stage reports only where it is safe to stop.
Report = Callable[[Event], None]


def notice(template: str, /, **values: object) -> Notice:
    return Notice(message(template, **values))


def worded_detail(progress: Progress) -> str:
    return f"{t(progress.unit)} {progress.detail}" if progress.unit else progress.detail


def silent(event: Event) -> None:
    """Report to nobody."""


class TimeLeft:
    """Estimates a stage's time left from its progress so far."""

    def __init__(self) -> None:
        self._first: tuple[Progress, float] | None = None

    def seconds_left(self, progress: Progress, now: float) -> float | None:
        first, since = self._first or (None, now)
        same = first and (first.stage, first.total) == (progress.stage, progress.total)
        if first is None or not same or progress.done < first.done:
            self._first = progress, now
            return None
        if progress.done == first.done or not progress.total:
            return None
        return (now - since) * (progress.total - progress.done) / (progress.done - first.done)


def clock(seconds: float) -> str:
    """Spell a duration as 0:07, 12:30 or 1:02:03, which needs no translation."""
    minutes, rest = divmod(round(seconds), 60)
    hours = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else minutes
    return f"{hours}:{rest:02}"
