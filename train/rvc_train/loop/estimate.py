"""How long a training run will take, and how much of the disk."""

from dataclasses import dataclass
from statistics import fmean

from rvc_i18n import Message, duration, message
from rvc_train.errors import gigabytes

_FEWEST_TIMED_STEPS, _MOST_TIMED_STEPS = 4, 40
_TIMED_SECONDS = 10


class StepTimes:
    """The pace of the first steps, without what only the start of a run costs."""

    def __init__(self) -> None:
        self._steps: list[float] = []
        self._preparing, self._new_clips = 0.0, 0

    def add(self, seconds: float, preparing: float, new_clips: int) -> None:
        if not self.are_enough:
            self._steps.append(seconds)
            self._preparing += preparing
            self._new_clips += new_clips

    @property
    def share_done(self) -> float:
        count = len(self._steps)
        wanted = max(count / _MOST_TIMED_STEPS, sum(self._steps) / _TIMED_SECONDS)
        return min(wanted, count / _FEWEST_TIMED_STEPS, 1)

    @property
    def are_enough(self) -> bool:
        return self.share_done == 1

    @property
    def seconds_per_step(self) -> float:
        """The first quarter warms up."""
        return fmean(self._steps[len(self._steps) // 4 :])

    @property
    def seconds_per_new_clip(self) -> float:
        return self._preparing / self._new_clips


@dataclass(frozen=True)
class Estimate:
    seconds: float  # still to go, without the time that saving takes
    seconds_per_step: float
    steps: int
    batch_size: int
    disk_bytes: int  # still to be written, at the most
    free_bytes: int

    @property
    def message(self) -> Message:
        return message(
            "Training will take about {time}, plus saving. Steps: {steps}, with a batch size of "
            "{clips}, measured at {pace} seconds each. It needs up to {disk} GB of disk, and "
            "{free} GB are free.",
            time=duration(self.seconds),
            steps=self.steps,
            clips=self.batch_size,
            pace=f"{self.seconds_per_step:.2f}",
            disk=gigabytes(self.disk_bytes),
            free=gigabytes(self.free_bytes),
        )

    def __str__(self) -> str:
        return str(self.message)
