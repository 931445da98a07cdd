"""A stretch of the input, analysed for an instant or a light voice."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

from rvc.core.audio.spool import Samples
from rvc_infer.frames import CONTENT_RATE_HZ, FRAME_SAMPLES
from rvc_infer.pitch.track import Track
from rvc_infer.spectral import world
from rvc_infer.spectral.statistics import Weights, above_pauses, power_of_speech
from rvc_infer.spectral.world import Bands

_BANDS_BELOW_HISS = np.count_nonzero(world.INPUT_BANDS_HZ < 4000)
_ENOUGH_FRAMES = 80
_ENOUGH_LIVE_FRAMES = 400  # Young statistics still move, and the sound with them.
_ENOUGH_VARIETY = 0.5


@dataclass(frozen=True)
class Source:
    """The speech has a power of 1. Frame i is centred on sample 160 * i."""

    audio: Samples  # 16 kHz
    gain: float  # back to the input's own level
    envelope: Bands
    level: NDArray[np.float32]
    heard_hz: Track
    f0_hz: Track  # as it should come out
    voicing: Weights  # from 0 to 1, without steps
    weights: Weights  # how much each frame says about the speaker
    played: slice  # the other frames are context
    is_live: bool = False

    @classmethod
    def analyse(
        cls,
        audio: Samples,
        tracked_hz: Track,
        wanted_hz: Track,
        played: slice,
        live_power: float | None = None,
        has_pitch_file: bool = False,
    ) -> Self:
        """A stream is too short here to show the power of its speech, so it gives that."""
        audio = audio[: len(tracked_hz) * FRAME_SAMPLES]
        powers = np.square(audio).reshape(-1, FRAME_SAMPLES).mean(axis=1)
        gain = (live_power or power_of_speech(powers)) ** 0.5
        audio = audio / np.float32(gain)
        heard_hz = world.refine_pitch(audio, tracked_hz)
        envelope = world.analyse_envelope(audio, CONTENT_RATE_HZ, heard_hz)
        # Pitch trackers run on into an "s", which would then buzz.
        voiced = (tracked_hz > 0) & (_hiss(envelope) < 0.5)
        # A pitch file may voice any frame; filled gaps would only make consonants buzz.
        f0_hz = wanted_hz if has_pitch_file else wanted_hz * voiced * heard_hz / tracked_hz.clip(1)
        level = world.level(envelope, CONTENT_RATE_HZ)
        voicing = gaussian_filter1d(voiced.astype(np.float32), 1)
        weights = above_pauses(level)
        frames = envelope, level, heard_hz * voiced, f0_hz, voicing, weights
        return cls(audio, gain, *frames, played, is_live=live_power is not None)

    def trust(self, frames: float, relative_variety: float) -> float:
        """How far statistics describe a speaker, and not one syllable or note: from 0 to 1."""
        enough = _ENOUGH_LIVE_FRAMES if self.is_live else _ENOUGH_FRAMES
        return min(frames / enough, 1) * min(relative_variety / _ENOUGH_VARIETY, 1) ** 2

    @property
    def vowel_weights(self) -> Weights:
        return np.asarray(self.weights * (self.heard_hz > 0))

    @property
    def sibilance(self) -> Weights:
        return np.asarray(self.weights * (4 * _hiss(self.envelope) - 2.2).clip(0, 1))


def _hiss(envelope: Bands) -> Weights:
    """The share of each frame's power that lies above 4 kHz."""
    return 1 - np.exp(world.log_power(envelope[:, :_BANDS_BELOW_HISS]) - world.log_power(envelope))
