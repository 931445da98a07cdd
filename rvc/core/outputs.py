"""What happens to a file that is already there. This is the one rule, for every kind of output.

A file that the user named is replaced, unless it is an input. Where we choose the name, our own
result of the same input and voice is skipped or replaced, and any other file stays.
"""

from __future__ import annotations

import hashlib
import json
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import chain, islice, takewhile
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from rvc.core.confinement import allowed
from rvc.core.errors import SettingsError
from rvc.core.events import Report, notice
from rvc.core.files import digest, link_or_copy
from rvc.core.paths import free_path, numbered_names
from rvc.core.records import Record

RECORD_NAME = ".rvc-batch.json"
EARLIER_TAKES = ".earlier-takes"

_HEAD_BYTES = 1024
_recording = threading.Lock()


class Identity(BaseModel, frozen=True):
    """A file stays the same one when it is edited in its place, and when it is moved unchanged."""

    path: str
    digest: str

    @classmethod
    def of(cls, file: Path, known_as: Path | None = None) -> Identity:
        return cls(path=os.path.realpath(known_as or file), digest=digest(file))

    def matches(self, other: Identity) -> bool:
        return self.path == other.path or self.digest == other.digest


class Origin(BaseModel, frozen=True):
    """What a result is made from. `recipe` changes with all that shapes it, but the source."""

    source: Identity
    voice: Identity | None = None
    recipe: str = ""

    def matches(self, other: Origin) -> bool:
        same_voice = not (self.voice and other.voice) or self.voice.matches(other.voice)
        return same_voice and self.source.matches(other.source)


class _Entry(BaseModel):
    origin: Origin
    digest: str = ""  # of the file as we wrote it; empty until it is written
    head: str = ""
    facts: dict[str, Any] = {}


class _Record(Record):
    """One that cannot be read makes every file a stranger's, which loses nothing."""

    format_version: int = 2
    outputs: dict[str, _Entry] = {}

    @classmethod
    def migrated(cls, contents: dict[str, Any]) -> dict[str, Any]:
        """Version 1 kept one text for each result, which ends in its source's digest."""
        texts = contents["outputs"].items()
        sources = {key: {"path": "", "digest": text[-32:]} for key, text in texts if text}
        return {"outputs": {key: {"origin": {"source": each}} for key, each in sources.items()}}


@dataclass(frozen=True)
class Target:
    """Where one result goes. Without `outputs` it is a file that the user named."""

    outputs: Outputs | None
    path: Path
    wanted: Path
    origin: Origin
    is_done: bool = False
    facts: dict[str, Any] = field(default_factory=dict)  # kept with the result, for when it is done

    @contextmanager
    def writing(self, report: Report) -> Iterator[Path]:
        """The block writes the path atomically. Our earlier result can be brought back."""
        if self.outputs is None:
            yield self.path
            return
        earlier = keep_earlier(self.path) if self.path.exists() else None
        # Noted first, so that a result is known as ours even if we are killed right after it.
        before = self.outputs.note(self.path, _Entry(origin=self.origin))
        try:
            yield self.path
        except BaseException:
            with suppress(OSError):
                if earlier:
                    earlier.unlink()
                self.outputs.note(self.path, before)
            raise
        marks = {"digest": digest(self.path), "head": _head(self.path)}
        self.outputs.note(self.path, _Entry(origin=self.origin, facts=self.facts, **marks))
        # With a second link, it lives on among the app's takes.
        if earlier and (earlier.stat().st_nlink > 1 or digest(earlier) == marks["digest"]):
            earlier.unlink()
        elif earlier:
            report(notice("The earlier take is kept as {path}.", path=earlier))
        self.tell_name(report)

    def tell_name(self, report: Report) -> None:
        if self.path != self.wanted:
            names = {"taken": self.wanted.name, "name": self.path.name}
            report(notice("{taken} is another file, so the result is called {name}.", **names))


class Outputs:
    """The results under one folder whose names we chose, and the record of what made each."""

    def __init__(self, folder: Path, inputs: Iterable[Path] = ()) -> None:
        self.folder = folder
        self._inputs = {os.path.realpath(path) for path in inputs}
        self._entries = _Record.read_or_new(folder / RECORD_NAME).outputs
        self._given_out: dict[Path, Origin] = {}

    def target(self, wanted: Path, origin: Origin) -> Target:
        """Apply the rule to `wanted`, which lies under the folder."""
        return targets(wanted.stem, lambda stem: [(self, wanted.with_stem(stem))], origin)[0]

    def note(self, path: Path, entry: _Entry | None) -> _Entry | None:
        """Change the record, which another job may share. Return what it said before."""
        with _recording:
            self._entries = _Record.read_or_new(self.folder / RECORD_NAME).outputs
            before = self._entries.pop(self._key(path), None)
            self._entries |= {self._key(path): entry} if entry else {}
            _Record(outputs=self._entries).write(self.folder / RECORD_NAME)
        return before

    def _is_ours(self, path: Path, origin: Origin) -> bool:
        entry = self._entries.get(self._key(path))
        if entry is None or not entry.origin.matches(origin) or not path.is_file():
            return False
        # Cut short or damaged, it still begins as we wrote it. Saved by an editor, it does not.
        is_stub = path.stat().st_size < _HEAD_BYTES
        return not path.is_symlink() and (is_stub or entry.head in ("", _head(path)))

    def _is_usable(self, path: Path, origin: Origin) -> bool:
        if os.path.realpath(path) in self._inputs or self._given_out.get(path, origin) != origin:
            return False
        return not os.path.lexists(path) or self._is_ours(path, origin)

    def _claim(self, path: Path, wanted: Path, origin: Origin) -> Target:
        self._given_out[allowed(path)] = origin
        entry = self._entries.get(self._key(path))
        is_same = entry and _made_from(entry.origin) == _made_from(origin) and path.is_file()
        if entry and is_same and entry.digest == digest(path):
            return Target(self, path, wanted, origin, True, entry.facts)
        return Target(self, path, wanted, origin)

    def _key(self, path: Path) -> str:
        return path.relative_to(self.folder).as_posix()


Files = Sequence[tuple[Outputs, Path]]


def targets(name: str, files_of: Callable[[str], Files], origin: Origin) -> list[Target]:
    """Apply the rule to results that share a name, such as a song's stems, and so its number."""

    def is_usable(files: Files) -> bool:
        return all(outputs._is_usable(path, origin) for outputs, path in files)

    def is_there(files: Files) -> bool:
        return any(os.path.lexists(path) for _, path in files)

    def is_known(files: Files) -> bool:
        return is_there(files) or any(each._key(path) in each._entries for each, path in files)

    with _recording:
        # Our result keeps its number, even if a lower one has come free since.
        later = takewhile(is_known, map(files_of, islice(numbered_names(name), 1, None)))
        existing = filter(is_there, [files_of(name), *later])
        files = next(filter(is_usable, chain(existing, map(files_of, numbered_names(name)))))
        pairs = zip(files, files_of(name), strict=True)
        return [outputs._claim(path, wanted, origin) for (outputs, path), (_, wanted) in pairs]


def refuse_overwriting(target: Path, *inputs: Path | None) -> None:
    """For a file that the user named."""
    if target.exists() and any(each and each.exists() and target.samefile(each) for each in inputs):
        raise SettingsError(
            "{path} is an input, which is never overwritten. Choose another output.", path=target
        )


def keep_earlier(path: Path) -> Path:
    """Put a copy of a file that is about to be replaced where it can be brought back from."""
    kept = allowed(free_path(path.parent / EARLIER_TAKES / path.name))
    link_or_copy(path, kept)
    return kept


def results_among(files: Sequence[Path], top: Path) -> dict[Path, Path]:
    """Map those of the files under `top` that we made from another of them to that one."""
    real = {os.path.realpath(file): file for file in files}
    folders = {folder for file in files for folder in file.parents if folder.is_relative_to(top)}
    sources = {
        folder / key: entry.origin.source
        for folder in folders
        for key, entry in _Record.read_or_new(folder / RECORD_NAME).outputs.items()
    }
    made = {file: sources[file] for file in files if file in sources}
    if any(source.path not in real for source in made.values()):  # The folder may have moved.
        real |= {digest(file): file for file in files if file not in made and file.is_file()}
    found = {file: real.get(each.path) or real.get(each.digest) for file, each in made.items()}
    return {file: source for file, source in found.items() if source}


def recipe_of(values: Mapping[str, Any]) -> str:
    """Sum up values that shape a result. A path counts by what it holds."""
    text = json.dumps(values, sort_keys=True, default=digest)
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def _made_from(origin: Origin) -> tuple[str, str]:
    return origin.source.digest, origin.recipe


def _head(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.sha256(file.read(_HEAD_BYTES)).hexdigest()[:16]
