"""The stages of training as jobs of the app."""

import filecmp
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

from rvc.core.audio.folders import is_archive
from rvc.core.confinement import is_allowed
from rvc.core.events import Event, Report, notice
from rvc.core.files import copy_file
from rvc.core.paths import free_path, safe_name
from rvc.core.task import AddedVoices, StoredMessage, Task, TaskResult, WarmTask
from rvc.core.workspace import Workspace
from rvc.voices.kinds import KINDS
from rvc.workflows.training.dataset import without_speech
from rvc.workflows.training.experiment import Training
from rvc_train.dataset import recordings
from rvc_train.dataset.check import Finding
from rvc_train.dataset.slicing import slice_recordings
from rvc_train.experiment.folder import Experiment
from rvc_train.settings import SlicerSettings, TrainingSettings

Stage = Literal["preprocess", "extract", "index", "estimate", "train"]


class Sliced(TaskResult):
    recordings: list[str]
    clips: int


class StageResult(AddedVoices):
    estimate: StoredMessage | None = None


class SliceRecordings(Task):
    kind: ClassVar[str] = "slice"
    lane: ClassVar[str] = "slice"

    sources: tuple[Path, ...]
    output: Path
    settings: SlicerSettings

    def run(self, workspace: Workspace, report: Report) -> Sliced:
        sliced = slice_recordings(self.sources, self.output, self.settings, report)
        clips = sum(len(recording.slices) for recording in sliced.values())
        return Sliced(outputs=[self.output], recordings=list(sliced), clips=clips)


class TakeSave(WarmTask):
    kind: ClassVar[str] = "take"

    name: str
    step: int

    def run(self, workspace: Workspace, report: Report) -> AddedVoices:
        voice = Training(self.name, workspace=workspace, report=report).take(self.step)
        return AddedVoices(outputs=[voice], voice=voice.stem)


class RunStage(Task):
    kind: ClassVar[str] = "train"
    outlives_app: ClassVar[bool] = True
    # A step of the full network on a slow CPU, and then a save of more than a gigabyte.
    stop_grace_seconds: ClassVar[float] = 600

    name: str
    stage: Stage
    settings: TrainingSettings
    uploads: tuple[Path, ...] = ()
    # Settings that are left as the experiment remembers them.
    unchanged: tuple[str, ...] = ()

    @classmethod
    def of_experiment(
        cls, experiment: Experiment, settings: TrainingSettings, **fields: Any
    ) -> Self:
        """A path that the machine's owner recorded goes on working where visitors are confined."""
        unchanged = [
            name
            for name, path in experiment.settings
            if isinstance(path, Path) and path == getattr(settings, name) and not is_allowed(path)
        ]
        settings = settings.changed(**dict.fromkeys(unchanged))
        return cls.of(name=experiment.name, settings=settings, unchanged=unchanged, **fields)

    def run(self, workspace: Workspace, report: Report) -> StageResult:
        def relay(event: Event) -> None:
            if not isinstance(event, Finding):
                report(event)

        training = Training(self.name, device=self.device, workspace=workspace, report=relay)
        settings = {name: value for name, value in self.settings if name not in self.unchanged}
        if self.uploads:
            settings["dataset"] = self._keep_uploads(
                Experiment(self.name, workspace).uploads, report
            )
        if self.stage == "preprocess":
            training.preprocess(**settings)
        elif self.stage == "extract":
            training.extract(**settings)
        elif self.stage == "index":
            return StageResult(outputs=[training.index()])
        elif self.stage == "estimate":
            return StageResult(estimate=training.estimate(**settings).message)
        else:
            voice = training.train(**settings)
            has_index = KINDS[training.settings.kind].is_rvc
            index = [voice.with_suffix(".index")] if has_index else []
            return StageResult(outputs=[voice, *index], voice=voice.stem)
        return StageResult()

    def _keep_uploads(self, folder: Path, report: Report) -> Path:
        """The page's own copies are temporary, and training may be resumed weeks later."""
        for upload in self.uploads:
            if not is_archive(upload):
                _keep(upload, folder / safe_name(upload.name))
                continue
            with recordings.opened(upload, folder.parent, (), report, without_speech) as found:
                for name, path in found.paths.items():
                    _keep(path, folder / name)
                for name, cause in found.left_out.items():
                    report(notice("Skipped {name}: {cause}", name=name, cause=cause))
        return folder


def _keep(upload: Path, wanted: Path) -> None:
    kept = wanted.parent.iterdir() if wanted.parent.is_dir() else ()
    if not any(filecmp.cmp(upload, other, shallow=False) for other in kept):
        copy_file(upload, free_path(wanted))
