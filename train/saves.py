"""The saves to choose from. Each is a voice, with a clip to hear and its validation distance."""

from __future__ import annotations

import shutil
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from pydantic import Field

from rvc.core.events import Report, notice
from rvc.core.files import checked_name, copy_file, digest
from rvc.core.voice_library import voices_called
from rvc.train.errors import TrainingError
from rvc.train.experiment import Experiment
from rvc.train.records import Record

_RECORD_NAME = "save.json"


class Scores(Record):
    """Written last, so that a save without it is known to be unfinished."""

    epoch: float
    mel_distance: float
    is_lively: bool  # False for a steady tone or hiss
    held_out: list[str]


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


def list_saves(experiment: Experiment) -> list[Save]:
    """Oldest first. The best is judged among those measured on the same clips as the latest."""
    found = {
        int(path.parent.name): scores
        for path in experiment.folder.glob(f"saves/*/{_RECORD_NAME}")
        if path.parent.name.isdecimal() and (scores := _read_scores(path))
    }
    rivals = [step for step in found if found[step].held_out == found[max(found)].held_out]
    best = min(rivals, key=lambda step: (found[step].mel_distance, -step), default=None)
    return [
        Save(
            step, s.epoch, s.mel_distance, step == best, s.is_lively, SaveFiles.of(experiment, step)
        )
        for step, s in sorted(found.items())
    ]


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


def publish(experiment: Experiment, save: Save, name: str, report: Report) -> Path:
    """Copy a save and the index into weights/, replacing only what this experiment put there."""
    target = _free_or_ours(experiment, checked_name(name))
    if experiment.index_path:
        copy_file(experiment.index_path, target.with_suffix(".index"))
    copy_file(save.files.voice, target)
    _write_receipt(experiment, target)
    if target.stem != name.strip():
        report(
            notice(
                "Another voice is called {name}, so this one is {other}.",
                name=name,
                other=target.stem,
            )
        )
    return target


class Receipt(Record):
    digests: dict[str, str] = Field(
        default_factory=dict
    )  # of the voices that the experiment put in weights/, by name


def _write_receipt(experiment: Experiment, voice: Path) -> None:
    receipt = _read_receipt(experiment)
    receipt.digests[voice.name] = digest(voice)
    receipt.write(experiment.folder / "published.json")


def _read_receipt(experiment: Experiment) -> Receipt:
    return Receipt.read(experiment.folder / "published.json") or Receipt()


def _free_or_ours(experiment: Experiment, name: str) -> Path:
    ours = _read_receipt(experiment).digests
    for number in count(1):
        stem = name if number == 1 else f"{name} ({number})"
        target = experiment.workspace.weights / f"{stem}{experiment.kind.voice_suffix}"
        taken = voices_called(stem, experiment.workspace)
        if not taken or (taken == [target] and ours.get(target.name) == digest(target)):
            break
    return target


def _read_scores(path: Path) -> Scores | None:
    try:
        return Scores.read(path)
    except TrainingError:
        return None
