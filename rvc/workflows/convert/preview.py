"""A few seconds of the example clip in a voice, to hear what it sounds like."""

from typing import ClassVar

from rvc.core.audio.decode import read_recording, recording_from_samples
from rvc.core.audio.encode import CONVERTED_TAG, write_audio
from rvc.core.events import Report, silent
from rvc.core.task import TaskResult
from rvc.core.workspace import Workspace
from rvc.voices.library import EXAMPLE_CLIP
from rvc.workflows.convert.task import ConversionTask

_SECONDS = 4


class PreviewVoice(ConversionTask):
    kind: ClassVar[str] = "preview"

    def run(self, workspace: Workspace, report: Report) -> TaskResult:
        """The same voice and settings have the same preview, which is made once."""
        task = self.with_saved(workspace, silent)
        if not (path := workspace.output / "previews" / f"{task.recipe(workspace)}.wav").exists():
            speech = read_recording(EXAMPLE_CLIP).audio
            recording = recording_from_samples(speech.read(0, _SECONDS * speech.rate), speech.rate)
            audio = task.converter(workspace, report).convert(recording, report).audio
            write_audio(path, audio, comment=CONVERTED_TAG)
        return TaskResult(outputs=[path])
