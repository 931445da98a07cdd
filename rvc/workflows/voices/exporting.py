"""Packing a voice as the zip that the community shares."""

import zipfile
from importlib import import_module
from pathlib import Path
from typing import ClassVar

from rvc.core.errors import SettingsError
from rvc.core.events import Progress, Report, notice, silent
from rvc.core.files import atomic_write, check_writable, scratch_folder
from rvc.core.outputs import Identity, Origin, Outputs, recipe_of
from rvc.core.paths import StrPath
from rvc.core.task import TaskResult, WarmTask
from rvc.core.text import printable
from rvc.core.workspace import Workspace
from rvc.voices.kinds import kind_of
from rvc.voices.library import find_index, find_voice
from rvc.voices.saved_settings import settings_path
from rvc.workflows.convert.task import VoiceLike, voice_fields

_PACKING_VERSION = 1


class ExportVoice(WarmTask):
    kind: ClassVar[str] = "export-voice"

    device: str = "cpu"
    voice: str
    output: Path
    auto_named: bool = False  # We chose the name, so another file that has it stays.

    def run(self, workspace: Workspace, report: Report) -> TaskResult:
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
            return TaskResult(outputs=[self.output])
        recipe = recipe_of({**beside_files, "name": path.name, "version": _PACKING_VERSION})
        origin = Origin(source=Identity.of(path), recipe=recipe)
        target = Outputs(self.output.parent).target(self.output, origin)
        if not target.is_done:
            with target.writing(report) as output:
                _pack(path, beside_files, output, workspace, report)
        return TaskResult(outputs=[target.path])


def export_voice(
    voice: VoiceLike,
    output: StrPath,
    *,
    workspace: StrPath | None = None,
    report: Report = silent,
) -> Path:
    """Write a zip of a voice, its index and its saved settings."""
    fields, home = voice_fields(voice, "cpu", workspace)
    (task := ExportVoice.of(output=output, **fields)).run(home, report)
    return task.output


def _pack(
    path: Path, beside: dict[str, Path], output: Path, workspace: Workspace, report: Report
) -> None:
    from rvc_infer.runtime import Runtime

    if not (kind := kind_of(path)).is_rvc:
        report(notice("{name} is not an RVC voice, so only RVC Studio opens it.", name=path.stem))
    with scratch_folder(workspace.cache) as scratch:
        runtime = Runtime.of(workspace, "cpu")
        voice = import_module(kind.renderer).shareable(path, scratch, runtime, report)
        with (
            atomic_write(output) as file,
            zipfile.ZipFile(file, "w", strict_timestamps=False) as pack,
        ):
            for name, member in {voice.name: voice, **beside}.items():
                pack.write(member, printable(name))
