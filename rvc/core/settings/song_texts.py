"""Keys and stretches, as people write them."""

from __future__ import annotations

import re
from dataclasses import dataclass

from rvc_i18n import message

NOTE_NAMES = ("C", "C#", "D", "Eb", "E", "F", "F#", "G", "Ab", "A", "Bb", "B")
MODES = ("major", "minor")

_SIGNS = {"#": 1, "♯": 1, "sharp": 1, "b": -1, "♭": -1, "flat": -1}
_KEY = re.compile(r"([a-g])[ -]*(#|♯|sharp|b|♭|flat)?[ -]*(major|maj|minor|min|m)?", re.IGNORECASE)
_TIME = r"(\d{1,5}(?::[0-5]?\d){0,2}(?:[.,]\d+)?)"
_STRETCH = re.compile(rf"{_TIME}\s*[-–]\s*{_TIME}(?:\s+([+-]\d{{1,2}}(?:\.\d+)?))?(?:\s+(.+))?")
_ORIGINAL = "original"
_WIDEST_SEMITONES = 36


def key_name(text: str) -> str:
    """Spell a key in our one way: Am and a minor become A minor."""
    if (word := text.strip()).lower() in ("auto", "chromatic"):
        return word.lower()
    if not (found := _KEY.fullmatch(word)):
        raise ValueError(message("write auto, chromatic, or a key such as A minor or F# major"))
    letter, sign, mode = found.groups("")
    note = NOTE_NAMES[(NOTE_NAMES.index(letter.upper()) + _SIGNS.get(sign.lower(), 0)) % 12]
    return f"{note} {MODES[mode == 'm' or mode.lower().startswith('min')]}"


@dataclass(frozen=True)
class Stretch:
    """A part of a recording, in seconds, that is sung otherwise than the rest."""

    start: float
    stop: float
    semitones: float | None = None  # from the rest. Without it, automatic pitch chooses.
    voice: str = ""
    is_original: bool = False

    @classmethod
    def of(cls, text: str) -> Stretch:
        found = _STRETCH.fullmatch(text.strip())
        if not found or not (found[3] or found[4]):
            raise ValueError(
                message(
                    "write a stretch as {examples}",
                    examples="0:30-0:45 demo-male, 0:30-0:45 +12, 0:30-0:45 original",
                )
            )
        start, stop = _seconds(found[1]), _seconds(found[2])
        semitones, voice = float(found[3]) if found[3] else None, found[4] or ""
        if stop <= start:
            raise ValueError(message("a stretch must end after it starts"))
        if abs(semitones or 0) > _WIDEST_SEMITONES:
            raise ValueError(message("it must be at most {limit}", limit=f"±{_WIDEST_SEMITONES}"))
        if semitones is None and voice.lower() == _ORIGINAL:
            return cls(start, stop, is_original=True)
        return cls(start, stop, semitones, voice)


def _seconds(clock: str) -> float:
    parts = reversed(clock.replace(",", ".").split(":"))
    return float(sum(float(part) * 60**place for place, part in enumerate(parts)))
