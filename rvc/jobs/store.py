"""Jobs on disk, in `logs/.jobs/<id>/`: job.json, state.json, events.jsonl and log.txt."""

from __future__ import annotations

import json
import os
import secrets
import shutil
import threading
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from importlib import import_module
from pathlib import Path
from typing import Any, Literal

from rvc.core.confinement import Folders, allowed_folders
from rvc.core.events import Event, Notice, Outcome, Progress, TimeLeft
from rvc.core.files import retrying, write_text
from rvc.core.processes import ProcessId
from rvc.core.task import Task
from rvc.core.workspace import Workspace
from rvc_i18n import Message, message

State = Literal["queued", "running", "done", "failed", "stopped"]

FORMAT_VERSION = 1
JOBS_KEPT = 100
RESULTS_KEPT_SECONDS = 24 * 3600
_LOG_TAIL_BYTES = 8000
_SWEEP_EVERY_SECONDS = 60


@dataclass(frozen=True)
class JobStatus:
    id: str
    kind: str
    settings: dict[str, Any]
    state: State = "queued"
    stopping: bool = False
    progress: Progress | None = None
    seconds_left: float | None = None
    notices: tuple[Message, ...] = ()
    outcomes: tuple[dict[str, Any], ...] = ()
    result: dict[str, Any] = field(default_factory=dict)
    error: Message | None = None
    error_code: str = "internal"

    @property
    def active(self) -> bool:
        return self.state in ("queued", "running")


@dataclass(frozen=True)
class Origin:
    """Who asked for a job."""

    is_page: bool = True  # A page that is opened later shows only such jobs.
    caller_waits: bool = False  # on an open connection, which no restart survives
    uploads: Path | None = None  # a folder that goes when the job has ended


FROM_PAGE = Origin()


class Job:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.id = folder.name
        self.log_path = folder / "log.txt"
        self._description = json.loads((folder / "job.json").read_bytes())
        self.kind: str = self._description["kind"]
        self.is_warm: bool = self._description["warm"]
        self.confined_to: Folders = self._description.get("confined_to")
        uploads = self._description.get("uploads")
        self.origin = Origin(
            self._description.get("from_page", True),
            self._description.get("caller_waits", True),
            Path(uploads) if uploads else None,
        )
        self._heard = JobStatus(self.id, self.kind, self._description["settings"])
        self._heard_bytes = 0
        self._time_left = TimeLeft()
        self._lock = threading.Lock()
        self._unsaved_state: dict[str, Any] | None = None

    @classmethod
    def create(cls, workspace: Workspace, task: Task, origin: Origin = FROM_PAGE) -> Job:
        folder = workspace.jobs / f"{time.time_ns():x}-{secrets.token_hex(3)}"
        description = {
            "format_version": FORMAT_VERSION,
            "kind": task.kind,
            "warm": task.warm,
            "from_page": origin.is_page,
            "caller_waits": origin.caller_waits,
            "uploads": origin.uploads,
            "confined_to": allowed_folders(),
            "task": f"{type(task).__module__}:{type(task).__name__}",
            "settings": task.model_dump(),
            "owner": asdict(ProcessId.of()),
        }
        write_text(folder / "job.json", json.dumps(description, default=os.fspath))
        return cls(folder)

    def task(self) -> Task:
        module, _, name = self._description["task"].partition(":")
        task_class: type[Task] = getattr(import_module(module), name)
        return task_class.of(**self._description["settings"])

    def claim(self) -> bool:
        """Take over a job that was still waiting when its app ended."""
        saved = self._read_state()
        if not self._can_go_on(saved) or self._is_attended(saved):
            return False
        self._save_state({"state": "queued", "owner": asdict(ProcessId.of())})
        return True

    def release(self) -> None:
        """Leave a waiting job to the next app."""
        self._save_state({"state": "queued", "owner": None})

    def drop_uploads(self) -> None:
        if self.origin.uploads:
            shutil.rmtree(self.origin.uploads, ignore_errors=True)
            with suppress(OSError):  # It stays if it holds results.
                self.origin.uploads.parent.rmdir()

    def begin(self, process: ProcessId) -> None:
        self._save_state({"state": "running", "process": asdict(process)})

    def finish(
        self,
        state: State,
        result: dict[str, Any] | None = None,
        error: Message | None = None,
        code: str = "internal",
    ) -> None:
        ending = {
            "state": state,
            "result": result or {},
            "error": error and error.to_json(),
            "error_code": code,
        }
        try:
            self._save_state(ending)
        except OSError:  # On a full disk this process, at least, still knows.
            self._unsaved_state = ending
            raise

    def record(self, event: Event) -> None:
        line: dict[str, Any] = {"time": time.time()}
        if isinstance(event, Notice):
            line["notice"] = event.message.to_json()
        elif isinstance(event, Outcome):
            line["outcome"] = event.data
        else:
            line["progress"] = [event.stage, float(event.done), float(event.total), event.detail]
            line["progress"].append(event.unit)
        with (self.folder / "events.jsonl").open("a", encoding="ascii") as file:
            file.write(json.dumps(line, default=os.fspath) + "\n")

    def request_stop(self) -> None:
        if self.stop_requested_at is None:
            (self.folder / "stop").touch()

    @property
    def stop_requested_at(self) -> float | None:
        with suppress(FileNotFoundError):
            return (self.folder / "stop").stat().st_mtime
        return None

    @property
    def process(self) -> ProcessId | None:
        """The process that is running the job."""
        process = self._read_state().get("process")
        return ProcessId(**process) if process else None

    def status(self) -> JobStatus:
        saved = self._read_state()
        if self._is_abandoned(saved):
            saved = self._read_state()  # It may have finished between the two looks.
            if self._is_abandoned(saved):
                saved = self._abandoned()
        return replace(
            self._catch_up(),
            state=saved["state"],
            stopping=self.stop_requested_at is not None,
            result=saved.get("result", {}),
            error=Message.from_json(saved["error"]) if saved.get("error") else None,
            error_code=saved.get("error_code", "internal"),
        )

    def log_tail(self) -> str:
        with suppress(FileNotFoundError), self.log_path.open("rb") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - _LOG_TAIL_BYTES, 0))
            return file.read().decode(errors="replace")
        return ""

    def _is_attended(self, saved: dict[str, Any]) -> bool:
        process = saved.get("process") or saved.get("owner", self._description["owner"])
        return bool(process and ProcessId(**process).find())

    def _can_go_on(self, saved: dict[str, Any]) -> bool:
        is_wanted = not self.origin.caller_waits and self.stop_requested_at is None
        return saved["state"] == "queued" and is_wanted

    def _is_abandoned(self, saved: dict[str, Any]) -> bool:
        is_active = saved["state"] in ("queued", "running")
        return is_active and not (self._is_attended(saved) or self._can_go_on(saved))

    def _abandoned(self) -> dict[str, Any]:
        if self.stop_requested_at is not None:
            return {"state": "stopped"}
        cause = message(
            "The work was cut off: the app was closed, or its process was ended, perhaps for "
            "lack of memory. Run it again."
        )
        return {"state": "failed", "error": cause.to_json()}

    def _save_state(self, state: dict[str, Any]) -> None:
        write_text(self.folder / "state.json", json.dumps(state, default=os.fspath))

    def _read_state(self) -> dict[str, Any]:
        with suppress(FileNotFoundError):
            return self._unsaved_state or json.loads(
                retrying((self.folder / "state.json").read_bytes)
            )
        return {"state": "queued"}

    def _catch_up(self) -> JobStatus:
        """Read the events that were written since the last look."""
        with self._lock:
            with suppress(FileNotFoundError), (self.folder / "events.jsonl").open("rb") as file:
                file.seek(self._heard_bytes)
                for line in file:
                    if line.endswith(b"\n"):
                        self._heard_bytes += len(line)
                        with suppress(ValueError):  # a line cut short by a full disk
                            self._heard = self._after(json.loads(line))
            return self._heard

    def _after(self, line: dict[str, Any]) -> JobStatus:
        heard = self._heard
        if "notice" in line:
            said = Message.from_json(line["notice"])
            return (
                heard if said in heard.notices else replace(heard, notices=(*heard.notices, said))
            )
        if "outcome" in line:
            return replace(heard, outcomes=(*heard.outcomes, line["outcome"]))
        progress = Progress(*line["progress"])
        left = self._time_left.seconds_left(progress, line["time"])
        return replace(heard, progress=progress, seconds_left=left)


class SweepTimer:
    """Looking for what has expired reads many files, so a busy server does it only so often."""

    def __init__(self) -> None:
        self._due_at = time.monotonic()

    def is_due(self) -> bool:
        if (now := time.monotonic()) < self._due_at:
            return False
        self._due_at = now + _SWEEP_EVERY_SECONDS
        return True


def load_jobs(workspace: Workspace) -> list[Job]:
    """Return the stored jobs, oldest first."""
    jobs = []
    for description in sorted(workspace.jobs.glob("*/job.json")):
        with suppress(OSError, ValueError, KeyError):
            jobs.append(Job(description.parent))
    return jobs


def prune(jobs: list[Job]) -> list[Job]:
    """Delete the oldest finished jobs, but never the latest of a kind; return the rest."""
    latest = {(job.kind, job.origin.is_page): job for job in jobs}.values()
    old = [job for job in jobs[:-JOBS_KEPT] if job not in latest and not _is_wanted(job)]
    for job in old:
        shutil.rmtree(job.folder, ignore_errors=True)
    return [job for job in jobs if job not in old]


def _is_wanted(job: Job) -> bool:
    """The API's callers fetch a result through its job."""
    status, age_seconds = job.status(), time.time() - int(job.id.partition("-")[0], 16) / 1e9
    has_results = any(Path(path).exists() for path in status.result.get("outputs", ()))
    is_awaited = not job.origin.is_page and job.kind != "inspect" and has_results
    return status.active or (is_awaited and age_seconds < RESULTS_KEPT_SECONDS)
