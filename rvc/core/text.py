"""Text files, as people save them."""

from collections.abc import Iterable
from pathlib import Path

from rvc.core.errors import SettingsError
from rvc.core.events import Report, notice, silent
from rvc.core.files import atomic_write

_MAX_TEXT_BYTES = 100 << 20
_DOS_END_OF_FILE = b"\x1a"


def encoding_of(data: bytes, among: Iterable[str] | None = None) -> str | None:
    """Return None for what is not text."""
    import chardet

    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=among)
    return found["encoding"]


def read_text(path: Path, report: Report = silent) -> str:
    """Read a text file that a person saved, in whatever encoding."""
    is_small = path.stat().st_size < _MAX_TEXT_BYTES
    data = path.read_bytes().rstrip(_DOS_END_OF_FILE) if is_small else b""
    if not is_small or (encoding := encoding_of(data)) is None:
        raise SettingsError("{name} is not a text file. Save it as plain text.", name=path.name)
    if not encoding.lower().startswith(("utf", "ascii")):
        report(
            notice(
                "{name} was read as {encoding}. If its letters look wrong, save it as UTF-8.",
                name=path.name,
                encoding=encoding,
            )
        )
    return data.decode(encoding, "replace")


def write_text(target: Path, text: str) -> None:
    with atomic_write(target) as file:
        file.write(text.encode("utf-8", "surrogateescape"))


def printable(text: str) -> str:
    """Replace what a file name in a foreign encoding leaves unfit for JSON, HTML or a zip."""
    return text.encode(errors="replace").decode()
