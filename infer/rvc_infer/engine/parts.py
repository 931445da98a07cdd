"""One run of one voice: what is asked for, and what comes back."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rvc.core.audio.spool import Spool
from rvc.core.settings.conversion import ConversionSettings
from rvc_infer.pitch.track import Track


@dataclass(frozen=True)
class Conversion:
    audio: Spool
    semitones: float
    source_hz: Track  # 100 values a second
    wanted_hz: Track

    @property
    def sung_hz(self) -> Track:
        """Without the gaps filled, which only some voices expect."""
        return np.where(self.source_hz > 0, self.wanted_hz, 0)


@dataclass(frozen=True)
class Part:
    """The lead, a part of the harmony, or a stretch."""

    settings: ConversionSettings
    name: str = ""  # With the lead's recipe and the voice, it says all that shapes this part.
    voice: str = ""  # if not the lead's
    seconds: tuple[int, int] | None = None  # if not the whole recording
    # The pitch as recorded and as it should be sung, in place of following it again.
    melody: Callable[[], tuple[Track, Track]] | None = None


RenderPart = Callable[[Part], Conversion]
