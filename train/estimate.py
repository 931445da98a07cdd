"""How long a training run will take, and how much of the disk."""

from __future__ import annotations

from dataclasses import dataclass

from rvc.i18n import Message, message

_GIGABYTE = 1e9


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
            time=spoken_duration(self.seconds),
            steps=self.steps,
            clips=self.batch_size,
            pace=f"{self.seconds_per_step:.2f}",
            disk=gigabytes(self.disk_bytes),
            free=gigabytes(self.free_bytes),
        )

    def __str__(self) -> str:
        return str(self.message)


def spoken_duration(seconds: float) -> Message:
    if seconds < 100:
        return message("{count} seconds", count=max(round(seconds), 2))
    if seconds < 100 * 60:
        return message("{count} minutes", count=round(seconds / 60))
    if seconds < 48 * 3600:
        return message("{count} hours", count=f"{seconds / 3600:.1f}")
    return message("{count} days", count=round(seconds / 86_400))


def gigabytes(count: float) -> str:
    return f"{max(count / _GIGABYTE, 0.1) if count else 0:.1f}"
