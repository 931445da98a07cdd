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
    from babel import negotiate_locale

    entries = sorted(re.split("[,:]", wanted.lower()), key=_weight, reverse=True)
    tags = [
        re.split("[;.@]", each.strip())[0].replace("-", "_") for each in entries if _weight(each)
    ]
    return negotiate_locale(tags, LANGUAGES, aliases={}) or ENGLISH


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


def _weight(entry: str) -> float:
    found = re.search(r"q\s*=\s*(\d+(?:\.\d+)?)", entry)
    return float(found[1]) if found else 1.0
