"""The languages on offer, and which of them is being spoken."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

ENGLISH = "en"

LANGUAGES: dict[str, str] = {
    ENGLISH: "English",
    "zh": "简体中文",
    "ja": "日本語",
    "ko": "한국어",
    "es": "Español",
    "pt": "Português",
    "fr": "Français",
    "ru": "Русский",
    "tr": "Türkçe",
}

_current: ContextVar[str] = ContextVar("language", default=ENGLISH)


def negotiate(wanted: str) -> str:
    """Choose a language for an Accept-Language header or a POSIX locale, English if none suits."""
    best, best_weight = ENGLISH, 0.0
    for entry in re.split("[,:]", wanted.lower()):
        tag, _, parameters = entry.partition(";")
        code = re.split("[-_.@]", tag.strip())[0]
        weight = _weight(parameters)
        if code in LANGUAGES and weight > best_weight:
            best, best_weight = code, weight
    return best


def current_language() -> str:
    return _current.get()


@contextmanager
def speaking(code: str) -> Iterator[None]:
    """Make `t` answer in this language. A new thread starts in English again."""
    token = _current.set(code if code in LANGUAGES else ENGLISH)
    try:
        yield
    finally:
        _current.reset(token)


def _weight(parameters: str) -> float:
    found = re.search(r"q\s*=\s*(\d+(?:\.\d+)?)", parameters)
    return float(found[1]) if found else 1.0
