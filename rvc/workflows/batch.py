"""Converting many recordings. One bad file never stops the rest."""

from __future__ import annotations

import zipfile
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import Field

from rvc.core.audio.decode import read_recording
from rvc.core.audio.encode import CONVERTED_TAG, write_audio
from rvc.core.events import Progress, Report, notice, silent
from rvc.core.files import StrPath, atomic_write, check_writable, digest
from rvc.core.settings import AudioFormat, ConversionSettings
from rvc.core.voice_settings import with_saved
from rvc.core.workspace import Workspace
from rvc.infer.frames import CONTENT_RATE_HZ
from rvc.workflows.convert import ConversionTask
from rvc.workflows.many_files import (
    check_spares_inputs,
    name_outputs,
    with_worded_notes,
    without_outcomes,
    work_through,
)
from rvc.workflows.origins import Origins

if TYPE_CHECKING:
    from rvc.infer.pipeline import Pipeline


class ConvertBatch(ConversionTask):
    kind: ClassVar[str] = "batch"

    sources: tuple[Path, ...]  # files and folders
    output: Path
    archive: Path | None = None
    skip_done: bool = Field(
        default=True,
        title="Skip what is done",
        description="Leaves alone the files already converted with this voice and these settings.",
    )

    def run(self, workspace: Workspace, report: Report) -> dict[str, Any]:
        names = name_outputs(self.sources, self.output)
        record = Origins(self.output)
        check_writable(record.path)
        on_each_gpu = [self.changed(device=device) for device in self.device.split(",")]
        pipelines = [task.open_pipeline(workspace, report) for task in on_each_gpu]
        recipe = self.recipe(workspace)
        inputs = {source.resolve() for source in names}

        def convert(pipeline: Pipeline, source: Path, listen: Report) -> dict[str, Any]:
            target = self.output / f"{names[source]}.{self.format or 'wav'}"
            check_spares_inputs(target, inputs)
            made_from = f"{recipe}:{digest(source)}" if source.is_file() else None
            if self.skip_done and made_from and target.exists():
                if record.origin(target) is None:
                    listen(notice("A file of this name was already there."))
                if record.origin(target) in (made_from, None):
                    return {"status": "skipped", "outputs": [str(target)]}
            audio, _ = pipeline.run(read_recording(source, CONTENT_RATE_HZ), listen)
            write_audio(target, audio, comment=CONVERTED_TAG)
            record.note(target, made_from)
            return {"status": "converted", "outputs": [str(target)]}

        files = work_through(
            names, "Converting", [partial(convert, each) for each in pipelines], report
        )
        written = [Path(path) for file in files for path in file["outputs"]]
        if self.archive and written:
            report(Progress("Packing the zip"))
            _pack(self.archive, written, self.output)
        return {"outputs": [str(path) for path in written], "files": files}


def convert_batch(
    voice: StrPath,
    folder: StrPath,
    output: StrPath,
    *,
    format: AudioFormat = "wav",
    skip_done: bool = True,
    device: str = "auto",
    workspace: StrPath | None = None,
    report: Report = silent,
    **settings: Any,
) -> list[dict[str, Any]]:
    """Convert a folder. Return each file's source, status, outputs and notes, as `--json` does."""
    home = Workspace.locate(workspace)
    task = ConvertBatch.of(
        voice=str(voice),
        sources=[folder],
        output=output,
        format=format,
        skip_done=skip_done,
        device=device,
        settings=ConversionSettings.of(**with_saved(voice, settings, home, report)),
    )
    return with_worded_notes(task.run(home, without_outcomes(report))["files"])


def _pack(archive: Path, files: list[Path], folder: Path) -> None:
    with atomic_write(archive) as file, zipfile.ZipFile(file, "w", strict_timestamps=False) as pack:
        for path in files:
            name = str(path.relative_to(folder)).encode(errors="surrogateescape")
            pack.write(path, name.decode(errors="replace"))
