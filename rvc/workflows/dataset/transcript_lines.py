"""One `path|speaker|language|text` line, as it is typed or as a spreadsheet saves it."""

import csv
import os
import re
from collections.abc import Container
from pathlib import Path, PureWindowsPath

_SEPARATORS = "|\t;,"
_LANGUAGE = re.compile(r"[A-Za-z_-]{0,12}")
_ONE_CELL = re.compile(r'"((?:[^"]|"")*)"[\t;,]*')


def fields_of(line: str) -> list[str]:
    """Split a line, without the empty columns that follow its text."""
    # A spreadsheet that was not told of the separator holds the whole line in one cell.
    cell = _ONE_CELL.fullmatch(line)
    line = cell[1].replace('""', '"') if cell else line
    separator = next((each for each in _SEPARATORS if line.count(each) >= 3), "|")
    # Quotes around a typed text are the speaker's. Doubled inside it, they are a program's.
    is_typed = cell or (separator == "|" and '""' not in line and not line.startswith('"'))
    rows = csv.reader(
        [line[: csv.field_size_limit()]],
        delimiter=separator,
        quoting=csv.QUOTE_NONE if is_typed else csv.QUOTE_MINIMAL,
    )
    fields = [field.strip() for field in next(rows)]
    while len(fields) > 4 and not fields[-1]:
        fields.pop()
    return fields


def is_well_formed(fields: list[str]) -> bool:
    return len(fields) == 4 and bool(_LANGUAGE.fullmatch(fields[2]))


def is_heading(fields: list[str]) -> bool:
    return not any(fields) or (len(fields) >= 4 and "text" in map(str.lower, fields[3:]))


def clip_named(path: str, folder: Path, known: Container[str]) -> str | None:
    """If the folder has moved since the list was written, a clip is known by its path's end."""
    if Path(path).is_relative_to(folder.absolute()):
        names = [Path(path).relative_to(folder.absolute()).as_posix()]
    else:
        parts = PureWindowsPath(path).parts  # which takes either slash
        names = ["/".join(parts[start:]) for start in range(len(parts))]
    names += [name.replace("\N{NO-BREAK SPACE}", " ") for name in names]
    return next((name for name in names if name in known or is_clip(name, folder)), None)


def is_clip(name: str, folder: Path) -> bool:
    """A name from a file must not lead out of its folder."""
    path = Path(name)
    return not path.anchor and ".." not in path.parts and os.path.isfile(folder / path)  # noqa: PTH113


def one_field(text: str) -> str:
    return " ".join(re.sub(r"[|\x00-\x1f]", " ", text).split())
