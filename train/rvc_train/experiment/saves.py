"""The saves to choose from. Each is a voice, with a clip to hear and its validation distance."""

from __future__ import annotations

import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from rvc_train.errors import TrainingError, TrainingRecord
from rvc_train.experiment.folder import Experiment

_RECORD_NAME = "save.json"


class Scores(TrainingRecord):
    """Written last, so that a save without it is known to be unfinished."""

    epoch: float
    mel_distance: float
    is_lively: bool  # False for a steady tone or hiss
    held_out: list[str]
    generation: int = 0  # of the dataset


@dataclass(frozen=True)
class SaveFiles:
    folder: Path
    voice: Path
    preview: Path
    original: Path
    spectrogram: Path
    record: Path

    @classmethod
    def of(cls, experiment: Experiment, step: int) -> SaveFiles:
        folder, voice = experiment.folder / "saves" / str(step), f"voice{experiment.kind.suffix}"
        names = voice, "preview.wav", "original.wav", "spectrogram.png", _RECORD_NAME
        return cls(folder, *(folder / name for name in names))


@dataclass(frozen=True)
class Save:
    step: int
    epoch: float
    mel_distance: float
    is_best: bool
    is_lively: bool
    files: SaveFiles
    generation: int
    is_comparable: bool  # with the latest: the same recordings, and the same clips held out


def list_saves(experiment: Experiment) -> list[Save]:
    """Oldest first. The best is judged among those that can be compared with the latest."""
    found: dict[int, Scores] = {}
    for path in experiment.folder.glob(f"saves/*/{_RECORD_NAME}"):
        with suppress(TrainingError):  # A damaged save is not offered.
            if path.parent.name.isdecimal() and (scores := Scores.read(path)):
                found[int(path.parent.name)] = scores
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
