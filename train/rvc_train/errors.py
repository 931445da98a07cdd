from rvc.core.errors import RvcError


class TrainingError(RvcError):
    """An experiment is not ready for a stage, or its training cannot go on."""


class DatasetError(RvcError):
    """A record that is kept beside a folder's clips, such as their transcripts, cannot be read."""
