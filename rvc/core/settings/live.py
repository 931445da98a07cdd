"""How live audio is converted."""

from pydantic import Field

from rvc.core.settings.conversion import ConversionSettings

# These can change while the sound runs. Any other setting needs a new stream.
ADJUSTABLE = frozenset(
    "semitones auto_pitch formant_shift index_rate neighbours protect envelope_mix noise_scale "
    "gate_db bypass".split()
)


class LiveSettings(ConversionSettings):
    gate_db: float = Field(
        default=-60,
        ge=-90,
        le=0,
        title="Noise gate",
        description="In dB. Quieter sound is muted: raise it until the room's noise stops.",
    )
    bypass: bool = Field(
        default=False, title="Bypass", description="Passes your own voice through, unchanged."
    )
    block_ms: int = Field(
        default=0,
        ge=0,
        le=1500,
        title="Block length",
        description="In milliseconds. 0 measures this computer and takes the shortest that holds.",
    )
    cache: bool = Field(
        default=True,
        title="Cache",
        description="Off, an RVC voice computes 2.5 s again for every block, as the original does.",
    )
