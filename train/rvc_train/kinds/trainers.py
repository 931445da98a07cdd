"""The seam between the stages that all trained voices share and each kind's own network.

To add a kind, list it here and in `KindName`, and write a module with the functions of `Recipe`.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, cast

import numpy as np

from rvc.core.audio.spool import Samples
from rvc.core.events import Report
from rvc.voices.info import PitchRange
from rvc_i18n import mark
from rvc_train.experiment.clips import Clip
from rvc_train.settings import TrainingSettings

if TYPE_CHECKING:
    from rvc_infer.runtime import Runtime
    from rvc_train.experiment.folder import Experiment
    from rvc_train.experiment.progress import TrainingProgress
    from rvc_train.loop.process_group import ProcessGroup

# 16 kHz audio to (frames, width) features, 50 a second.
Encode = Callable[[Samples], np.ndarray]


class Trainer(Protocol):
    """Networks and their optimisers. The loop owns the batches, the saves and the reports."""

    largest_batch: int  # that should fit the device
    state_bytes: int
    voice_bytes: int

    def start_fresh(self, report: Report) -> None:
        """Set the first weights, when there is no save to resume."""

    def restore(self, states: Mapping[str, dict[str, Any]], name: str) -> None:
        """Take back what `states` gave. Raise RvcError, naming `name`, if it does not fit."""

    def states(self, position: TrainingProgress) -> dict[str, dict[str, Any]]:
        """Return everything that resuming needs: a checkpoint for each of `Kind.state_files`."""

    def prepare(self, clips: Sequence[Clip]) -> None:
        """Do the work that a clip needs only once, so that it can be timed apart from a step."""

    def step(
        self, clips: Sequence[Clip], position: TrainingProgress, share_done: float
    ) -> dict[str, float]:
        """Learn from one batch, with noise drawn from `position.noise_seed` alone.

        Return scalars by their TensorBoard names; those of losses start with `loss/`.
        """

    def render(self, clip: Clip) -> Samples:
        """Speak a clip from its features as conversion would, the same way every time."""

    def write_voice(self, path: Path, pitch_range: PitchRange | None, notes: str) -> None: ...


class Recipe(Protocol):
    def load_encoder(
        self, settings: TrainingSettings, runtime: Runtime, report: Report
    ) -> Encode: ...

    def make_trainer(self, experiment: Experiment, team: ProcessGroup) -> Trainer: ...


@dataclass(frozen=True)
class Kind:
    """What can be known of a kind without importing torch."""

    module: str
    voice_suffix: str
    state_files: tuple[str, ...]  # a save is PREFIX_<step>.pth for each; the main network first
    encoder: Callable[[TrainingSettings], str]
    feature_folder: Callable[[TrainingSettings], str]  # starts with 3_feature
    curves: Mapping[str, str]  # the scalars that the app draws, and their labels
    usual: Mapping[str, Any] = field(default_factory=dict)  # defaults of its own
    feature_megabytes: int = 10  # for each minute of sound
    has_index_file: bool = True  # else the voice holds its own frames to retrieve from
    counts_extraction: bool = False  # whether the time limit includes pitch and features
    state_version: int = 1  # the format version of its checkpoints

    @property
    def recipe(self) -> Recipe:
        return cast(Recipe, import_module(self.module))


KINDS = {
    "rvc": Kind(
        module="rvc_train.kinds.rvc.trainer",
        voice_suffix=".pth",
        state_files=("G", "D"),
        encoder=lambda settings: settings.encoder,
        feature_folder=lambda settings: f"3_feature{256 if settings.version == 'v1' else 768}",
        curves={
            "loss/g/mel": mark("Spectrum (mel)"),
            "loss/g/kl": mark("Content (KL)"),
            "loss/g/fm": mark("Detail (features)"),
            "loss/d/total": mark("Critic (discriminator)"),
        },
    ),
    "light": Kind(
        module="rvc_train.kinds.light.trainer",
        voice_suffix=".safetensors",
        state_files=("L",),
        encoder=lambda _: "wav2vec2",
        feature_folder=lambda _: "3_feature_light",
        curves={"loss/spectrum": mark("Spectrum"), "loss/envelope": mark("Envelope")},
        # The clock ends its training.
        usual={"minutes": 20, "epochs": 20_000},
        feature_megabytes=40,
        has_index_file=False,
        counts_extraction=True,
        state_version=2,
    ),
}


def usual_settings(kind: str) -> dict[str, Any]:
    """This kind's value of each setting whose default depends on the kind."""
    plain = TrainingSettings()
    keys = {key for each in KINDS.values() for key in each.usual}
    return {key: KINDS[kind].usual.get(key, getattr(plain, key)) for key in sorted(keys)}
