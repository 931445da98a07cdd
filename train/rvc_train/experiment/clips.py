"""The clips of an experiment, laid out as in the RVC WebUI, and where each came from."""

from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
from pydantic import BaseModel, Field

from rvc.core.audio.spool import Samples
from rvc.core.files import atomic_write
from rvc_train.errors import TrainingError, TrainingRecord

AUDIO_FOLDER = "0_gt_wavs"
AUDIO_16K_FOLDER = "1_16k_wavs"
COARSE_PITCH_FOLDER = "2a_f0"
PITCH_FOLDER = "2b-f0nsf"
FEATURE_FOLDERS = "3_feature*"
ADOPTED = f"{AUDIO_FOLDER}/"

SHORTEST_CLIP_FRAMES = 50
LONGEST_CLIP_FRAMES = 900


@dataclass(frozen=True)
class Clip:
    root: Path
    name: str
    frames: int  # of 10 ms
    speaker: int
    feature_folder: str

    @property
    def audio_path(self) -> Path:
        return self.root / AUDIO_FOLDER / f"{self.name}.wav"

    @property
    def audio_16k_path(self) -> Path:
        return self.root / AUDIO_16K_FOLDER / f"{self.name}.wav"

    @property
    def coarse_pitch_path(self) -> Path:
        return self.root / COARSE_PITCH_FOLDER / f"{self.name}.wav.npy"

    @property
    def pitch_path(self) -> Path:
        return self.root / PITCH_FOLDER / f"{self.name}.wav.npy"

    @property
    def features_path(self) -> Path:
        return self.root / self.feature_folder / f"{self.name}.npy"


class RecordingQuality(BaseModel):
    """What the dataset check needs to know of one recording."""

    seconds: float
    bandwidth_hz: float
    clipped_share: float
    noise_db: float
    voice_db: float
    pitch_hz: list[float]  # a thin sample of its voiced frames
    digest: str  # of the decoded samples
    outline: list[float]  # its loudness over time, which survives re-encoding


class DatasetFile(BaseModel):
    """One file of the dataset."""

    file_digest: str = ""
    stamp: tuple[int, int] = (0, 0)  # size and time of change, which is all that older records have
    speaker: int = 0
    clips: dict[str, int] = {}  # name to frames
    measures: RecordingQuality | None = None
    skipped: dict[str, Any] | None = None  # the reason, as a Message

    @property
    def is_adopted(self) -> bool:
        """A clip of the RVC WebUI, which no recording can give again."""
        return bool(self.clips) and not self.measures


class Manifest(TrainingRecord):
    """What preprocessing made of a dataset."""

    rate_hz: int
    clip_seconds: float
    denoise: float = 0
    complete: bool = False
    # Never reused, so that nothing computed from an old clip can pass for a new one's.
    next_number: int = 0
    speakers: list[str] = Field(default_factory=list)
    sources: dict[str, DatasetFile] = Field(default_factory=dict)

    def copies(self) -> dict[str, str]:
        """Map each file that repeats another sample for sample to that other."""
        first: dict[tuple[str, int], str] = {}
        originals = {
            name: first.setdefault((source.measures.digest, source.speaker), name)
            for name, source in sorted(self.sources.items())
            if source.measures and source.clips
        }
        return {name: original for name, original in originals.items() if name != original}

    def used(self) -> dict[str, DatasetFile]:
        copies = self.copies()
        return {
            name: source
            for name, source in sorted(self.sources.items())
            if source.clips and name not in copies
        }

    def contents(self) -> list[str]:
        """What there is to learn, whatever the files are called and however they were cut."""
        return sorted(
            f"{source.measures.digest[:16]} {source.speaker}"
            if source.measures
            else ADOPTED + next(iter(source.clips))
            for source in self.used().values()
        )


def first_free_number(root: Path) -> int:
    """There may be clips and features that no manifest lists."""
    paths = chain(root.glob(f"{AUDIO_FOLDER}/*"), root.glob(f"{FEATURE_FOLDERS}/*"))
    numbers = (path.name.partition("_")[0] for path in paths)
    return 1 + max((int(number) for number in numbers if number.isdecimal()), default=-1)


def write_wave(path: Path, samples: Samples, rate: int) -> None:
    from scipy.io import wavfile  # soundfile would swallow the error of a full disk

    with atomic_write(path) as file:
        wavfile.write(file, rate, samples.astype(np.float32))


def read_wave(path: Path) -> Samples:
    try:
        with path.open("rb") as file:
            return np.asarray(soundfile.read(file, dtype="float32")[0])
    except (FileNotFoundError, soundfile.SoundFileError):
        raise _lost(path) from None


def write_array(path: Path, values: np.ndarray) -> None:
    with atomic_write(path) as file:
        np.save(file, values)


def read_array(path: Path) -> np.ndarray:
    try:
        return np.asarray(np.load(path, allow_pickle=False))
    except (FileNotFoundError, ValueError, EOFError):
        raise _lost(path) from None


def _lost(path: Path) -> TrainingError:
    return TrainingError(
        "{path} is missing or damaged. Delete it if it is there, and train again: it will be "
        "made anew from the recordings.",
        path=path,
    )
