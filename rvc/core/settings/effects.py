"""What a preset of effects holds, in the order in which the sound passes them."""

from pydantic import Field

from rvc.core.settings.base import Settings
from rvc_i18n import mark


class EffectSettings(Settings):
    high_pass_hz: int = Field(
        default=0, ge=0, le=500, title="High-pass", description="In Hz. Cuts what lies below."
    )
    de_esser: float = Field(
        default=0, ge=0, le=1, title="De-esser", description="Softens sharp s sounds."
    )
    compressor: float = Field(
        default=0, ge=0, le=1, title="Compressor", description="Evens out loud and quiet words."
    )
    bass_db: float = Field(default=0, ge=-12, le=12, title="Bass", description="In dB.")
    middle_db: float = Field(default=0, ge=-12, le=12, title="Middle", description="In dB.")
    treble_db: float = Field(default=0, ge=-12, le=12, title="Treble", description="In dB.")
    reverb: float = Field(
        default=0, ge=0, le=1, title="Reverb", description="At 1 it is as loud as the voice."
    )
    reverb_seconds: float = Field(
        default=1.6, ge=0.2, le=5, title="Reverb length", description="In seconds."
    )
    delay: float = Field(
        default=0, ge=0, le=1, title="Echo", description="At 1 it is as loud as the voice."
    )
    delay_seconds: float = Field(
        default=0.25, ge=0.05, le=1, title="Time between echoes", description="In seconds."
    )
    delay_feedback: float = Field(
        default=0.3, ge=0, le=0.7, title="Echo repeats", description="Higher gives more of them."
    )
    limiter_db: float = Field(
        default=0, ge=-24, le=0, title="Limiter", description="The highest peak, in dB. 0 is off."
    )


_CLEAN = {"high_pass_hz": 80, "de_esser": 0.5, "compressor": 0.4, "limiter_db": -1}
BUILT_IN = {
    mark("none"): EffectSettings(),
    mark("clean"): EffectSettings.of(**_CLEAN),
    mark("warm"): EffectSettings.of(**_CLEAN, bass_db=3, treble_db=-2),
    mark("bright"): EffectSettings.of(**_CLEAN, middle_db=1.5, treble_db=4),
    mark("room"): EffectSettings.of(**_CLEAN, reverb=0.25, reverb_seconds=0.6),
    mark("hall"): EffectSettings.of(**_CLEAN, reverb=0.4, reverb_seconds=2.2),
    mark("echo"): EffectSettings.of(**_CLEAN, reverb=0.15, delay=0.3),
    mark("telephone"): EffectSettings(
        high_pass_hz=500, compressor=1, bass_db=-12, middle_db=9, treble_db=-12, limiter_db=-1
    ),
}
