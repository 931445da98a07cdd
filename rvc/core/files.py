"""Writing files whole or not at all, and telling when one has changed."""

import errno
import hashlib
import os
import platform
import re
import secrets
import shutil
import sys
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO, TypeVar

T = TypeVar("T")

_WINDOWS_RETRIES = 40
PARTIAL_PREFIX = ".partial-"
_PRIVATE_FOLDER = 0o700
_LARGE_BYTES = 10 << 20
_HOST = f"{zlib.crc32(platform.node().encode()):08x}"
_STALE_SECONDS = 24 * 3600


@contextmanager
def atomic_path(target: Path) -> Iterator[Path]:
    """Yield a hidden path beside `target`, which replaces it only if the block succeeds."""
    target.parent.mkdir(parents=True, exist_ok=True)
    _sweep_abandoned(target.parent)
    partial = target.with_name(_partial_name() + target.suffix)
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
    (folder := parent / _partial_name()).mkdir(_PRIVATE_FOLDER)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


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


def link_or_copy(source: Path, target: Path) -> None:
    """A link takes no room, and keeps its contents when the source is replaced."""
    with atomic_path(target) as partial:
        partial.unlink()
        try:
            partial.hardlink_to(source)
        except OSError:  # FAT and many network drives have no links.
            shutil.copyfile(source, partial)


def remove_path(path: Path) -> None:
    """Delete a file or a folder, if it is there. A link goes, and what it leads to stays."""
    is_folder = path.is_dir() and not path.is_symlink()
    with suppress(FileNotFoundError):
        retrying(lambda: shutil.rmtree(path) if is_folder else path.unlink())


def check_writable(target: Path) -> None:
    """Fail now, and not after the work, if the result could not be saved."""
    try:
        if target.is_dir():
            raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
        target.parent.mkdir(parents=True, exist_ok=True)
        (probe := target.with_name(_partial_name())).touch(exist_ok=False)
        retrying(probe.unlink)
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
    if path.stat().st_size <= _LARGE_BYTES:
        return _digest.__wrapped__(path, ())
    real = path.resolve()
    return _digest(real, stamp(real))


@lru_cache(256)
def _digest(path: Path, _stamp: tuple[object, ...]) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def _partial_name() -> str:
    """Not from tempfile, which on Windows tries names almost for ever in a protected folder."""
    return f"{PARTIAL_PREFIX}{os.getpid()}-{_HOST}-{secrets.token_hex(4)}"


_swept: set[Path] = set()


def _sweep_abandoned(folder: Path) -> None:
    """Remove what a killed process left half-written, once per folder."""
    if folder in _swept:
        return
    _swept.add(folder)
    for partial in folder.glob(f"{PARTIAL_PREFIX}*"):
        writer = re.match(r"(\d+)-(?:(\w{8})-)?", partial.name.removeprefix(PARTIAL_PREFIX))
        with suppress(OSError):
            # On a shared disk, another computer's process cannot be asked whether it is alive.
            is_stale = time.time() - partial.stat().st_mtime > _STALE_SECONDS
            if writer and (_has_ended(int(writer[1])) if writer[2] in (None, _HOST) else is_stale):
                remove_path(partial)


def _has_ended(pid: int) -> bool:
    """A process whose parent died stays listed until it is reaped, which in a container is late."""
    import psutil

    try:
        return bool(psutil.Process(pid).status() == psutil.STATUS_ZOMBIE)
    except psutil.Error:
        return not psutil.pid_exists(pid)
