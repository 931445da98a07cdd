"""A heavy piece of work as data: the CLI runs it at once, and the app submits it as a job."""

from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import BaseModel, Field, model_validator

from rvc.core.confinement import allowed_throughout
from rvc.core.devices import DEVICE_HELP
from rvc.core.events import Report
from rvc.core.settings.conversion import Settings
from rvc.core.workspace import Workspace


class Task(Settings):
    """Subclasses hold absolute paths, and import torch only inside `run`."""

    # Names the job, so that a reloaded page finds the latest of its kind.
    kind: ClassVar[str]
    # On the CPU, tasks wait only for others of the same lane. On a GPU they all take turns.
    lane: ClassVar[str] = "heavy"
    # Runs in the worker that keeps models loaded, and not in a process of its own.
    warm: ClassVar[bool] = False
    outlives_app: ClassVar[bool] = False
    # How long it may take to notice Stop and save, before its processes are ended.
    stop_grace_seconds: ClassVar[float] = 8

    # Several GPUs are written "cuda:0,cuda:1". A job sees only its own, renumbered from 0.
    device: str = Field(default="auto", title="Device", description=DEVICE_HELP)

    @model_validator(mode="after")
    def _stay_confined(self) -> Self:
        _check_paths(self)
        return self

    def run(self, workspace: Workspace, report: Report) -> dict[str, Any]:
        """Do the work and return JSON. Each file listed under "outputs" must then exist."""
        raise NotImplementedError


def _check_paths(value: object) -> None:
    if isinstance(value, Path):
        allowed_throughout(value)
    elif isinstance(value, BaseModel | tuple):
        for part in dict(value).values() if isinstance(value, BaseModel) else value:
            _check_paths(part)
