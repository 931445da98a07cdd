from rvc.core.errors import RvcError
from rvc.core.records import Record


class TrainingError(RvcError):
    """An experiment is not ready for a stage, or its training cannot go on."""


class DatasetError(RvcError):
    """A record that is kept beside a folder's clips, such as their transcripts, cannot be read."""


class TrainingRecord(Record):
    error = TrainingError


def gigabytes(count: float) -> str:
    """For messages about the disk."""
    return f"{max(count / 1e9, 0.1) if count else 0:.1f}"
