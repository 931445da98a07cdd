"""Converting one recording to a file."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias

from cachetools import LRUCache
from pydantic import Field

from rvc import __version__
from rvc.core.audio.decode import Recording, read_recording
from rvc.core.audio.encode import CONVERTED_TAG, check_output, write_audio
from rvc.core.events import Progress, Report, notice
from rvc.core.files import StrPath, check_writable, stamp
from rvc.core.outputs import Identity, Origin, Outputs, Target, recipe_of, refuse_overwriting
from rvc.core.settings.conversion import AudioFormat, ConversionSettings
from rvc.core.task import Task
from rvc.core.workspace import Workspace
from rvc.models.catalogue import CONTENTVEC, ENCODERS, RMVPE, WAV2VEC2
from rvc.models.checkpoints import is_rvc_voice
from rvc.voices.library import find_index, find_voice
from rvc.workflows.convert.lines import find_line
from rvc_infer.frames import CONTENT_RATE_HZ
from rvc_infer.pitch.automatic import Register

if TYPE_CHECKING:
    from rvc_infer.engine.offline import Pipeline
    from rvc_infer.engine.rendering import Renderer
    from rvc_infer.runtime import Runtime
    from rvc_infer.voice import Voice

VoiceLike: TypeAlias = "StrPath | Voice"

# Raise it with any change to the sound, so that no earlier result passes for a new one.
METHOD_VERSION = 2

_loaded: LRUCache[object, tuple[Renderer, Runtime]] = LRUCache(2)


class ConversionTask(Task):
    """What every task that converts has in common."""

    lane: ClassVar[str] = "convert"
    warm: ClassVar[bool] = True

    voice: str
    settings: ConversionSettings = ConversionSettings()
    format: AudioFormat | None = Field(
        default=None, title="Format", description="The type of file to write."
    )

    def open_pipeline(self, workspace: Workspace, report: Report) -> Pipeline:
        path = find_voice(self.voice, workspace)
        renderer, runtime = _load(path, workspace, self.device, report)
        from rvc_infer.engine.offline import Pipeline

        return Pipeline(renderer, runtime, self.settings, report)

    def inputs(self, workspace: Workspace) -> list[Path]:
        """The files besides the recording that a conversion reads, the voice first."""
        voice = find_voice(self.voice, workspace)
        files = (voice, self.settings.index_file or find_index(voice), self.settings.pitch_file)
        return [file for file in files if file and file.is_file()]

    def recipe(self, workspace: Workspace) -> str:
        """Sum up everything but the recording that shapes an output."""
        files, encoder = self.inputs(workspace), self.settings.encoder
        usual = CONTENTVEC if is_rvc_voice(files[0]) else WAV2VEC2
        models = [ENCODERS.get(encoder or "", usual).find(workspace), RMVPE.find(workspace)]
        if encoder and encoder not in ENCODERS and Path(encoder).exists():
            models.append(Path(encoder))
        return recipe_of(
            self.settings.model_dump(exclude={"index_file", "pitch_file"})
            | {"files": files, "method": [METHOD_VERSION, __version__]}
            # By size and date: reading them would take longer than a short conversion.
            | {"models": [_sizes_and_dates(model) for model in models if model]}
        )


class FileConversion(ConversionTask):
    skip_done: bool = Field(
        default=True,
        title="Skip what is done",
        description="Leaves alone the files already converted with this voice and these settings.",
    )


class ConvertFile(FileConversion):
    kind: ClassVar[str] = "convert"

    source: Path
    output: Path
    auto_named: bool = False  # We chose the output's name, and the user at most its folder.
    draws_picture: bool = False

    def run(self, workspace: Workspace, report: Report) -> dict[str, Any]:
        # What can be refused is refused before any model loads.
        report(Progress("Reading the recording"))
        recording = read_recording(self.source, CONTENT_RATE_HZ, report=report)
        check_output(self.output, self.format, recording.media)
        if not self.auto_named:
            refuse_overwriting(self.output, self.source, *self.inputs(workspace))
        check_writable(self.output)
        pipeline = self.open_pipeline(workspace, report)
        target, speaker = self._target(workspace)
        picture = target.path.parent / "pictures" / f"{target.path.name}.png"
        if self.skip_done and target.is_done and (picture.exists() or not self.draws_picture):
            report(notice("{name} was already made with these settings.", name=target.path.name))
        else:
            drawn = picture if self.draws_picture else None
            convert_into(target, pipeline, recording, speaker, self.format, report, drawn)
        return {
            "outputs": [str(target.path)],
            **target.facts,
            "timings": pipeline.timings,
            **({"picture": str(picture)} if self.draws_picture else {}),
        }

    def _target(self, workspace: Workspace) -> tuple[Target, Register | None]:
        """A line of a batch lands on its own result, and keeps its speaker's shift."""
        inputs, wanted, speaker = self.inputs(workspace), self.output, None
        source, voice = Identity.of(self.source), Identity.of(inputs[0])
        home, is_recorded = wanted.parent, self.auto_named
        if found := find_line(wanted.parent, voice, source):
            batches, batch, name = found
            ending = f".{batch.format}" if self.auto_named and not self.format else wanted.suffix
            if self.auto_named or wanted == batches.folder / f"{name}{ending}":
                home, wanted, is_recorded = batches.folder, batches.folder / f"{name}{ending}", True
                speaker, batch.lines[name].source = batch.lines[name].speaker, source
                batch.redo(name, self.settings)
                batches.save(batch)
        origin = origin_of(source, voice, self.recipe(workspace), speaker, self.settings)
        outputs = Outputs(home, [self.source, *inputs])
        if self.auto_named:
            return outputs.target(wanted, origin), speaker
        return Target(outputs if is_recorded else None, wanted, wanted, origin), speaker


def origin_of(
    source: Identity,
    voice: Identity,
    recipe: str,
    speaker: Register | None,
    settings: ConversionSettings,
) -> Origin:
    shift = speaker if settings.auto_pitch != "off" else None
    return Origin(source=source, voice=voice, recipe=f"{recipe} {shift}")


def convert_into(
    target: Target,
    pipeline: Pipeline,
    recording: Recording,
    speaker: Register | None,
    audio_format: AudioFormat | None,
    report: Report,
    picture: Path | None = None,
) -> None:
    audio, pitch = pipeline.run(recording, report, speaker)
    report(Progress("Saving"))
    target.facts.update(
        seconds=audio.seconds, sample_rate=audio.rate, semitones=round(pitch.semitones, 2)
    )
    with target.writing(report) as path:
        depth = pipeline.settings.depth
        write_audio(path, audio, audio_format, CONVERTED_TAG, recording.media, depth)
    if picture:
        from rvc.workflows.convert.picture import draw_comparison

        draw_comparison(picture, recording.audio, audio, pitch.source_hz, pitch.wanted_hz)


def voice_fields(
    voice: VoiceLike, device: str, workspace: StrPath | None
) -> tuple[dict[str, str], Workspace]:
    """Return a task's voice and device, and its workspace. A loaded voice brings its own."""
    if isinstance(voice, str | os.PathLike):
        return {"voice": os.fspath(voice), "device": device}, Workspace.locate(workspace)
    fields = {"voice": str(voice.info.path), "device": voice.device if device == "auto" else device}
    return fields, Workspace.locate(workspace or voice.workspace)


def _sizes_and_dates(model: Path) -> list[tuple[int, int]]:
    files = sorted(model.glob("[!.]*")) if model.is_dir() else [model]
    return [(file.stat().st_size, file.stat().st_mtime_ns) for file in files]


def _load(
    path: Path, workspace: Workspace, device: str, report: Report
) -> tuple[Renderer, Runtime]:
    """Keep the latest voices loaded. One whose file has changed is loaded anew."""
    key = stamp(path), workspace, device
    if (loaded := _loaded.get(key)) is None:
        report(Progress("Loading the voice"))
        from rvc_infer.loading import load_renderer
        from rvc_infer.runtime import Runtime

        runtime = Runtime.shared(workspace, device)
        loaded = _loaded[key] = load_renderer(path, runtime), runtime
    return loaded
