"""Training a voice: each stage alone, or all that are still needed in one call."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rvc.core.audio.folders import find_recordings
from rvc.core.devices import passed_over_card
from rvc.core.errors import RvcError, SettingsError
from rvc.core.events import Notice, Report, notice, silent
from rvc.core.paths import StrPath
from rvc.core.workspace import Home, Workspace
from rvc.workflows.training.dataset import open_dataset
from rvc.workflows.training.publishing import publish
from rvc_train.dataset import recordings
from rvc_train.dataset.check import DatasetCheck, Finding
from rvc_train.dataset.preprocess import adopt_webui_clips, forget_deleted_clips, preprocess
from rvc_train.dataset.slicing import slice_recordings
from rvc_train.experiment.choices import reason_for, suited_kind
from rvc_train.experiment.earlier_runs import follow_dataset
from rvc_train.experiment.features import extract_features
from rvc_train.experiment.folder import Experiment
from rvc_train.experiment.index import build_index
from rvc_train.experiment.saves import Save, find_save, list_saves
from rvc_train.loop import termination
from rvc_train.loop.estimate import Estimate
from rvc_train.loop.launch import run_process_group
from rvc_train.settings import SlicerSettings, TrainingSettings, device_names


def slice_audio(
    source: StrPath, output: StrPath, *, report: Report = silent, **settings: Any
) -> list[Path]:
    """Cut a recording, or a folder or zip of them, on silence. Return the clips' paths.

    Settings: `threshold_db`, `shortest_clip_ms`, `longest_clip_ms`, `shortest_gap_ms` and
    `kept_silence_ms`.
    """
    folder = Path(output).absolute()
    sliced = slice_recordings(
        [Path(source).absolute()], folder, SlicerSettings.of(**settings), report
    )
    clips = (folder / each.file for recording in sliced.values() for each in recording.slices)
    return list(filter(Path.is_file, clips))


class Training:
    """The experiment logs/NAME.

    A stage's keyword arguments are fields of `TrainingSettings`, which the experiment remembers.
    `device` may name several cards: "cuda:0,cuda:1".
    """

    def __init__(
        self,
        name: str,
        *,
        device: str = "auto",
        workspace: Home = None,
        report: Report = silent,
    ) -> None:
        self._experiment = Experiment(name, Workspace.locate(workspace))
        self._device, self._devices = device, device_names(device)
        self._report = termination.stopping_on_request(report)

    @property
    def settings(self) -> TrainingSettings:
        self._experiment.reload()
        return self._experiment.settings

    def preprocess(self, **settings: Any) -> DatasetCheck:
        """Cut the dataset into clips, and say what was found in it."""
        with self._opened(settings, may_recut=True):
            return self._preprocess()

    def extract(self, **settings: Any) -> None:
        """Compute the clips' pitch and content features."""
        with self._opened(settings) as experiment:
            extract_features(experiment, self._devices, self._report)

    def index(self) -> Path:
        """Build the retrieval index in the experiment's folder. Asking for one means RVC."""
        self._experiment.reload()
        becomes_rvc = self._experiment.is_kind_open and not self._experiment.kind.is_rvc
        with self._opened({"kind": "rvc"} if becomes_rvc else {}) as experiment:
            if becomes_rvc:
                self._report(Notice(reason_for("rvc", self._device, experiment.name)))
                extract_features(experiment, self._devices, self._report)
            if not experiment.kind.is_rvc:
                raise SettingsError(
                    "{name} is not an RVC voice, so it has no index file. Training builds all that "
                    "it needs.",
                    name=experiment.name,
                )
            return build_index(experiment, self._report)

    def estimate(self, **settings: Any) -> Estimate:
        """Prepare what is missing, and time a few steps without keeping them."""
        from rvc_train.loop import run as loop
        from rvc_train.loop.process_group import process_group

        with self._opened(settings) as experiment:
            self._prepare(to_train=False)
            if len(self._devices) > 1:
                estimate = run_process_group(experiment, self._devices, self._report, dry_run=True)
                assert estimate
                return estimate
            with process_group(self._devices) as group:
                return loop.dry_run(experiment, group, self._report)

    def train(self, **settings: Any) -> Path:
        """Run every stage that is still needed, and return the voice, which is in weights/.

        Under torchrun every process calls this, and only the first one writes.
        """
        from rvc_train.loop import run as loop
        from rvc_train.loop.process_group import process_group

        experiment = self._experiment
        launches = len(self._devices) > 1 and "WORLD_SIZE" not in os.environ
        with termination.deferred(), process_group(["cpu"] if launches else self._devices) as group:
            if group.leads and (why := passed_over_card(self._device, group.device)):
                self._report(Notice(why))
            if not group.leads:
                group.gather(None)
                experiment.reload()
                loop.train(experiment, group, silent)
                return group.gather(Path())[0]
            with self._opened(settings):
                self._prepare(to_train=True)
                if experiment.kind.is_rvc:
                    build_index(experiment, self._report)
                group.gather(None)
                if launches:
                    run_process_group(experiment, self._devices, self._report)
                else:
                    loop.train(experiment, group, self._report)
                self._comment_on_saves()
                return group.gather(self.take("last"))[0]

    def saves(self) -> list[Save]:
        """Return the saves to choose from, oldest first."""
        if not self._experiment.folder.is_dir():
            raise SettingsError(
                "There is no training at {path}. Check the name.", path=self._experiment.folder
            )
        self._experiment.reload()
        return list_saves(self._experiment)

    def take(self, save: int | str = "best", name: str | None = None) -> Path:
        """Put a save in weights/ with the index. `save` is a step, "best" or "last"."""
        experiment = self._experiment
        experiment.reload()
        return publish(
            experiment, find_save(experiment, save), name or experiment.name, self._report
        )

    @contextmanager
    def _opened(self, changes: Mapping[str, Any], may_recut: bool = False) -> Iterator[Experiment]:
        experiment = self._experiment
        experiment.reload()
        # Before the folder is made, so that a mistyped name or path leaves nothing behind.
        wanted = experiment.settings_with(changes, may_recut, self._device)
        if wanted.dataset and wanted.dataset != experiment.settings.dataset:
            recordings.check_exists(wanted.dataset)
            if wanted.dataset.is_dir():
                find_recordings(wanted.dataset)
        elif not wanted.dataset and not experiment.folder.is_dir():
            experiment.clips()
        with termination.deferred(), experiment.locked():
            adopt_webui_clips(experiment, self._report)
            old, before = experiment.record, experiment.manifest()
            self._remember(changes, may_recut)
            try:
                yield experiment
            except RvcError:
                if before and experiment.manifest() == before:  # The clips are still the old ones.
                    asked = experiment.record.settings.changed(
                        dataset=old.settings.dataset, sample_rate=old.settings.sample_rate
                    )
                    experiment.remember(settings=asked)
                raise

    def _remember(self, changes: Mapping[str, Any], may_recut: bool) -> None:
        experiment = self._experiment
        settings = experiment.settings_with(changes, may_recut, self._device)
        is_automatic = changes.get("kind", "auto") == "auto" and experiment.is_kind_open
        is_news = experiment.is_new or settings.kind != experiment.settings.kind
        if is_news and (is_automatic or settings.kind == suited_kind(self._device)):
            self._report(Notice(reason_for(settings.kind, self._device, experiment.name)))
        learnt = experiment.record.learnt
        if learnt is None and experiment.state_files():  # Older records do not say.
            learnt = experiment.contents() or None
        experiment.remember(settings=settings, is_kind_automatic=is_automatic, learnt=learnt)
        # An interrupted run may have chosen a rate at which it never cut.
        if (manifest := experiment.manifest()) and not experiment.state_files():
            experiment.remember(automatic_rate=f"{manifest.rate_hz // 1000}k")

    def _preprocess(self) -> DatasetCheck:
        with open_dataset(self._experiment, self._report) as found:
            return preprocess(self._experiment, found, self._report)

    def _prepare(self, to_train: bool) -> None:
        experiment, report = self._experiment, self._report
        dataset, before, check = experiment.settings.dataset, experiment.manifest(), None
        if dataset and (dataset.exists() or not (before and before.complete)):
            check = self._preprocess()
            if to_train and follow_dataset(experiment, report):
                check = self._preprocess()  # since that run may have another sample rate
        else:
            if dataset:
                report(notice("{path} is gone, so the clips made from it are used.", path=dataset))
            forget_deleted_clips(experiment)
            if to_train:
                follow_dataset(experiment, report)
        if check and experiment.manifest() != before:
            for said in check.lines():
                report(Finding(said))
        self._check_suits_kind()
        extract_features(experiment, self._devices, report)

    def _check_suits_kind(self) -> None:
        experiment, template = self._experiment, self._experiment.kind.one_speaker_only
        has_speakers = any(clip.speaker for clip in experiment.clips())
        if template and (has_speakers or not experiment.settings.uses_pitch):
            raise SettingsError(template, name=experiment.name)

    def _comment_on_saves(self) -> None:
        saves = self.saves()
        if saves and not saves[-1].is_lively:
            self._report(
                notice(
                    "The voice still sounds more like a steady tone or hiss than like speech. "
                    "Listen to its preview, and train for longer."
                )
            )
        for best in (save for save in saves[:-1] if save.is_best):
            self._report(
                notice(
                    "The voice is the last save, but that of step {step} was closest to the "
                    "held-out clips. Compare them in the Train tab, or use --take best.",
                    step=best.step,
                )
            )
