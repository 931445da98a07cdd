"""Doing one thing to many recordings: an output for each, one progress bar, a result per file."""

import threading
from collections import Counter, deque
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from rvc.core.audio.folders import find_recordings
from rvc.core.errors import AudioError, SettingsError, Stopped, explain
from rvc.core.events import Event, Notice, Outcome, Progress, Report
from rvc.core.files import numbered_names
from rvc.i18n import Message

# Takes a recording and a callback. Returns what to record of it, with at least a "status".
Work = Callable[[Path, Report], dict[str, Any]]


def name_outputs(sources: Sequence[Path], *outputs: Path) -> dict[Path, str]:
    """Give each recording a name of its own, with its subfolders and without an ending."""
    relative: dict[Path, Path] = {}
    for source in sources:
        if not source.is_dir():
            relative[source] = Path(source.name)
        elif source.resolve() in map(Path.resolve, outputs):
            raise SettingsError(
                "{path} is both the input and the output. Choose another output folder, so that "
                "no recording is overwritten.",
                path=source,
            )
        else:
            top = source if len(sources) == 1 else source.parent
            relative |= {path: path.relative_to(top) for path in find_recordings(source, outputs)}
    if not relative:
        raise SettingsError("Choose a folder or add some recordings first.")
    plan = {}
    # Compared without case, because Windows and macOS do.
    stems = Counter(str(path.with_suffix("")).casefold() for path in relative.values())
    taken: set[str] = set()
    for source, path in relative.items():
        stem = str(path.with_suffix(""))
        if stems[stem.casefold()] > 1 and path.suffix:
            stem = f"{stem} ({path.suffix[1:]})"
        name = next(each for each in numbered_names(stem) if each.casefold() not in taken)
        taken.add(name.casefold())
        plan[source] = name
    return plan


def check_spares_inputs(target: Path, inputs: Collection[Path]) -> None:
    """`inputs` are resolved paths."""
    if target.resolve() in inputs:
        raise AudioError(
            "{path} is an input, which is never overwritten. Choose another output.", path=target
        )


def work_through(
    names: dict[Path, str], stage: str, workers: Sequence[Work], report: Report
) -> list[dict[str, Any]]:
    """Return, and report as they come, each file's results. One bad file never stops the rest.

    Each worker takes the next file when it is free, so there can be one for each GPU.
    """
    tally, waiting = _Tally(list(names), stage, report), deque(names)
    files: dict[Path, dict[str, Any]] = {}

    def take_files(work: Work) -> None:
        while source := tally.next_of(waiting):
            notes: list[Message] = []
            try:
                found = work(source, partial(tally.hear, source, notes))
            except Exception as error:
                found, notes = {"status": "failed"}, [explain(error)]
            files[source] = {
                "source": str(source),
                "name": Path(names[source]).with_name(source.name).as_posix(),
                "outputs": [],
                **found,
                "notes": [note.to_json() for note in notes],
            }
            tally.finish(source, files[source])

    with ThreadPoolExecutor(len(workers)) as pool:
        others = [pool.submit(take_files, work) for work in workers[1:]]
        try:
            take_files(workers[0])
            for other in others:
                other.result()
        finally:
            tally.is_stopped = True
    return [files[source] for source in names]


def with_worded_notes(files: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [
        file | {"notes": [str(Message.from_json(note)) for note in file["notes"]]} for file in files
    ]


def without_outcomes(report: Report) -> Report:
    """The library's callbacks are promised only Progress and Notice."""
    return lambda event: None if isinstance(event, Outcome) else report(event)


class _Tally:
    """Turns each file's progress through `stage` into that of all.

    It counts bytes, and leaves out the files that took no work, so that the time left is fair.
    """

    def __init__(self, sources: list[Path], stage: str, report: Report) -> None:
        self.is_stopped = False
        self._stage, self._report, self._lock = stage, report, threading.RLock()
        self._sizes = {path: path.stat().st_size + 1 if path.is_file() else 1 for path in sources}
        self._total, self._behind = sum(self._sizes.values()), 0
        self._under_way: dict[Path, float] = {}
        self._label = ""

    def next_of(self, waiting: deque[Path]) -> Path | None:
        with self._lock:
            if not waiting:
                return None
            source, count = waiting.popleft(), len(self._sizes)
            self._label = f"{count - len(waiting)}/{count} {source.name}"
            self.hear(source, [], Progress(self._stage, 0, 1))
            return source

    def hear(self, source: Path, notes: list[Message], event: Event) -> None:
        if isinstance(event, Notice):
            notes.append(event.message)
        elif isinstance(event, Progress):
            with self._lock:
                if event.stage == self._stage and event.total:
                    self._under_way[source] = self._sizes[source] * event.done / event.total
                done = self._behind + sum(self._under_way.values())
                self._tell(Progress(self._stage, done, self._total, self._label))

    def finish(self, source: Path, file: dict[str, Any]) -> None:
        with self._lock:
            del self._under_way[source]
            if file["status"] in ("failed", "skipped"):
                self._total -= self._sizes[source]
            else:
                self._behind += self._sizes[source]
            self._tell(Outcome(file))

    def _tell(self, event: Event) -> None:
        """A callback raises Stopped only once, but every worker has to hear it."""
        if self.is_stopped:
            raise Stopped
        try:
            self._report(event)
        except Stopped:
            self.is_stopped = True
            raise
