"""Putting new vocals where the old ones were, and bringing the whole to its loudness."""

import math

import numpy as np
from pydantic import Field

from rvc.core.audio.effects import with_limiter, with_space, with_tone
from rvc.core.audio.loudness import SILENCE_LUFS, loudness_lufs
from rvc.core.audio.mixing import pan_gains, weighted_sum, with_gains
from rvc.core.audio.spool import Spool
from rvc.core.settings.base import Settings
from rvc.core.settings.effects import EffectSettings
from rvc.workflows.cover.placement import Placement, hop_samples


class MixSettings(Settings):
    vocal_level: float = Field(
        default=0, ge=-20, le=20, title="Vocal level",
        description="In dB. At 0 the new vocal is as loud as the original one.",
    )  # fmt: skip
    reverb: float = Field(
        default=0, ge=0, le=1, title="Reverb",
        description="Adds the sound of a hall to the new vocal.",
    )  # fmt: skip
    match_vocal: bool = Field(
        default=True, title="Place it like the old vocal",
        description="It follows the old vocal's level and stereo position, and gets as much room.",
    )  # fmt: skip
    backing_voice: str = Field(
        default="", title="Voice of the backing vocals",
        description="Converts them too. By default they stay as they are.",
    )  # fmt: skip
    backing_level: float = Field(
        default=0, ge=-20, le=20, title="Backing level", description="In dB."
    )


def placed(
    vocal: Spool,
    harmony: Spool | None,
    old: Placement,
    effects: EffectSettings,
    mix: MixSettings,
    level_db: float,
) -> list[Spool]:
    """Return a mono vocal in stereo, `level_db` above the old one, and then any harmony."""
    effects, toned = _with_room(effects, old, mix), with_tone(vocal, effects)
    riding = old.riding_gains(toned) if mix.match_vocal else np.ones(1)
    panning = pan_gains(old.places if mix.match_vocal else np.zeros(1))
    parts = [with_gains(toned, riding[:, None] * panning, hop_samples(vocal))]
    if harmony:
        parts.append(with_gains(with_tone(harmony, effects), riding, hop_samples(vocal)))
    parts = [with_space(part, effects) for part in parts]
    found = loudness_lufs(parts[0])
    gain = 10 ** ((level_db + (old.lufs - found if found > SILENCE_LUFS else 0)) / 20)
    parts = [weighted_sum((gain, part)) for part in parts]
    # The whole cover is limited below -1 dB in any case.
    return [with_limiter(part, effects) for part in parts] if effects.limiter_db < -1 else parts


def _with_room(effects: EffectSettings, old: Placement, mix: MixSettings) -> EffectSettings:
    """A preset's own reverb takes the place of the old room. The Reverb control adds to either."""
    if mix.match_vocal and old.reverb and not effects.reverb:
        seconds = max(old.reverb_seconds, effects.reverb_seconds * (mix.reverb > old.reverb))
        effects = effects.changed(reverb=old.reverb, reverb_seconds=seconds)
    return effects.changed(reverb=min(math.hypot(effects.reverb, mix.reverb), 1))
