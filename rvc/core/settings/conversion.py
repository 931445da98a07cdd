"""Settings, declared once: forms, flags and job files take default, range and help from here."""

import reprlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from rvc.core.audio.media import Depth
from rvc.core.errors import SettingsError
from rvc.core.files import expand_home
from rvc.core.settings.validation import cause_of
from rvc_i18n import message

AudioFormat = Literal["wav", "flac", "mp3", "m4a", "ogg", "opus"]
PitchMethod = Literal["auto", "rmvpe", "fcpe", "crepe", "harvest", "dio", "pm"]
AutoPitch = Literal["off", "auto", "speech", "singing"]
Precision = Literal["auto", "exact"]

MIN_OUTPUT_RATE_HZ = 16_000


class Settings(BaseModel):
    """Base of every settings model. A field's title is its label and its description its help."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @field_validator("*")
    @classmethod
    def _expand_home(cls, value: object) -> object:
        if isinstance(value, tuple):
            return tuple(map(cls._expand_home, value))
        return expand_home(value) if isinstance(value, Path) else value

    @classmethod
    def of(cls, **values: Any) -> Self:
        """Validate a user's values, failing with a sentence."""
        try:
            return cls(**values)
        except ValidationError as error:
            problem = error.errors()[0]
            raise refusal(problem, ".".join(map(str, problem["loc"])) or cls.__name__) from None

    def changed(self, **values: Any) -> Self:
        given = {name: getattr(self, name) for name in self.model_fields_set}
        return self.of(**given | values)


def refusal(problem: Mapping[str, Any], name: str) -> SettingsError:
    """Word one of pydantic's complaints about the setting `name`."""
    if problem["type"] == "extra_forbidden":
        return SettingsError("There is no setting called {name}.", name=name)
    if problem["type"] == "missing":
        return SettingsError("The setting {name} is needed.", name=name)
    return SettingsError(
        "{name} cannot be {value}: {cause}.",
        name=name,
        value=reprlib.repr(problem["input"]),
        cause=cause_of(problem),
    )


def output_rate_or_own(rate_hz: int) -> int:
    """To the original library, any rate that is too low means the voice's own."""
    return rate_hz if rate_hz >= MIN_OUTPUT_RATE_HZ else 0


class ConversionSettings(Settings):
    """How a recording is converted."""

    semitones: float = Field(
        default=0, ge=-36, le=36, title="Transpose",
        description="In semitones: 12 is an octave up. Added to automatic pitch when that is on.",
    )  # fmt: skip
    auto_pitch: AutoPitch = Field(
        default="auto", title="Automatic pitch",
        description="Moves the pitch into the voice's own range, unless you transpose. Singing "
        "moves by whole octaves, so that it stays in key; auto tells speech from singing.",
    )  # fmt: skip
    formant_shift: float = Field(
        default=0, ge=-6, le=6, title="Formant shift",
        description="In semitones. Up sounds smaller and brighter, down larger and darker, at the "
        "same pitch.",
    )  # fmt: skip
    pitch_method: PitchMethod = Field(
        default="auto", title="Pitch method",
        description="How the melody is followed. auto takes the best one available, rmvpe first.",
    )  # fmt: skip
    pitch_file: Path | None = Field(
        default=None, title="Pitch file",
        description="Lines of seconds,Hz that replace the detected pitch. They are not transposed.",
    )  # fmt: skip
    filter_radius: int = Field(
        default=3, ge=0, le=7, title="Filter radius",
        description="3 or more smooths the pitch found by harvest and dio.",
    )  # fmt: skip
    fill_unvoiced: bool = Field(
        default=False, title="Fill pitch gaps",
        description="Only for RVC voices trained in the RVC WebUI since July 2026, which expect a "
        "pitch during consonants too.",
    )  # fmt: skip
    index_file: Path | None = Field(
        default=None, title="Index file",
        description="An RVC voice's .index file. By default the one beside the voice.",
    )  # fmt: skip
    index_rate: float = Field(
        default=0.75, ge=0, le=1, title="Index rate",
        description="Higher sounds more like the voice; lower keeps words clearer.",
    )  # fmt: skip
    neighbours: int = Field(
        default=8, ge=1, le=8, title="Neighbours",
        description="How many of the voice's own sounds are blended at each moment. Fewer is "
        "sharper but rougher.",
    )  # fmt: skip
    protect: float = Field(
        default=0.33, ge=0, le=0.5, title="Protect",
        description="Keeps consonants and breaths as recorded. Lower is stronger; 0.5 is off.",
    )  # fmt: skip
    envelope_mix: float = Field(
        default=0.25, ge=0, le=1, title="Envelope mix",
        description="0 follows the recording's loudness; 1 leaves it to the voice.",
    )  # fmt: skip
    speaker: int = Field(
        default=0, ge=0, title="Speaker",
        description="For voices that hold several speakers. Most have only number 0.",
    )  # fmt: skip
    encoder: str | None = Field(
        default=None, title="Encoder",
        description="Only for an RVC voice trained on an encoder that its file does not name: "
        "a name such as spin, or a folder.",
    )  # fmt: skip
    output_rate: int = Field(
        default=0, ge=0, le=192_000, title="Output rate",
        description="In Hz, from 16000 up. 0 keeps the voice's own rate.",
    )  # fmt: skip
    bit_depth: Literal["auto", "16", "24", "32", "float"] = Field(
        default="auto", title="Bit depth",
        description="Of a WAV or FLAC file. auto is as deep as the recording.",
    )  # fmt: skip
    seed: int = Field(
        default=0, ge=0, lt=2**32, title="Seed",
        description="The same seed gives the same result; another gives another take.",
    )  # fmt: skip
    noise_scale: float = Field(
        default=1, ge=0, le=2, title="Noise scale",
        description="The randomness that an RVC voice makes breath and consonants from. 0 is off.",
    )  # fmt: skip
    precision: Precision = Field(
        default="auto", title="Precision",
        description="auto may use narrower numbers where that is faster; exact is always float32.",
    )  # fmt: skip

    @model_validator(mode="before")
    @classmethod
    def _let_a_transposition_stand(cls, values: Any) -> Any:
        """Automatic pitch is on unless a transposition is given, even one of 0."""
        is_given = isinstance(values, dict) and "semitones" in values
        return {"auto_pitch": "off", **values} if is_given else values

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
