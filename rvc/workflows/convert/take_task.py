"""What converting a file and making a cover share: one result, which may be a take."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Literal, Self

from rvc.core.audio.encode import write_audio
from rvc.core.audio.mixing import excerpt
from rvc.core.audio.spool import Spool
from rvc.core.events import Event, Outcome, Progress, Report
from rvc.core.files import scratch_folder
from rvc.core.outputs import Origin, recipe_of
from rvc.core.presets import load_preset
from rvc.core.settings.base import Settings
from rvc.core.settings.conversion import (
    FILE_SETTINGS,
)
from rvc.core.task import TaskResult
from rvc.core.workspace import Workspace
from rvc.voices.library import find_voice
from rvc.workflows.convert.cache import RenderCache
from rvc.workflows.convert.task import ConversionTask
from rvc.workflows.takes import Take
from rvc_infer.engine.arrangement import check_stretches
from rvc_infer.engine.parts import Part

_LONG_SECONDS, _OPENING_SECONDS = 60, 20


class TakeResult(TaskResult):
    take: str = ""  # its id, if it is listed among the takes


class TakeTask(ConversionTask):
    output: Path
    auto_named: bool = False  # We chose the output's name, and the user at most its folder.
    take: Literal["whole", "audition"] | None = None

    def on_excerpt(self, file: Path, **fields: Any) -> Self:
        raise NotImplementedError

    def check_choices(self, seconds: float, workspace: Workspace) -> None:
        """Refuse a preset, a voice or a stretch now, and not after minutes of work."""
        load_preset(self.settings.effects, workspace=workspace)
        for voice in self.settings.other_voices:
            find_voice(voice, workspace)
        check_stretches(self.settings, seconds)

    def play_opening(self, audio: Spool, renders: RenderCache, report: Report) -> None:
        """Before long work, make its beginning for the page to play."""
        workspace = renders.workspace
        is_long = self.take == "whole" and audio.seconds > _LONG_SECONDS
        if not is_long or renders.has(self.part_recipe(Part(self.settings), workspace)):
            return

        def listen(_: Event) -> None:
            report(Progress("Making the beginning"))

        output = workspace.output / "previews" / f"beginning-{self.kind}.flac"
        with scratch_folder(output.parent) as scratch:
            write_audio(file := scratch / "beginning.wav", excerpt(audio, 0, _OPENING_SECONDS))
            self.on_excerpt(
                file, settings=self.settings.for_excerpt(), output=output, auto_named=False,
                format=None, take=None,
            ).run(workspace, listen)  # fmt: skip
        report(Outcome({"status": "converted", "outputs": [str(output)]}))

    def take_id(self, origin: Origin) -> str:
        """The same work gives the same take again."""
        facts = [origin.source.digest, origin.recipe, self.output.suffix, self.take]
        return recipe_of({self.kind: facts})[:12] if self.take else ""

    def new_take(self, origin: Origin, *more: Settings, **facts: Any) -> Take:
        settings = {"format": self.format} if self.format else {}
        for each in (self.settings, *more):
            settings |= each.model_dump(exclude_defaults=True, exclude=set(FILE_SETTINGS))
        return Take.model_validate(
            {"id": self.take_id(origin), "kind": self.kind, "name": self.output.stem}
            | {"voice": self.voice, "settings": settings, "is_audition": self.take == "audition"}
            | facts
        )
