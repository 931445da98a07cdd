"""How a recording is converted. Every door makes its controls, flags and fields from these."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from rvc.core.audio.media import Depth
from rvc.core.settings.base import Settings
from rvc_i18n import mark, message

AudioFormat = Literal["wav", "flac", "mp3", "m4a", "ogg", "opus"]
PitchMethod = Literal["auto", "rmvpe", "fcpe", "crepe", "harvest", "dio", "pm"]
AutoPitch = Literal["off", "auto", "speech", "singing"]
Precision = Literal["auto", "exact"]

MIN_OUTPUT_RATE_HZ = 16_000


@dataclass(frozen=True)
class Use:
    """Where a setting is offered. One that does not say is under Output, and can change live."""

    tab: str = mark("Output")
    live: Literal["adjustable", "fixed", "no"] = "adjustable"


PITCH, LIKENESS, RVC = mark("Pitch"), mark("Likeness"), mark("RVC voices")


def use_of(model: type[Settings], name: str) -> Use:
    return next(
        (each for each in model.model_fields[name].metadata if isinstance(each, Use)), Use()
    )


def output_rate_or_own(rate_hz: int) -> int:
    """To the original library, any rate that is too low means the voice's own."""
    return rate_hz if rate_hz >= MIN_OUTPUT_RATE_HZ else 0


def implied_by(given: Collection[str]) -> dict[str, str]:
    """A transposition, even one of 0, is a choice about automatic pitch too."""
    return {"auto_pitch": "off"} if "semitones" in given and "auto_pitch" not in given else {}


class ConversionSettings(Settings):
    """How a recording is converted."""

    auto_pitch: Annotated[AutoPitch, Use(PITCH)] = Field(
        default="auto", title="Automatic pitch",
        description="Moves the pitch into the voice's own range, unless you transpose. Singing "
        "moves by whole octaves, so that it stays in key; auto tells speech from singing.",
    )  # fmt: skip
    semitones: Annotated[float, Use(PITCH)] = Field(
        default=0, ge=-36, le=36, title="Transpose",
        description="In semitones: 12 is an octave up. Added to automatic pitch when that is on.",
    )  # fmt: skip
    formant_shift: Annotated[float, Use(PITCH)] = Field(
        default=0, ge=-6, le=6, title="Formant shift",
        description="In semitones. Up sounds smaller and brighter, down larger and darker, at the "
        "same pitch.",
    )  # fmt: skip
    pitch_method: Annotated[PitchMethod, Use(PITCH, "fixed")] = Field(
        default="auto", title="Pitch method",
        description="How the melody is followed. auto takes the best one available, rmvpe first.",
    )  # fmt: skip
    pitch_file: Annotated[Path | None, Use(PITCH, "no")] = Field(
        default=None, title="Pitch file",
        description="Lines of seconds,Hz that replace the detected pitch. They are not transposed.",
    )  # fmt: skip
    filter_radius: Annotated[int, Use(PITCH, "no")] = Field(
        default=3, ge=0, le=7, title="Filter radius",
        description="3 or more smooths the pitch found by harvest and dio.",
    )  # fmt: skip
    fill_unvoiced: Annotated[bool, Use(RVC, "fixed")] = Field(
        default=False, title="Fill pitch gaps",
        description="Only for RVC voices trained in the RVC WebUI since July 2026, which expect a "
        "pitch during consonants too.",
    )  # fmt: skip
    index_file: Annotated[Path | None, Use(RVC, "fixed")] = Field(
        default=None, title="Index file",
        description="An RVC voice's .index file. By default the one beside the voice.",
    )  # fmt: skip
    index_rate: Annotated[float, Use(LIKENESS)] = Field(
        default=0.75, ge=0, le=1, title="Index rate",
        description="Higher sounds more like the voice; lower keeps words clearer.",
    )  # fmt: skip
    neighbours: Annotated[int, Use(LIKENESS)] = Field(
        default=8, ge=1, le=8, title="Neighbours",
        description="How many of the voice's own sounds are blended at each moment. Fewer is "
        "sharper but rougher.",
    )  # fmt: skip
    protect: Annotated[float, Use(LIKENESS)] = Field(
        default=0.33, ge=0, le=0.5, title="Protect",
        description="Keeps consonants and breaths as recorded. Lower is stronger; 0.5 is off.",
    )  # fmt: skip
    envelope_mix: Annotated[float, Use(LIKENESS)] = Field(
        default=0.25, ge=0, le=1, title="Envelope mix",
        description="0 follows the recording's loudness; 1 leaves it to the voice.",
    )  # fmt: skip
    gate_db: float = Field(
        default=-90, ge=-90, le=0, title="Noise gate",
        description="In dB. Quieter sound is muted: raise it until the room's noise stops. "
        "-90 is off.",
    )  # fmt: skip
    speaker: Annotated[int, Use(RVC, "fixed")] = Field(
        default=0, ge=0, title="Speaker",
        description="For voices that hold several speakers. Most have only number 0.",
    )  # fmt: skip
    encoder: Annotated[str | None, Use(RVC, "fixed")] = Field(
        default=None, title="Encoder",
        description="Only for an RVC voice trained on an encoder that its file does not name: "
        "a name such as spin, or a folder.",
    )  # fmt: skip
    output_rate: Annotated[int, Use(live="no")] = Field(
        default=0, ge=0, le=192_000, title="Output rate",
        description="In Hz, from 16000 up. 0 keeps the voice's own rate.",
    )  # fmt: skip
    bit_depth: Annotated[Literal["auto", Depth], Use(live="no")] = Field(
        default="auto", title="Bit depth",
        description="Of a WAV or FLAC file. auto is as deep as the recording.",
    )  # fmt: skip
    seed: Annotated[int, Use(LIKENESS, "fixed")] = Field(
        default=0, ge=0, lt=2**32, title="Seed",
        description="The same seed gives the same result; another gives another take.",
    )  # fmt: skip
    noise_scale: Annotated[float, Use(RVC)] = Field(
        default=1, ge=0, le=2, title="Noise scale",
        description="The randomness that an RVC voice makes breath and consonants from. 0 is off.",
    )  # fmt: skip
    precision: Annotated[Precision, Use(live="fixed")] = Field(
        default="auto", title="Precision",
        description="auto may use narrower numbers where that is faster; exact is always float32.",
    )  # fmt: skip

    @model_validator(mode="after")
    def _let_a_transposition_stand(self) -> Self:
        vars(self).update(implied_by(self.model_fields_set))
        return self

    @property
    def depth(self) -> Depth | None:
        return None if self.bit_depth == "auto" else self.bit_depth

    @field_validator("bit_depth", mode="before")
    @classmethod
    def _accept_number(cls, value: object) -> object:
        return str(value) if isinstance(value, int) else value

    @field_validator("auto_pitch", mode="before")
    @classmethod
    def _accept_switch(cls, value: object) -> object:
        return ("auto" if value else "off") if isinstance(value, bool) else value

    @field_validator("output_rate")
    @classmethod
    def _refuse_low_rates(cls, rate: int) -> int:
        if 0 < rate < MIN_OUTPUT_RATE_HZ:
            raise ValueError(message("use 0, or at least {limit}", limit=MIN_OUTPUT_RATE_HZ))
        return rate


FILE_SETTINGS = tuple(name for name in ConversionSettings.model_fields if name.endswith("_file"))
