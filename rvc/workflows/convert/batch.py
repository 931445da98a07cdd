"""Converting many recordings. One bad file never stops the rest."""

from __future__ import annotations

import zipfile
from collections import Counter
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from rvc.core.audio.decode import read_recording
from rvc.core.audio.media import probe
from rvc.core.errors import AudioError
from rvc.core.events import Progress, Report, notice, silent
from rvc.core.files import StrPath, atomic_write, check_writable
from rvc.core.outputs import RECORD_NAME, Identity, Outputs
from rvc.core.settings.conversion import AudioFormat, ConversionSettings
from rvc.core.workspace import Workspace
from rvc.voices.saved_settings import with_saved
from rvc.workflows.convert.file import (
    FileConversion,
    VoiceLike,
    convert_into,
    origin_of,
    voice_fields,
)
from rvc.workflows.convert.lines import Batch, Batches, Line, as_json
from rvc.workflows.many_files import (
    Input,
    gathered,
    with_worded_notes,
    without_outcomes,
    work_through,
)
from rvc_infer.frames import CONTENT_RATE_HZ

if TYPE_CHECKING:
    from rvc_infer.engine.offline import Pipeline


class ConvertBatch(FileConversion):
    kind: ClassVar[str] = "batch"

    sources: tuple[Path, ...]  # files, folders and zips
    output: Path
    archive: Path | None = None

    def run(self, workspace: Workspace, report: Report) -> dict[str, Any]:
        with gathered(self.sources, [self.output], workspace, report) as inputs:
            check_writable(self.output / RECORD_NAME)
            files = self._convert_all(inputs, workspace, report)
        written = [Path(path) for file in files for path in file["outputs"]]
        if self.archive and written:
            report(Progress("Packing the zip"))
            _pack(self.archive, written, self.output)
        return {"outputs": [str(path) for path in written], "files": files}

    def _convert_all(
        self, inputs: list[Input], workspace: Workspace, report: Report
    ) -> list[dict[str, Any]]:
        on_each_gpu = [self.changed(device=device) for device in self.device.split(",")]
        pipelines = [task.open_pipeline(workspace, report) for task in on_each_gpu]
        batch, names = self._recall(inputs, pipelines[0], report)
        outputs = Outputs(self.output, [*(each.path for each in inputs), *self.inputs(workspace)])
        usual_recipe = self.recipe(workspace)

        def convert(
            task: ConvertBatch, pipeline: Pipeline, item: Input, listen: Report
        ) -> dict[str, Any]:
            probe(item.path)
            line, recipe = batch.lines[names[item]], usual_recipe
            if (settings := self.settings.changed(**line.own_settings)) != self.settings:
                listen(notice("It keeps the settings that it was last made with."))
                task = task.changed(settings=settings)
                pipeline, recipe = task.open_pipeline(workspace, listen), task.recipe(workspace)
            origin = origin_of(line.source, batch.voice, recipe, line.speaker, settings)
            wanted = self.output / f"{names[item]}.{self.format or batch.format}"
            target = outputs.target(wanted, origin)
            if is_skipped := self.skip_done and target.is_done:
                target.tell_name(listen)
            else:
                recording = read_recording(item.path, CONTENT_RATE_HZ, report=listen)
                convert_into(target, pipeline, recording, line.speaker, None, listen)
            return {
                "status": "skipped" if is_skipped else "converted",
                "outputs": [str(target.path)],
                "semitones": target.facts["semitones"],
            }

        workers = [partial(convert, *each) for each in zip(on_each_gpu, pipelines, strict=True)]
        return work_through(inputs, "Converting", workers, report)

    def _recall(
        self, inputs: list[Input], pipeline: Pipeline, report: Report
    ) -> tuple[Batch, dict[Input, str]]:
        """Bring the folder's record of this batch up to date. Return it, and each input's line."""
        sources: dict[Input, Identity] = {}
        for item in inputs:
            with suppress(OSError):  # Converting it will say what is wrong.
                sources[item] = item.identity()
        voice, batches = Identity.of(pipeline.voice.path), Batches(self.output)
        batch = batches.find(voice, sources.values()) or Batch(voice=voice)
        known = {item: batch.name_of(source) for item, source in sources.items()}
        are_loose = set(self.sources) == {item.path for item in inputs}
        is_redo = are_loose and all(known.values()) and len(known) < len(batch.lines)
        names = {item: (is_redo and known[item]) or item.name for item in sources}
        earlier = dict(batch.lines)
        if not is_redo:
            batch.settings, batch.format = as_json(self.settings), self.format or "wav"
            batch.lines = {} if not are_loose else batch.lines
        batch.voice = voice
        for item, source in sources.items():
            line = earlier.get(known[item] or "") or Line(source=source)
            batch.lines[names[item]] = line.model_copy(update={"source": source})
            if is_redo:
                batch.redo(names[item], self.settings)
        _find_speakers(batch, names, pipeline, report)
        batches.save(batch)
        return batch, names


def convert_batch(
    voice: VoiceLike,
    folder: StrPath,
    output: StrPath,
    *,
    format: AudioFormat | None = None,
    skip_done: bool = True,
    device: str = "auto",
    workspace: StrPath | None = None,
    report: Report = silent,
    **settings: Any,
) -> list[dict[str, Any]]:
    """Convert a folder or a zip. Return each file's source, status, outputs and notes."""
    fields, home = voice_fields(voice, device, workspace)
    task = ConvertBatch.of(
        sources=[folder],
        output=output,
        format=format,
        skip_done=skip_done,
        settings=ConversionSettings.of(**with_saved(fields["voice"], settings, home, report)),
        **fields,
    )
    return with_worded_notes(task.run(home, without_outcomes(report))["files"])


def _find_speakers(
    batch: Batch, names: dict[Input, str], pipeline: Pipeline, report: Report
) -> None:
    """One speaker's lines take one shift, so that a high line stays higher than a low one."""
    voice_range, mode = pipeline.voice.pitch_range, pipeline.settings.auto_pitch
    if mode == "off" or voice_range is None or not pipeline.voice.uses_pitch:
        return
    new, measured = [item for item in names if not batch.lines[names[item]].speaker], {}
    for done, item in enumerate(new):
        report(Progress("Following the pitch", done, len(new), item.path.name))
        with suppress(AudioError):
            if register := pipeline.measure(read_recording(item.path, CONTENT_RATE_HZ)):
                measured[names[item]] = register
    batch.find_speakers(measured)
    for speaker, count in Counter(batch.lines[name].speaker for name in names.values()).items():
        if speaker:
            report(
                notice(
                    "Recordings around {hz:.0f} Hz ({count}) all move by {semitones:+.1f} "
                    "semitones.",
                    hz=speaker.median_hz,
                    count=count,
                    semitones=speaker.semitones_into(voice_range, mode),
                )
            )


def _pack(archive: Path, files: list[Path], folder: Path) -> None:
    with atomic_write(archive) as file, zipfile.ZipFile(file, "w", strict_timestamps=False) as pack:
        for path in files:
            name = str(path.relative_to(folder)).encode(errors="surrogateescape")
            pack.write(path, name.decode(errors="replace"))
