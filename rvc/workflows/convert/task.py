"""What every task that converts has in common."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeAlias

from pydantic import Field

from rvc import __version__
from rvc.core.events import Progress, Report
from rvc.core.outputs import recipe_of
from rvc.core.paths import StrPath
from rvc.core.settings.conversion import AudioFormat, ConversionSettings
from rvc.core.task import WarmTask
from rvc.core.workspace import Workspace
from rvc.models.catalogue import ENCODERS, RMVPE
from rvc.voices.kinds import kind_of
from rvc.voices.library import find_index, find_voice
from rvc.voices.saved_settings import saved_settings, with_saved

if TYPE_CHECKING:
    from rvc_infer.engine.offline import Converter
    from rvc_infer.voice import Voice

VoiceLike: TypeAlias = "StrPath | Voice"

# Raise it with any change to the sound, so that no earlier result passes for a new one.
METHOD_VERSION = 2


class ConversionTask(WarmTask):
    voice: str
    settings: ConversionSettings = ConversionSettings()  # The voice's saved ones fill in the rest.
    format: AudioFormat | None = Field(
        default=None, title="Format", description="The type of file to write."
    )

    def with_saved(self, workspace: Workspace, report: Report) -> Self:
        saved = saved_settings(self.voice, workspace)
        return self.changed(settings=with_saved(self.settings, saved, report))

    def converter(self, workspace: Workspace, report: Report) -> Converter:
        report(Progress("Loading the voice"))
        from rvc_infer.voice import cached_voice

        return cached_voice(self.voice, self.device, workspace).converter(self.settings, report)

    def inputs(self, workspace: Workspace) -> list[Path]:
        """The files besides the recording that a conversion reads, the voice first."""
        voice = find_voice(self.voice, workspace)
        files = (voice, self.settings.index_file or find_index(voice), self.settings.pitch_file)
        return [file for file in files if file and file.is_file()]

    def recipe(self, workspace: Workspace) -> str:
        """Sum up everything but the recording that shapes an output."""
        files, encoder = self.inputs(workspace), self.settings.encoder
        known = ENCODERS.get(encoder or "", kind_of(files[0]).encoder)
        models = [known.find(workspace), RMVPE.find(workspace)]
        if encoder and encoder not in ENCODERS and Path(encoder).exists():
            models.append(Path(encoder))
        return recipe_of(
            self.settings.model_dump(exclude={"index_file", "pitch_file"})
            | {"files": files, "method": [METHOD_VERSION, __version__]}
            # By size and date: reading them would take longer than a short conversion.
            | {"models": [_sizes_and_dates(model) for model in models if model]}
        )


def voice_fields(
    voice: VoiceLike, device: str, workspace: StrPath | None
) -> tuple[dict[str, Any], Workspace]:
    """Return a task's voice and device, and its workspace. A loaded voice brings its own."""
    if isinstance(voice, str | os.PathLike):
        return {"voice": os.fspath(voice), "device": device}, Workspace.locate(workspace)
    fields = {"voice": str(voice.info.path), "device": voice.device if device == "auto" else device}
    return fields, Workspace.locate(workspace or voice.workspace)


def _sizes_and_dates(model: Path) -> list[tuple[int, int]]:
    files = sorted(model.glob("[!.]*")) if model.is_dir() else [model]
    return [(file.stat().st_size, file.stat().st_mtime_ns) for file in files]
