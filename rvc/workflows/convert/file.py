"""Converting one recording to a file."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from pydantic import Field

from rvc.core.audio.decode import Recording, read_recording
from rvc.core.audio.encode import CONVERTED_TAG, check_output, write_audio
from rvc.core.events import Progress, Report, notice
from rvc.core.files import check_writable
from rvc.core.outputs import Identity, Origin, Outputs, Target, refuse_overwriting
from rvc.core.task import TaskResult
from rvc.core.workspace import Workspace
from rvc.workflows.convert.lines import Line, Script
from rvc.workflows.convert.task import ConversionTask

if TYPE_CHECKING:
    from rvc_infer.engine.offline import Conversion, Converter


class Converted(TaskResult):
    seconds: float
    sample_rate: int
    semitones: float
    timings: dict[str, float]

    @property
    def picture(self) -> Path:
        """Where the before-and-after picture is, if one was drawn."""
        return self.outputs[0].parent / "pictures" / f"{self.outputs[0].name}.png"


class FileConversion(ConversionTask):
    skip_done: bool = Field(
        default=True,
        title="Skip what is done",
        description="Leaves alone the files already converted with this voice and these settings.",
    )

    def origin(self, line: Line, voice: Identity, recipe: str) -> Origin:
        shift = line.speaker if self.settings.auto_pitch != "off" else None
        return Origin(source=line.source, voice=voice, recipe=f"{recipe} {shift}")

    def convert_into(
        self, target: Target, converter: Converter, recording: Recording, line: Line, report: Report
    ) -> Conversion:
        done = converter.convert(recording, report, line.speaker)
        report(Progress("Saving"))
        audio, depth = done.audio, self.settings.depth
        semitones = round(done.semitones, 2)
        target.facts.update(seconds=audio.seconds, sample_rate=audio.rate, semitones=semitones)
        with target.writing(report) as path:
            write_audio(path, audio, self.format, CONVERTED_TAG, recording.media, depth)
        return done


class ConvertFile(FileConversion):
    kind: ClassVar[str] = "convert"

    source: Path
    output: Path
    auto_named: bool = False  # We chose the output's name, and the user at most its folder.
    draws_picture: bool = False

    def run(self, workspace: Workspace, report: Report) -> Converted:
        # What can be refused is refused before any model loads.
        report(Progress("Reading the recording"))
        recording, inputs = read_recording(self.source, report=report), self.inputs(workspace)
        check_output(self.output, self.format, recording.media)
        if not self.auto_named:
            refuse_overwriting(self.output, self.source, *inputs)
        check_writable(self.output)
        line, voice = Line(source=Identity.of(self.source)), Identity.of(inputs[0])
        home, wanted = self.output.parent, self.output
        if found := self._as_line_of_batch(line.source, voice):
            script, name, wanted = found
            script.update({name: line.source}, keep_others=True)
            script.redo(name, self.settings)
            task = self.changed(settings=script.settings_of(name))
            converter = task.converter(workspace, report)
            script.find_speakers({name: self.source}, converter, report)
            script.save()
            home, line = script.folder, script.batch.lines[name]
        else:
            task = self.with_saved(workspace, report)
            converter = task.converter(workspace, report)
        outputs = Outputs(home, [self.source, *inputs])
        origin = task.origin(line, voice, task.recipe(workspace))
        target = Target(outputs if found else None, self.output, self.output, origin)
        if self.auto_named:
            target = outputs.target(wanted, origin)

        def result() -> Converted:
            return Converted(outputs=[target.path], timings=converter.timings, **target.facts)

        is_done = target.is_done and (not self.draws_picture or result().picture.exists())
        if self.skip_done and is_done:
            report(notice("{name} was already made with these settings.", name=target.path.name))
            return result()
        done = task.convert_into(target, converter, recording, line, report)
        if self.draws_picture:
            from rvc.workflows.convert.picture import draw_comparison

            picture = result().picture
            draw_comparison(picture, recording.audio, done.audio, done.source_hz, done.wanted_hz)
        return result()

    def _as_line_of_batch(
        self, source: Identity, voice: Identity
    ) -> tuple[Script, str, Path] | None:
        """A line that is redone lands on its own result. Return that too, as it is wanted."""
        if (script := Script.find(self.output.parent, voice, [source])) is None:
            return None
        name = script.batch.names_of([source])[source]
        ending = self.format or script.batch.format if self.auto_named else self.output.suffix[1:]
        wanted = script.folder / f"{name}.{ending}"
        is_its_place = self.auto_named or self.output in (
            wanted,
            *script.results_of([name], ending),
        )
        return (script, name, wanted) if is_its_place else None
