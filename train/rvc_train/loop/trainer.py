"""What the loop asks of a kind of voice. The table of kinds names the module that makes one."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from rvc.core.audio.spool import Samples
from rvc.core.events import Report
from rvc.voices.info import PitchRange
from rvc_train.experiment.clips import Clip
from rvc_train.experiment.progress import TrainingProgress

# 16 kHz audio to (frames, width) features, 50 a second.
Encode = Callable[[Samples], np.ndarray]


class Trainer(Protocol):
    """Networks and their optimisers. The loop owns the batches, the saves and the reports."""

    state_version: int  # the format of its checkpoints
    counts_extraction: bool  # whether the time limit includes pitch and features
    readers: int  # how many processes should `read` ahead of a graphics card
    largest_batch: int  # that should fit the device
    state_bytes: int
    voice_bytes: int

    def start_fresh(self, report: Report) -> None:
        """Set the first weights, when there is no save to resume."""

    def restore(self, states: Mapping[str, dict[str, Any]], name: str) -> None:
        """Take back what `states` gave. Raise RvcError, naming `name`, if it does not fit."""

    def states(self, progress: TrainingProgress) -> dict[str, dict[str, Any]]:
        """Return everything that resuming needs: a checkpoint for each of its `state_files`."""

    def read(self, clip: Clip) -> Any:
        """Load an example for `step`, with no randomness and without touching the device."""

    def step(self, examples: Sequence[Any], progress: TrainingProgress) -> dict[str, float]:
        """Learn from one batch, with noise drawn from `progress.noise_seed` alone.

        Return scalars by their TensorBoard names; those of losses start with `loss/`.
        """

    def render(self, clip: Clip) -> Samples:
        """Speak a clip from its features as conversion would, the same way every time."""

    def write_voice(self, path: Path, pitch_range: PitchRange | None, notes: str) -> None: ...
