"""Packing a voice as the zip that the community shares."""

from __future__ import annotations

import os
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from rvc.core.checkpoints import KIND_KEY, is_rvc_voice, safetensors_metadata
from rvc.core.errors import SettingsError
from rvc.core.events import Progress, Report, notice, silent
from rvc.core.files import StrPath, atomic_write, check_writable, scratch_folder
from rvc.core.task import Task
from rvc.core.voice_library import find_index, find_voice
from rvc.core.voice_settings import settings_path
from rvc.core.workspace import Workspace
from rvc.workflows.voice_tools import read_rvc_voice

if TYPE_CHECKING:
    from rvc.infer.voice import Voice


class ExportVoice(Task):
    kind: ClassVar[str] = "export-voice"
    lane: ClassVar[str] = "convert"
    warm: ClassVar[bool] = True

    device: str = "cpu"
    voice: str
    output: Path

    def run(self, workspace: Workspace, report: Report) -> dict[str, Any]:
        path = find_voice(self.voice, workspace)
        if self.output.suffix.lower() != ".zip":
            raise SettingsError("End the name {name} in .zip.", name=self.output.name)
        check_writable(self.output)
        report(Progress("Packing the zip"))
        with scratch_folder(workspace.cache) as scratch:
            voice, settings = (
                _portable(path, scratch, workspace, report),
                settings_path(path, workspace),
            )
            members = {voice.name: voice, f"{path.stem}.index": find_index(path)}
            members[settings.name] = settings if settings.is_file() else None
            with (
                atomic_write(self.output) as file,
                zipfile.ZipFile(file, "w", strict_timestamps=False) as pack,
            ):
                for name, member in members.items():
                    if member:
                        pack.write(member, name.encode(errors="replace").decode())
        return {"outputs": [str(self.output)]}


def export_voice(
    voice: StrPath | Voice,
    output: StrPath,
    *,
    workspace: StrPath | None = None,
    report: Report = silent,
) -> Path:
    """Write a zip of a voice, its index and its saved settings."""
    path = voice if isinstance(voice, str | os.PathLike) else voice.info.path
    task = ExportVoice.of(voice=str(path), output=output)
    task.run(Workspace.locate(workspace), report)
    return task.output


def _portable(path: Path, scratch: Path, workspace: Workspace, report: Report) -> Path:
    """Other programs read one variety of RVC voice, of the many that we do."""
    from rvc.infer.nets.state import unfold_weight_norm

    if not is_rvc_voice(path):
        report(notice("{name} is not an RVC voice, so only RVC Studio opens it.", name=path.stem))
        return _without_recording(path, scratch / path.name, workspace, report)
    if path.suffix.lower() == ".onnx":
        return path
    voice, copy = read_rvc_voice(path), scratch / f"{path.stem}.pth"
    replace(voice, weights=unfold_weight_norm(voice.weights)).write(copy)
    return copy


def _without_recording(path: Path, copy: Path, workspace: Workspace, report: Report) -> Path:
    from rvc.infer.instant.cache import write_without_recording
    from rvc.infer.instant.voice_file import KIND
    from rvc.infer.runtime import Runtime

    if (safetensors_metadata(path) or {}).get(KIND_KEY) != KIND:
        return path
    write_without_recording(path, copy, Runtime.shared(workspace, "cpu"), report)
    return copy
