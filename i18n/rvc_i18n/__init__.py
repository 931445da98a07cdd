"""Text that users read. The English sentence is the translation key.

Write keys as literals, with `{name}` placeholders and never as f-strings, so that they can be
collected and so that a user's own text is only ever a value.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from rvc_i18n.catalogues import catalogue
from rvc_i18n.languages import ENGLISH, LANGUAGES, current_language, negotiate, speaking

__all__ = [
    "LANGUAGES",
    "Message",
    "current_language",
    "duration",
    "mark",
    "message",
    "negotiate",
    "speaking",
    "t",
]

_DURATION = "{seconds} s"


@dataclass(frozen=True)
class Message:
    """A sentence kept apart from its values, so that the door that shows it can translate it."""

    template: str
    values: Mapping[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        with speaking(ENGLISH):
            return t(self)

    def to_json(self) -> dict[str, Any]:
        return {
            "template": self.template,
            "values": {name: _plain(value) for name, value in self.values.items()},
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Message:
        values = {
            name: cls.from_json(value) if isinstance(value, dict) else value
            for name, value in data["values"].items()
        }
        return cls(data["template"], values)


def message(template: str, /, **values: object) -> Message:
    return Message(template, values)


def mark(text: str, /) -> str:
    """Have a literal collected, but leave it English: for a table whose entries go to `t` later."""
    return text


def t(text: str | Message, /, **values: object) -> str:
    """Return text as the user reads it. Everything that the app shows passes through here."""
    shown = text if isinstance(text, Message) else Message(text, values)
    if shown.template == _DURATION:
        from babel.dates import format_timedelta

        return format_timedelta(shown.values["seconds"], threshold=1.5, locale=current_language())
    template = catalogue(current_language()).get(shown.template, shown.template)
    if not shown.values:
        return template
    return template.format_map(
        {
            name: t(value) if isinstance(value, Message) else value
            for name, value in shown.values.items()
        }
    )


def duration(seconds: float) -> Message:
    """A length of time, which is worded roughly when it is shown: 3 minutes."""
    return Message(_DURATION, {"seconds": max(round(seconds), 1)})


def _plain(value: object) -> object:
    if isinstance(value, Message):
        return value.to_json()
    if hasattr(value, "item"):  # a numpy or torch scalar
        return value.item()
    return value if isinstance(value, int | float) else str(value)
