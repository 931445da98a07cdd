"""Packing a voice as the zip that the community shares."""

from __future__ import annotations

import os
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from rvc.core.errors import SettingsError
from rvc.core.events import Progress, Report, notice, silent
from rvc.core.files import StrPath, atomic_write, check_writable, scratch_folder
from rvc.core.outputs import Identity, Origin, Outputs, recipe_of
from rvc.core.task import Task
from rvc.core.workspace import Workspace
from rvc.models.checkpoints import KIND_KEY, is_rvc_voice, safetensors_metadata
from rvc.voices.library import find_index, find_voice
from rvc.voices.saved_settings import settings_path
from rvc.workflows.voices.tools import read_rvc_voice

if TYPE_CHECKING:
    from rvc_infer.voice import Voice

_PACKING_VERSION = 1


class ExportVoice(Task):
    kind: ClassVar[str] = "export-voice"
    lane: ClassVar[str] = "convert"
    warm: ClassVar[bool] = True

    device: str = "cpu"
    voice: str
    output: Path
    auto_named: bool = False  # We chose the name, so another file that has it stays.

    def run(self, workspace: Workspace, report: Report) -> dict[str, Any]:
        path = find_voice(self.voice, workspace)
        if self.output.suffix.lower() != ".zip":
            raise SettingsError("End the name {name} in .zip.", name=self.output.name)
        check_writable(self.output)
        report(Progress("Packing the zip"))
        settings = settings_path(path, workspace)
        beside = {f"{path.stem}.index": find_index(path), settings.name: settings}
        beside_files = {name: file for name, file in beside.items() if file and file.is_file()}
        if not self.auto_named:
            _pack(path, beside_files, self.output, workspace, report)
            return {"outputs": [str(self.output)]}
        recipe = recipe_of({**beside_files, "name": path.name, "version": _PACKING_VERSION})
        origin = Origin(source=Identity.of(path), recipe=recipe)
        target = Outputs(self.output.parent).target(self.output, origin)
        if not target.is_done:
            with target.writing(report) as output:
                _pack(path, beside_files, output, workspace, report)
        return {"outputs": [str(target.path)]}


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


def _pack(
    path: Path, beside: dict[str, Path], output: Path, workspace: Workspace, report: Report
) -> None:
    with scratch_folder(workspace.cache) as scratch:
        voice = _portable(path, scratch, workspace, report)
        with (
            atomic_write(output) as file,
            zipfile.ZipFile(file, "w", strict_timestamps=False) as pack,
        ):
            for name, member in {voice.name: voice, **beside}.items():
                pack.write(member, name.encode(errors="replace").decode())


def _portable(path: Path, scratch: Path, workspace: Workspace, report: Report) -> Path:
    """Other programs read one variety of RVC voice, of the many that we do."""
    from rvc_infer.weights import unfold_weight_norm

    if not is_rvc_voice(path):
        report(notice("{name} is not an RVC voice, so only RVC Studio opens it.", name=path.stem))
        return _without_recording(path, scratch / path.name, workspace, report)
    if path.suffix.lower() == ".onnx":
        return path
    voice, copy = read_rvc_voice(path), scratch / f"{path.stem}.pth"
    replace(voice, weights=unfold_weight_norm(voice.weights)).write(copy)
    return copy


def _without_recording(path: Path, copy: Path, workspace: Workspace, report: Report) -> Path:
    from rvc_infer.kinds.instant.cache import write_without_recording
    from rvc_infer.kinds.light import voice_file as light
    from rvc_infer.runtime import Runtime

    if (safetensors_metadata(path) or {}).get(KIND_KEY) != light.KIND:
        write_without_recording(path, copy, Runtime.shared(workspace, "cpu"), report)
        return copy
    # In their own order, its units would have the network say the recordings again.
    voice = light.VoiceFile.read(path)
    info, units = voice.info.model_copy(update={"path": copy}), voice.units
    replace(voice, info=info, units=units[units[:, 0].argsort()]).write()
    return copy
