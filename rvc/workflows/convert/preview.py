"""A few seconds of the example clip in a voice, to hear what it sounds like."""

from pathlib import Path
from typing import Any, ClassVar

from rvc.core.audio.decode import read_mono, recording_from_samples
from rvc.core.audio.encode import CONVERTED_TAG, write_audio
from rvc.core.events import Report
from rvc.core.settings.conversion import ConversionSettings
from rvc.core.workspace import Workspace
from rvc.voices.library import EXAMPLE_CLIP
from rvc.voices.saved_settings import with_saved
from rvc.workflows.convert.file import ConversionTask
from rvc_infer.frames import CONTENT_RATE_HZ

_SECONDS = 4


class PreviewVoice(ConversionTask):
    kind: ClassVar[str] = "preview"

    @classmethod
    def of_voice(cls, voice: str, workspace: Workspace, **fields: Any) -> "PreviewVoice":
        settings = with_saved(voice, {}, workspace)
        return cls.of(voice=voice, settings=ConversionSettings.of(**settings), **fields)

    def path(self, workspace: Workspace) -> Path:
        """The same voice and settings have the same preview, which is made once."""
        return workspace.output / "previews" / f"{self.recipe(workspace)}.wav"

    def run(self, workspace: Workspace, report: Report) -> dict[str, Any]:
        if not (path := self.path(workspace)).exists():
            speech = read_mono(EXAMPLE_CLIP, CONTENT_RATE_HZ)[: _SECONDS * CONTENT_RATE_HZ]
            recording = recording_from_samples(speech, CONTENT_RATE_HZ, CONTENT_RATE_HZ)
            audio, _ = self.open_pipeline(workspace, report).run(recording, report)
            write_audio(path, audio, comment=CONVERTED_TAG)
        return {"outputs": [str(path)]}
