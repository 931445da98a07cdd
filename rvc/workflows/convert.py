"""Converting one recording to a file."""

from __future__ import annotations

import hashlib
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import Field

from rvc.core.audio.decode import read_recording
from rvc.core.audio.encode import CONVERTED_TAG, format_of, write_audio
from rvc.core.events import Progress, Report
from rvc.core.files import check_writable, digest
from rvc.core.outputs import refuse_overwriting
from rvc.core.settings import AudioFormat, ConversionSettings
from rvc.core.task import Task
from rvc.core.voice_library import find_index, find_voice
from rvc.core.workspace import Workspace
from rvc.infer.frames import CONTENT_RATE_HZ

if TYPE_CHECKING:
    from rvc.infer.pipeline import Pipeline
    from rvc.infer.rendering import Renderer
    from rvc.infer.runtime import Runtime

_VOICES_KEPT_LOADED = 2
_loaded: dict[object, tuple[Renderer, Runtime]] = {}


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
        from rvc.infer.pipeline import Pipeline

        return Pipeline(renderer, runtime, self.settings, report)

    def recipe(self, workspace: Workspace) -> str:
        """Sum up everything but the recording that shapes an output."""
        voice = find_voice(self.voice, workspace)
        named = ("index_file", "pitch_file")
        files = (voice, self.settings.index_file or find_index(voice), self.settings.pitch_file)
        parts = [self.settings.model_dump_json(exclude=set(named), exclude_defaults=True)]
        parts += [digest(file) for file in files if file and file.is_file()]
        return hashlib.sha256("".join(parts).encode()).hexdigest()[:16]


class ConvertFile(ConversionTask):
    kind: ClassVar[str] = "convert"

    source: Path
    output: Path
    picture: Path | None = None

    def run(self, workspace: Workspace, report: Report) -> dict[str, Any]:
        # What can be refused is refused before any model loads.
        audio_format = format_of(self.output, self.format)
        refuse_overwriting(self.output, self.source)
        report(Progress("Reading the recording"))
        recording = read_recording(self.source, CONTENT_RATE_HZ)
        check_writable(self.output)
        pipeline = self.open_pipeline(workspace, report)
        audio, pitch = pipeline.run(recording, report)
        report(Progress("Saving"))
        write_audio(self.output, audio, audio_format, CONVERTED_TAG)
        if self.picture:
            from rvc.workflows.picture import draw_comparison

            draw_comparison(self.picture, recording.audio, audio, pitch.source_hz, pitch.wanted_hz)
        return {
            "outputs": [str(self.output)],
            "seconds": audio.seconds,
            "sample_rate": audio.rate,
            "semitones": round(pitch.semitones, 2),
            "timings": pipeline.timings,
        }


def _load(
    path: Path, workspace: Workspace, device: str, report: Report
) -> tuple[Renderer, Runtime]:
    """Keep the latest voices loaded. A file that was replaced is loaded anew."""
    key = path, path.stat().st_mtime_ns, workspace, device
    if (loaded := _loaded.pop(key, None)) is None:
        report(Progress("Loading the voice"))
        from rvc.infer.loading import load_renderer
        from rvc.infer.runtime import Runtime

        runtime = Runtime.shared(workspace, device)
        loaded = load_renderer(path, runtime), runtime
    _loaded[key] = loaded
    for stale in list(_loaded)[:-_VOICES_KEPT_LOADED]:
        _loaded.pop(stale, None)
    return loaded
