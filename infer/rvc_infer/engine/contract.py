"""What the live engine asks of a voice, whatever its kind."""

from dataclasses import dataclass
from typing import Protocol

from rvc.core.audio.spool import Samples
from rvc.core.settings.conversion import ConversionSettings
from rvc_infer.pitch.track import Track


@dataclass(frozen=True)
class Window:
    """The last 3 s or more of the input, up to now. It starts out as silence.

    Frame i is centred on sample 160 * i. The newest two values of the pitch are guesses, and the
    next window corrects them.
    """

    audio: Samples  # 16 kHz, high-passed
    source_f0_hz: Track  # as spoken
    f0_hz: Track  # as it should come out
    fresh_frames: int  # how many are new since the last window; even, and from 2 to 150


class BlockRenderer(Protocol):
    """Keeps its own state. The engine does pitch, loudness, the gate and the sample rates."""

    delay_frames: int  # its look-ahead

    def __call__(self, window: Window, settings: ConversionSettings) -> Samples:
        """Continue the output by `fresh_frames`, up to `delay_frames` before the window's end.

        Pitch, formant shift, index rate and protect may change between calls, without a click.
        """
