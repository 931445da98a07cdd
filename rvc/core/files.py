"""Writing files whole or not at all, and reading text as people save it."""

import errno
import hashlib
import os
import secrets
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from natsort import natsort_keygen, ns
from pathvalidate import sanitize_filename

from rvc.core.confinement import allowed
from rvc.core.errors import SettingsError
from rvc.core.events import Report, notice, silent

StrPath = str | os.PathLike[str]

T = TypeVar("T")

_WINDOWS_RETRIES = 40
PARTIAL_PREFIX = ".partial-"
MAX_NAME_BYTES = 150
_MAX_TEXT_BYTES = 100 << 20
_LARGE_BYTES = 10 << 20
_DOS_END_OF_FILE = b"\x1a"
_natural = natsort_keygen(alg=ns.PATH | ns.IGNORECASE)


@contextmanager
def atomic_path(target: Path) -> Iterator[Path]:
    """Yield a hidden path beside `target`, which replaces it only if the block succeeds."""
    target.parent.mkdir(parents=True, exist_ok=True)
    _sweep_abandoned(target.parent)
    partial = target.with_name(
        f"{PARTIAL_PREFIX}{os.getpid()}-{secrets.token_hex(4)}{target.suffix}"
    )
    try:
        partial.touch()
        yield partial
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        retrying(lambda: partial.replace(target))
    except OSError as error:
        if error.filename == str(partial):
            error.filename, error.filename2 = str(target), None
        raise
    finally:
        if partial.exists():
            partial.unlink()


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """Yield a hidden folder that goes afterwards, or with the next one if we are killed."""
    parent.mkdir(parents=True, exist_ok=True)
    _sweep_abandoned(parent)
    with tempfile.TemporaryDirectory("", f"{PARTIAL_PREFIX}{os.getpid()}-", parent) as folder:
        yield Path(folder)


def retrying(action: Callable[[], T]) -> T:
    """Windows denies a file for the moment that another process reads, replaces or scans it."""
    for _ in range(_WINDOWS_RETRIES * (sys.platform == "win32")):
        with suppress(PermissionError):
            return action()
        time.sleep(0.05)
    return action()


@contextmanager
def atomic_write(target: Path) -> Iterator[BinaryIO]:
    with atomic_path(target) as partial, partial.open("wb") as file:
        yield file


def copy_file(source: Path, target: Path) -> None:
    with atomic_path(target) as partial:
        shutil.copyfile(source, partial)


def write_text(target: Path, text: str) -> None:
    with atomic_write(target) as file:
        file.write(text.encode("utf-8", "surrogateescape"))


def check_writable(target: Path) -> None:
    """Fail now, and not after the work, if the result could not be saved."""
    try:
        if target.is_dir():
            raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
        target.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=target.parent).close()
    except OSError as error:
        error.filename = str(target)
        raise


def stamp(path: Path) -> tuple[object, ...]:
    """Changes whenever a file, or any file in a folder, is written or replaced."""
    if path.is_dir():
        return tuple(stamp(each) for each in sorted(path.iterdir()) if each.is_file())
    facts = path.stat()
    return path, facts.st_ino, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns


def digest(path: Path) -> str:
    """Identify a file, or the files in a folder, by their content."""
    if path.is_dir():
        files = (each for each in sorted(path.glob("[!.]*")) if each.is_file())
        return hashlib.sha256("".join(map(digest, files)).encode()).hexdigest()[:32]
    # A clock's tick may hide a second write, which a large file takes too long for.
    is_large = path.stat().st_size > _LARGE_BYTES
    return _digest(path, stamp(path)) if is_large else _digest.__wrapped__(path, ())


@lru_cache(256)
def _digest(path: Path, _stamp: tuple[object, ...]) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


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


def checked_name(name: str) -> str:
    """Return a voice's or experiment's name if it can be a file name on every system."""
    name = name.strip()
    if not name:
        raise SettingsError("Give it a name first.")
    if safe_name(name) != name:
        raise SettingsError(
            '"{name}" cannot be a file name on every system. Try "{suggestion}".',
            name=name,
            suggestion=safe_name(name),
        )
    return name


def safe_name(text: str) -> str:
    """A name that every system takes, and that none hides."""
    # Under a locale that is not UTF-8, a name arrives as escaped bytes, and has to stay so.
    letters = text.encode("utf-8", "surrogateescape").decode(errors="replace")
    name = sanitize_filename(letters.strip(" ."), "_", max_len=MAX_NAME_BYTES, fs_encoding="utf-8")
    return text if name and name == letters else name.strip(" .") or "_"


def natural_key(path: StrPath) -> Any:
    """Sorts names as people count, whatever their case: take 2 comes before take 10."""
    return _natural(os.fspath(path)), os.fspath(path)


def expand_home(path: StrPath) -> Path:
    """Expand a leading ~. Path.expanduser raises for a name such as ~draft.wav."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def typed_path(text: str, relative_to: Path = Path()) -> Path:
    """Read a path as people paste it: with the quotes of "Copy as path", or a leading ~."""
    bare = text.strip(" \r\n\t\"'\u202a\u202c").replace("\0", "")
    return allowed((relative_to / expand_home(bare)).absolute())


def numbered_names(name: str) -> Iterator[str]:
    """Yield `name`, `name (2)`, `name (3)`…"""
    yield name
    yield from (f"{name} ({number})" for number in count(2))


def free_path(wanted: Path) -> Path:
    """Return `wanted`, or else the first free one of `name (2).ext`, `name (3).ext`…"""
    paths = (wanted.with_name(stem + wanted.suffix) for stem in numbered_names(wanted.stem))
    return next(path for path in paths if not os.path.lexists(path))


_swept: set[Path] = set()


def _sweep_abandoned(folder: Path) -> None:
    """Remove what a killed process left half-written, once per folder."""
    if folder in _swept:
        return
    _swept.add(folder)
    for partial in folder.glob(f"{PARTIAL_PREFIX}*"):
        writer = partial.name.removeprefix(PARTIAL_PREFIX).partition("-")[0]
        if writer.isdigit() and _has_ended(int(writer)):
            with suppress(OSError):
                shutil.rmtree(partial) if partial.is_dir() else partial.unlink()


def _has_ended(pid: int) -> bool:
    """A process whose parent died stays listed until it is reaped, which in a container is late."""
    import psutil

    try:
        return bool(psutil.Process(pid).status() == psutil.STATUS_ZOMBIE)
    except psutil.Error:
        return not psutil.pid_exists(pid)
