"""The settings of the slicer and of an experiment."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from rvc.core.errors import SettingsError
from rvc.core.settings.base import Settings
from rvc.core.settings.conversion import PitchMethod, Precision
from rvc.voices.kinds import TRAINABLE

if TYPE_CHECKING:
    KindChoice = str
else:
    KindChoice = Literal[("auto", *TRAINABLE)]
RateName = Literal["32k", "40k", "48k"]
RATES_HZ: dict[RateName, int] = {"32k": 32_000, "40k": 40_000, "48k": 48_000}
USUAL_RATE: RateName = "40k"
RvcEncoder = Literal[
    "contentvec", "spin", "spin-v2", "chinese-hubert-base", "japanese-hubert-base",
    "korean-hubert-base",
]  # fmt: skip


class SlicerSettings(Settings):
    """Where a recording is cut. The defaults are those of training."""

    threshold_db: float | None = Field(
        default=None, ge=-80, le=-10, title="Silence level",
        description="In dB. Left empty, it follows each recording's own level and noise.",
    )  # fmt: skip
    shortest_clip_ms: int = Field(
        default=1500, ge=300, le=20_000, title="Shortest clip",
        description="In milliseconds. No cut is made sooner than this after the last one.",
    )  # fmt: skip
    longest_clip_ms: int = Field(
        default=15_000, ge=1000, le=600_000, title="Longest clip",
        description="In milliseconds. A longer phrase is cut at its quietest place.",
    )  # fmt: skip
    shortest_gap_ms: int = Field(
        default=400, ge=60, le=3000, title="Shortest pause",
        description="In milliseconds. Shorter pauses are not cut. Lower it for more clips.",
    )  # fmt: skip
    kept_silence_ms: int = Field(
        default=500, ge=30, le=3000, title="Silence kept",
        description="In milliseconds: the most that stays at each end of a clip.",
    )  # fmt: skip


class TrainingSettings(Settings):
    """How a voice is trained. An experiment remembers these from one run to the next."""

    dataset: Path | None = Field(
        default=None, title="Folder of recordings",
        description="Audio or video of the voice alone, subfolders included. A zip or one file "
        "will do too. Ten clean minutes are enough.",
    )  # fmt: skip
    kind: KindChoice = Field(
        default="auto", title="Kind of voice",
        description="rvc works in every RVC program, and needs a graphics card to train. light "
        "trains on any computer, and works in RVC Studio. auto suits the hardware.",
    )  # fmt: skip
    sample_rate: Literal["auto", RateName] = Field(
        default="auto", title="Sample rate",
        description="Higher keeps more treble, if the recordings have it. auto follows them.",
    )  # fmt: skip
    version: Literal["v2", "v1"] = Field(
        default="v2", title="RVC version", description="v2, unless an old program needs v1.",
    )  # fmt: skip
    uses_pitch: bool = Field(
        default=True, title="Follow pitch",
        description="Needed for singing and for transposing. Without it the voice only speaks.",
    )  # fmt: skip
    speaker_folders: bool = Field(
        default=False, title="One speaker per subfolder",
        description="Trains several speakers into one voice, numbered from 0 in order of name.",
    )  # fmt: skip
    person: int = Field(
        default=0, ge=0, title="Person to train on",
        description="When the dataset check hears several people. 0 is everyone.",
    )  # fmt: skip
    clip_seconds: float = Field(
        default=3.7, ge=1, le=8, title="Clip length",
        description="In seconds. Long phrases are cut to this. Shorter clips need less memory.",
    )  # fmt: skip
    denoise: float = Field(
        default=0, ge=0, le=1, title="Clean-up",
        description="Takes hiss, fans and other noise out of the recording first. 0 is off.",
    )  # fmt: skip
    pitch_method: PitchMethod = Field(
        default="auto", title="Pitch method",
        description="How the melody is followed. auto takes the best one available, rmvpe first.",
    )  # fmt: skip
    encoder: RvcEncoder = Field(
        default="contentvec", title="Encoder",
        description="contentvec, unless your own pretrained files were made for another.",
    )  # fmt: skip
    epochs: int = Field(
        default=200, ge=1, le=20_000, title="Epochs",
        description="Passes over the recordings, in all. Raise it later to train further.",
    )  # fmt: skip
    minutes: float = Field(
        default=0, ge=0, title="Time limit",
        description="In minutes of training, in all. Raise it later to go on; 0 is no limit.",
    )  # fmt: skip
    batch_size: int = Field(
        default=0, ge=0, le=128, title="Batch size",
        description="Clips per step on each device. 0 chooses what fits its memory.",
    )  # fmt: skip
    learning_rate: float = Field(
        default=1e-4, gt=0, le=0.01, title="Learning rate",
        description="How far each step moves. Lower it if training breaks down.",
    )  # fmt: skip
    save_every: int = Field(
        default=10, ge=1, le=1000, title="Save every",
        description="In epochs. It also saves on Stop, and at least every 20 minutes.",
    )  # fmt: skip
    keep_saves: int = Field(
        default=10, ge=1, le=1000, title="Saves kept",
        description="How many of the latest saves stay to choose from. The best always stays.",
    )  # fmt: skip
    mixed_precision: bool = Field(
        default=True, title="Mixed precision",
        description="Faster and smaller, on the cards that are good at it.",
    )  # fmt: skip
    pretrained_generator: Path | None = Field(
        default=None, title="Own pretrained generator",
        description="A G .pth file to start from, in place of the official one.",
    )  # fmt: skip
    pretrained_discriminator: Path | None = Field(
        default=None, title="Own pretrained discriminator",
        description="The D .pth file that goes with it.",
    )  # fmt: skip
    from_scratch: bool = Field(
        default=False, title="Train from scratch",
        description="Starts from nothing, which needs many hours of audio and days on a GPU.",
    )  # fmt: skip
    network: Literal["full", "small"] = Field(
        default="full", title="Network size",
        description="small is for trying the steps quickly, from scratch. It will sound poor.",
    )  # fmt: skip
    seed: int = Field(
        default=1234, ge=0, lt=2**32, title="Seed",
        description="The same seed gives the same order of clips and the same noise.",
    )  # fmt: skip

    @property
    def rate_hz(self) -> int:
        """An experiment's `settings` have the rate that auto came to."""
        return RATES_HZ[USUAL_RATE if self.sample_rate == "auto" else self.sample_rate]

    @property
    def precision(self) -> Precision:
        return "auto" if self.mixed_precision else "exact"


# These shape the network, so they cannot change once it has been trained.
FIXED_BY_TRAINING = ("kind", "sample_rate", "version", "uses_pitch", "encoder", "network")


def device_names(typed: str) -> list[str]:
    """Read one device or several cards: cuda:0,cuda:1, or 0,1, or 0-1 as in the RVC WebUI."""
    words = re.split(r"[,\s]+|(?<=\d)-", typed.strip() or "auto")
    names = [f"cuda:{word}" if word.isdecimal() else word for word in words]
    are_cards = all(re.fullmatch(r"cuda:\d+", name) for name in names)
    if len(names) == 1 or set(names) == {"cpu"} or (are_cards and len(set(names)) == len(names)):
        return names
    raise SettingsError(
        "{typed} is not a list of devices. Use auto, cpu, or card numbers such as 0,1.", typed=typed
    )
