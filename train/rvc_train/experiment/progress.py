"""How far a training run has come. With the seed, this fixes everything that happens next."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from rvc_train.settings import TrainingSettings


@dataclass(frozen=True)
class TrainingProgress:
    step: int = 0
    epochs_done: int = 0
    batches_done: int = 0  # in the epoch under way
    batches_per_epoch: int = 1
    seconds: float = 0

    @property
    def epochs(self) -> float:
        return self.epochs_done + self.batches_done / self.batches_per_epoch

    @property
    def last_epoch(self) -> int:
        """The epoch of the latest step, counted from 1."""
        return self.epochs_done + bool(self.batches_done)

    def with_epochs_of(self, batches: int) -> TrainingProgress:
        """Keep the place within the epoch when the batch size or the dataset has changed."""
        done = self.batches_done * batches // self.batches_per_epoch
        return replace(self, batches_done=done, batches_per_epoch=batches)

    def after_step(self, seconds: float) -> TrainingProgress:
        finished, done = divmod(self.batches_done + 1, self.batches_per_epoch)
        return replace(
            self,
            step=self.step + 1,
            epochs_done=self.epochs_done + finished,
            batches_done=done,
            seconds=self.seconds + seconds,
        )

    def share_done(self, settings: TrainingSettings) -> float:
        by_time = self.seconds / (60 * settings.minutes) if settings.minutes else 0
        return min(max(self.epochs / settings.epochs, by_time), 1)

    def noise_seed(self, seed: int, rank: int) -> int:
        return int(np.random.SeedSequence([seed, self.step, rank]).generate_state(1)[0])
