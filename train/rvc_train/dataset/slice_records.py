"""The slicer's record of its clips, which lies beside them."""

from pathlib import Path, PureWindowsPath

from pydantic import BaseModel, Field, field_validator

from rvc.core.confinement import allowed
from rvc.core.records import Record
from rvc_train.errors import DatasetError
from rvc_train.settings import SlicerSettings

RECORD_NAME = "slices.json"


class Slice(BaseModel):
    file: str  # relative to the folder of clips
    start_seconds: float
    stop_seconds: float
    digest: str = ""  # of the file as it was written

    @field_validator("file")
    @classmethod
    def _stay_inside(cls, file: str) -> str:
        if Path(file).anchor or ".." in PureWindowsPath(file).parts:
            raise ValueError(file)
        return file


class SlicedRecording(BaseModel):
    name: str
    digest: str = ""  # of the recording, once every clip is written
    settings: SlicerSettings
    seconds: float
    peaks: list[float]  # enough to draw the waveform
    slices: list[Slice]


class Slices(Record):
    """With it, slicing again replaces its own files and no others."""

    error = DatasetError

    recordings: dict[str, SlicedRecording] = Field(default_factory=dict)  # by the source's path

    @classmethod
    def of(cls, folder: Path) -> "Slices":
        return cls.read(allowed(folder / RECORD_NAME)) or cls()
