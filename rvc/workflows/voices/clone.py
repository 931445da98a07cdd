"""Making an instant voice from speech, as a task."""

from pathlib import Path
from typing import ClassVar

from pydantic import Field

from rvc.core.events import Progress, Report
from rvc.core.task import AddedVoices, WarmTask
from rvc.core.workspace import Workspace


class CloneVoice(WarmTask):
    kind: ClassVar[str] = "clone"

    name: str
    recordings: tuple[Path, ...]
    encoder: str = Field(
        default="wav2vec2", title="Encoder", description="wav2vec2, or contentvec."
    )
    overwrite: bool = Field(
        default=False, title="Overwrite", description="Replace an instant voice of the same name."
    )

    def run(self, workspace: Workspace, report: Report) -> AddedVoices:
        report(Progress("Reading the recording"))
        from rvc_infer.kinds.instant.clone import clone_voice

        options = self.model_dump(exclude={"name", "recordings"})
        path = clone_voice(
            self.name, self.recordings, workspace=workspace, report=report, **options
        )
        return AddedVoices(outputs=[path], voice=path.stem)
