"""How live audio is converted."""

from typing import Annotated

from pydantic import Field

from rvc.core.settings.conversion import ConversionSettings, Use, use_of


class LiveSettings(ConversionSettings):
    gate_db: Annotated[float, ConversionSettings.model_fields["gate_db"]] = -60
    bypass: bool = Field(
        default=False, title="Bypass", description="Passes your own voice through, unchanged."
    )
    block_ms: Annotated[int, Use(live="fixed")] = Field(
        default=0,
        ge=0,
        le=1500,
        title="Block length",
        description="In milliseconds. 0 measures this computer and takes the shortest that holds.",
    )


def live_settings(*uses: str) -> list[str]:
    return [name for name in LiveSettings.model_fields if use_of(LiveSettings, name).live in uses]


# These can change while the sound runs. Any other setting needs a new stream.
ADJUSTABLE = frozenset(live_settings("adjustable"))
