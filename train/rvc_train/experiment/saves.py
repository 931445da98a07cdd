"""The saves to choose from. Each is a voice, with a clip to hear and its validation distance."""

from __future__ import annotations

import shutil
from dataclasses import dataclass
from pathlib import Path

from rvc_train.errors import TrainingError
from rvc_train.experiment.folder import Experiment
from rvc_train.experiment.records import Record

_RECORD_NAME = "save.json"


class Scores(Record):
    """Written last, so that a save without it is known to be unfinished."""

    epoch: float
    mel_distance: float
    is_lively: bool  # False for a steady tone or hiss
    held_out: list[str]
    generation: int = 0  # of the dataset


@dataclass(frozen=True)
class SaveFiles:
    folder: Path
    voice_suffix: str

    @classmethod
    def of(cls, experiment: Experiment, step: int) -> SaveFiles:
        return cls(experiment.folder / "saves" / str(step), experiment.kind.voice_suffix)

    @property
    def voice(self) -> Path:
        return self.folder / f"voice{self.voice_suffix}"

    @property
    def preview(self) -> Path:
        return self.folder / "preview.wav"

    @property
    def original(self) -> Path:
        return self.folder / "original.wav"

    @property
    def spectrogram(self) -> Path:
        return self.folder / "spectrogram.png"

    @property
    def record(self) -> Path:
        return self.folder / _RECORD_NAME


@dataclass(frozen=True)
class Save:
    step: int
    epoch: float
    mel_distance: float
    is_best: bool
    is_lively: bool
    files: SaveFiles
    generation: int
    is_comparable: (
        bool  # with the latest: trained on the same recordings, measured on the same clips
    )


def list_saves(experiment: Experiment) -> list[Save]:
    """Oldest first. The best is judged among those that can be compared with the latest."""
    found = {
        int(path.parent.name): scores
        for path in experiment.folder.glob(f"saves/*/{_RECORD_NAME}")
        if path.parent.name.isdecimal() and (scores := _read_scores(path))
    }
    trials = {step: (scores.generation, scores.held_out) for step, scores in found.items()}
    rivals = [step for step in found if trials[step] == trials[max(found)]]
    best = min(rivals, key=lambda step: (found[step].mel_distance, -step), default=None)
    return [
        Save(
            step, s.epoch, s.mel_distance, step == best, s.is_lively,
            SaveFiles.of(experiment, step), s.generation, step in rivals,
        )
        for step, s in sorted(found.items())
    ]  # fmt: skip


def prune_saves(experiment: Experiment) -> None:
    for save in list_saves(experiment)[: -experiment.settings.keep_saves]:
        if not save.is_best:
            save.files.record.unlink()
            shutil.rmtree(save.files.folder, ignore_errors=True)  # it may be playing, on Windows


def find_save(experiment: Experiment, which: int | str) -> Save:
    """`which` is a step, "best" or "last"."""
    saves = list_saves(experiment)
    if not saves:
        raise TrainingError("{name} has no saves yet. Train it first.", name=experiment.name)
    for save in reversed(saves):
        if str(which) in ("last", str(save.step)) or (which == "best" and save.is_best):
            return save
    raise TrainingError(
        "{name} has no save {which}. Choose best, last, or one of the steps {steps}.",
        name=experiment.name,
        which=which,
        steps=", ".join(str(save.step) for save in saves),
    )


def _read_scores(path: Path) -> Scores | None:
    try:
        return Scores.read(path)
    except TrainingError:
        return None
