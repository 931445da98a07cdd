"""Doing one thing to many recordings: an output for each, one progress bar, a result per file."""

import json
import re
import textwrap
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from rvc.core.audio.folders import find_recordings, is_archive, unpack_recordings
from rvc.core.device_pool import share_out
from rvc.core.errors import SettingsError, explain
from rvc.core.events import Event, Notice, Outcome, Progress, Report, notice
from rvc.core.files import scratch_folder
from rvc.core.outputs import Identity, results_among
from rvc.core.paths import numbered_names
from rvc.core.records import as_json
from rvc.core.task import StoredMessage, TaskResult
from rvc.core.workspace import Workspace
from rvc_i18n import Message, mark

STATUSES = {
    "converted": mark("Converted"),
    "separated": mark("Separated"),
    "skipped": mark("Skipped"),
    "failed": mark("Failed"),
}


@dataclass(frozen=True)
class Input:
    path: Path
    known_as: Path  # Inside a zip, that is the zip's path and then its own.
    name: str  # of its result: one of its own, with its subfolders and without an ending

    def identity(self) -> Identity:
        return Identity.of(self.path, self.known_as)


class FileResult(BaseModel):
    source: str = ""
    name: str = ""
    status: Literal["converted", "separated", "skipped", "failed"]
    outputs: list[Path] = []
    notes: list[StoredMessage] = []
    stems: dict[str, Path] = {}
    semitones: float | None = None

    def worded(self) -> dict[str, Any]:
        """As plain values in English, for the library and --json."""
        unset = {name for name in ("stems", "semitones") if getattr(self, name) in ({}, None)}
        values = self.model_dump(exclude=unset) | {"notes": list(map(str, self.notes))}
        return dict(json.loads(as_json(values)))


class FileResults(TaskResult):
    files: list[FileResult]

    @property
    def failure(self) -> Message | None:
        return self.files[0].notes[0] if self.counts["failed"] == len(self.files) else None

    @property
    def counts(self) -> Counter[str]:
        return Counter(file.status for file in self.files)


Work = Callable[[Input, Report], FileResult]


@contextmanager
def gathered(
    sources: Sequence[Path], outputs: Sequence[Path], workspace: Workspace, report: Report
) -> Iterator[list[Input]]:
    """Yield the recordings in files, folders and zips. Those of a zip exist only meanwhile."""
    if not sources:
        raise SettingsError("Choose a folder or add some recordings first.")
    found: dict[Path, tuple[Path, Path]] = {}
    with ExitStack() as scratch:
        for source in dict.fromkeys(sources):
            folder = source
            if is_archive(source):
                report(Progress("Unpacking", detail=source.name))
                empty = scratch.enter_context(scratch_folder(workspace.cache))
                folder = unpack_recordings(source, empty)
            if not folder.is_dir():
                found[source] = source, Path(source.name)
                continue
            top = "" if len(sources) == 1 else source.name if folder == source else source.stem
            for path in _recordings_in(folder, outputs, report):
                inner = path.relative_to(folder)
                found[path] = source / inner, top / inner
        names = _names([relative for _, relative in found.values()])
        yield [Input(path, found[path][0], name) for path, name in zip(found, names, strict=True)]


def _recordings_in(folder: Path, outputs: Sequence[Path], report: Report) -> list[Path]:
    if folder.resolve() in map(Path.resolve, outputs):
        raise SettingsError(
            "{path} is both the input and the output. Choose another output folder, so that no "
            "recording is overwritten.",
            path=folder,
        )
    paths = find_recordings(folder, outputs, report)
    if earlier := results_among(paths, folder):
        report(
            notice(
                "Left out, as earlier results of recordings in this folder ({count}): {names}",
                count=len(earlier),
                names=textwrap.shorten(", ".join(str(p.relative_to(folder)) for p in earlier), 300),
            )
        )
    return [path for path in paths if path not in earlier]


def _names(paths: Sequence[Path]) -> Iterator[str]:
    """Compared without case, because Windows and macOS do."""
    stems = [_without_ending(path) for path in paths]
    counts, taken = Counter(map(str.casefold, stems)), set()
    for path, stem in zip(paths, stems, strict=True):
        if counts[stem.casefold()] > 1 and stem != path.as_posix():
            stem = f"{stem} ({path.suffix[1:]})"
        name = next(each for each in numbered_names(stem) if each.casefold() not in taken)
        taken.add(name.casefold())
        yield name


def _without_ending(path: Path) -> str:
    """In `Act 1. Scene 2`, what follows the dot is no ending."""
    has_ending = re.fullmatch(r"\.\d?[a-z][a-z\d]{0,4}", path.suffix, re.IGNORECASE)
    return (path.with_suffix("") if has_ending else path).as_posix()


def work_through(
    inputs: Sequence[Input], stage: str, workers: Sequence[Work], report: Report
) -> FileResults:
    """Return, and report as they come, each file's results. One bad file never stops the rest.

    Each worker takes the next file when it is free, so there can be one for each GPU.
    """
    tally, files = _Tally(inputs, stage), {}

    def take(work: Work, item: Input, tell: Report) -> None:
        notes: list[Message] = []

        def listen(event: Event) -> None:
            if isinstance(event, Notice):
                notes.append(event.message)
            elif isinstance(event, Progress):
                tell(tally.progress(item, event))

        listen(Progress(stage, 0, 1))
        try:
            found = work(item, listen)
        except Exception as error:
            found, notes = FileResult(status="failed"), [explain(error)]
        found.source, found.notes = str(item.known_as), notes
        found.name, files[item] = Path(item.name).with_name(item.path.name).as_posix(), found
        tally.finish(item, took_work=found.status not in ("failed", "skipped"))
        tell(Outcome(found.model_dump()))

    share_out(inputs, [partial(take, work) for work in workers], report)
    ordered = [files[item] for item in inputs]
    return FileResults(outputs=[path for file in ordered for path in file.outputs], files=ordered)


def without_outcomes(report: Report) -> Report:
    """The library's callbacks are promised only Progress and Notice."""
    return lambda event: None if isinstance(event, Outcome) else report(event)


class _Tally:
    """Turns each file's progress through `stage` into that of all.

    It counts bytes, and leaves out the files that took no work, so that the time left is fair.
    """

    def __init__(self, inputs: Sequence[Input], stage: str) -> None:
        self._stage, self._lock = stage, threading.Lock()
        self._sizes = {i: i.path.stat().st_size + 1 if i.path.is_file() else 1 for i in inputs}
        self._numbers = {item: number for number, item in enumerate(inputs, start=1)}
        self._total, self._behind = sum(self._sizes.values()), 0
        self._under_way: dict[Input, float] = {}

    def progress(self, item: Input, own: Progress) -> Progress:
        with self._lock:
            if own.stage == self._stage and own.total:
                self._under_way[item] = self._sizes[item] * own.done / own.total
            label = f"{self._numbers[item]}/{len(self._numbers)} {item.path.name}"
            done = self._behind + sum(self._under_way.values())
            return Progress(self._stage, done, self._total, label)

    def finish(self, item: Input, took_work: bool) -> None:
        with self._lock:
            del self._under_way[item]
            self._behind += self._sizes[item] * took_work
            self._total -= self._sizes[item] * (not took_work)
