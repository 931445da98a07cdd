"""What a stage is. It is written once, in a form that works live, and files run through that too.

A stage has a second form for a `whole` recording only where RVC's sound depends on the future.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import ClassVar, Literal

import numpy as np

from rvc.core.audio.resample import fit_length
from rvc.core.audio.spool import Samples, Spool
from rvc.core.events import Report
from rvc.core.settings.conversion import ConversionSettings
from rvc.voices.info import VoiceInfo
from rvc_infer.frames import CONTENT_RATE_HZ, FRAME_SAMPLES, STEPS_PER_SECOND
from rvc_infer.pitch.automatic import Register
from rvc_infer.pitch.key import Key, Profile
from rvc_infer.pitch.track import Track
from rvc_infer.runtime import Runtime

# input: at the recording's own rate. content: at 16 kHz, as the voice hears it.
# output: at the voice's rate. mix: the lead and its harmony together.
Place = Literal["input", "content", "output", "mix"]

_BLOCK_SECONDS = 10
_LOOK_AHEAD_FRAMES = 5


@dataclass
class Run:
    """What the stages of one recording or stream share."""

    voice: VoiceInfo
    runtime: Runtime
    report: Report
    register: Register | None = None  # the speaker's, if it is known beforehand
    band: Profile | None = None  # the notes of the music that was taken out
    is_lead: bool = True
    key: Key | None = None  # of a stream, as far as it is known
    heard_hz: Track = field(default_factory=lambda: np.zeros(0))  # the pitch before any stage
    semitones: float = 0  # the transposition, once it is chosen
    gain: float = 1  # by which the input was turned down for the voice to hear it


@dataclass(frozen=True)
class Block:
    samples: Samples  # a multiple of 20 ms. Only a mix stage may make them stereo.
    settings: ConversionSettings  # Live, they may differ from one block to the next.
    # For an output stage: the 16 kHz input from where this block starts, and 50 ms or more past it.
    source: Samples


class AudioStage:
    """One object serves one recording or stream, and keeps its state between blocks."""

    place: ClassVar[Place]
    delay_samples = 0  # by which its output lags. Files are shifted back; live, it adds up.

    def __init__(self, run: Run, rate: int) -> None:
        self.run, self.rate = run, rate

    def is_on(self, settings: ConversionSettings) -> bool:
        return True

    def process(self, block: Block) -> Samples:
        """Return as many samples as the block has."""
        raise NotImplementedError

    def skip(self, block: Block) -> Samples:
        """Live, this takes the place of `process` while the stage is off."""
        return block.samples

    def whole(self, audio: Spool, source: Spool, settings: ConversionSettings) -> Spool:
        size, total = _BLOCK_SECONDS * self.rate, len(audio) + self.delay_samples

        def blocks() -> Iterator[Samples]:
            for start in range(0, total, size):
                steps = -(-min(size, total - start) * STEPS_PER_SECOND // self.rate)
                first = start * CONTENT_RATE_HZ // self.rate
                heard = (2 * steps + _LOOK_AHEAD_FRAMES) * FRAME_SAMPLES
                length = -(-steps * self.rate // STEPS_PER_SECOND)
                samples = fit_length(audio.read(start, start + size), length)
                block = Block(
                    samples, settings, fit_length(source.read(first, first + heard), heard)
                )
                yield self.process(block)[max(self.delay_samples - start, 0) : total - start]

        return Spool.of(blocks(), self.rate)


class PitchStage:
    """It shapes the pitch that the voice is given: 100 values a second, with 0 Hz for none."""

    def __init__(self, run: Run) -> None:
        self.run = run

    def process(self, f0_hz: Track, fresh: slice, settings: ConversionSettings) -> Track:
        """Take the last seconds of a stream, of which the frames `fresh` have not come before."""
        raise NotImplementedError

    def whole(self, f0_hz: Track, own: slice, settings: ConversionSettings) -> Track:
        """`own` are the recording's frames, and the rest is mirrored context."""
        return self.process(f0_hz, own, settings)


def ramped(samples: Samples, gains: list[float]) -> Samples:
    """Apply gains that are given at the edges of a block's frames."""
    frames = len(gains) - 1
    gain = np.interp(np.linspace(0, frames, len(samples), endpoint=False), range(frames + 1), gains)
    return np.asarray((samples.T * gain).T, np.float32)


def frame_powers(samples: Samples, rate: int) -> np.ndarray:
    edges = np.linspace(0, len(samples), len(samples) * 100 // rate + 1).astype(int)
    squares = np.square(samples).reshape(len(samples), -1).mean(axis=1)
    return np.asarray(np.add.reduceat(squares, edges[:-1]) / np.diff(edges))
