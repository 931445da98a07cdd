"""How live audio is converted."""

from typing import Annotated

from pydantic import Field

from rvc.core.settings.base import Settings
from rvc.core.settings.conversion import ConversionSettings, Use, use_of


class LiveSettings(ConversionSettings):
    gate_db: Annotated[float, ConversionSettings.model_fields["gate_db"]] = -60
    bypass: bool = Field(
        default=False, title="Bypass", description="Passes your own voice through, unchanged."
    )
    mute: bool = Field(default=False, title="Mute", description="Sends no sound at all.")
    input_gain_db: float = Field(
        default=0, ge=-24, le=24, title="Input gain",
        description="In dB. Makes the microphone louder or quieter, before the noise gate.",
    )  # fmt: skip
    output_gain_db: float = Field(
        default=0, ge=-24, le=24, title="Output gain",
        description="In dB. Makes the new voice louder or quieter.",
    )  # fmt: skip
    block_ms: Annotated[int, Use(live="fixed")] = Field(
        default=0,
        ge=0,
        le=1500,
        title="Block length",
        description="In milliseconds. 0 measures this computer and takes the shortest that holds.",
    )


class MonitorSettings(Settings):
    monitor_gain_db: float = Field(
        default=0, ge=-40, le=12, title="Monitor gain",
        description="In dB. Changes only how loudly you hear yourself.",
    )  # fmt: skip


def live_settings(*uses: str) -> list[str]:
    return [name for name in LiveSettings.model_fields if use_of(LiveSettings, name).live in uses]


# These can change while the sound runs. Any other setting needs a new stream.
ADJUSTABLE = frozenset(live_settings("adjustable"))
# These go with a room and its devices, whatever the voice.
OF_THE_ROOM = ("gate_db", "denoise", "input_gain_db", "output_gain_db")
