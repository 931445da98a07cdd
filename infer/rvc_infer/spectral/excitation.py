"""What the vocoder filters: the input's own residual at a new pitch, and a synthetic buzz.

The residual is the input with its envelope taken out. It keeps the small irregularities of a real
glottis, whose absence is what makes a vocoder sound like one.
"""

import numpy as np
from scipy.ndimage import binary_dilation

from rvc.core.audio.spool import Samples
from rvc_infer.frames import CONTENT_RATE_HZ, FRAME_SAMPLES
from rvc_infer.pitch.track import Track, fill_unvoiced
from rvc_infer.spectral import world
from rvc_infer.spectral.filters import Spectra, below, filters_at
from rvc_infer.spectral.source import Source
from rvc_infer.spectral.world import INPUT_BANDS_HZ, Bands

CONTEXT_FRAMES = 6

_OVERSAMPLING = 4  # so that linear interpolation is good enough
_TOP_HZ = CONTENT_RATE_HZ / 2
_PITCH_LIMITS_HZ = (25, 4000)
_FAINTEST_RESIDUAL = -4  # in natural-log power


class Noise:
    """White noise that is the same for the same moment, however a sound is cut into blocks."""

    def __init__(self, random: np.random.Generator) -> None:
        self._table = random.standard_normal(1 << 19, dtype=np.float32)

    def __call__(self, start: int, length: int) -> Samples:
        return self._table.take(np.arange(length) + start % len(self._table), mode="wrap")


class Residual:
    """Successive calls continue one sound."""

    def __init__(self, random: np.random.Generator) -> None:
        self._filters, self._noise = filters_at(CONTENT_RATE_HZ), Noise(random)
        self._lead = 0.0  # of the output's phase over the input's, in cycles
        self._position = 0

    def __call__(
        self, source: Source, frames: slice, bandwidth_hz: float
    ) -> tuple[Spectra, Bands, Track]:
        """Give the frames' spectra, the envelope that is left in them, and their bandwidth."""
        start = max(frames.start - CONTEXT_FRAMES, 0)
        span = slice(start, min(frames.stop + CONTEXT_FRAMES, len(source.f0_hz)))
        own = slice(frames.start - start, frames.stop - start)
        heard_hz, f0_hz = source.heard_hz[span], source.f0_hz[span]
        is_moved = (heard_hz > 0) & (f0_hz > 0)
        ratio = np.where(is_moved, f0_hz.clip(*_PITCH_LIMITS_HZ) / heard_hz.clip(1), 0)
        ratio = np.where(binary_dilation(is_moved), fill_unvoiced(ratio), 1)
        kept_hz = np.minimum(bandwidth_hz, _TOP_HZ / ratio)  # What would alias goes first.
        residual = self._whitened(source, span, kept_hz)

        # Random signs leave a burst its timing, and take away any trace of the input's pitch.
        samples = residual[::_OVERSAMPLING]
        first = (self._position - own.start) * FRAME_SAMPLES
        samples = np.copysign(samples, self._noise(first, len(samples)))
        if is_moved.any():
            voicing = per_sample(is_moved.astype(np.float64), FRAME_SAMPLES)
            moved = self._moved(residual, fill_unvoiced(heard_hz), ratio, own)
            samples = (np.sqrt(voicing) * moved + np.sqrt(1 - voicing) * samples).astype(np.float32)
        self._position += own.stop - own.start

        sounding_hz = np.minimum(kept_hz, _highest_sound_hz(source.envelope[span]))
        # Moved down, the input's breathy treble would lie where the voice should be clear.
        moved_hz = sounding_hz * ratio * ratio.clip(max=1)
        edge_hz = np.where(is_moved, moved_hz, np.where(f0_hz > 0, 0, _TOP_HZ))[own]
        left = world.analyse_envelope(samples, CONTENT_RATE_HZ, (f0_hz * is_moved)[own], own.start)
        left = left.clip(_FAINTEST_RESIDUAL) * below(edge_hz, INPUT_BANDS_HZ)
        return self._filters.split(_from_a_hop_before(samples))[own], left, edge_hz

    def _whitened(self, source: Source, span: slice, kept_hz: Track) -> Samples:
        filters, hop = self._filters, _OVERSAMPLING * FRAME_SAMPLES
        audio = source.audio[span.start * FRAME_SAMPLES : span.stop * FRAME_SAMPLES]
        spectra = filters.split(_from_a_hop_before(audio)) * filters.low_pass(kept_hz)
        envelope = np.maximum(source.envelope[span], _floor(source.envelope[span]))
        whitened = filters.join(spectra * filters.response(-envelope), _OVERSAMPLING)
        return whitened[hop:][: len(spectra) * hop]

    def _moved(self, residual: Samples, heard_hz: Track, ratio: Track, own: slice) -> np.ndarray:
        """Read the two nearest periods at the output's phase, and fade from one to the other.

        Unlike PSOLA this needs no pitch marks, and it leaves no gaps when the pitch goes down.
        """
        turns = per_sample(heard_hz, FRAME_SAMPLES) / CONTENT_RATE_HZ
        speed = per_sample(ratio, FRAME_SAMPLES)
        phase, lead = turns.cumsum(), np.append(0, (turns * (speed - 1)).cumsum())
        lead = (lead + self._lead - lead[own.start * FRAME_SAMPLES]) % 1
        self._lead, lead = float(lead[own.stop * FRAME_SAMPLES]), lead[:-1]
        places = np.arange(len(residual))
        later, earlier = (
            np.interp(np.interp(each, phase, places[::_OVERSAMPLING]), places, residual)
            for each in (phase + lead, phase + lead - 1)
        )
        share = np.square(np.sin(np.pi / 2 * lead))
        return np.asarray((later + share * (earlier - later)) * np.sqrt(speed))


class Buzz:
    """Every harmonic below half the rate, at the power of unit noise."""

    def __init__(self, rate: int) -> None:
        self._rate, self._hop, self._phase = rate, filters_at(rate).hop, 0.0

    def __call__(self, f0_hz: Track) -> Samples:
        """Give the samples between the first frame's centre and the last's.

        The next call starts one hop before these end.
        """
        turns = per_sample(fill_unvoiced(f0_hz).clip(*_PITCH_LIMITS_HZ), self._hop) / self._rate
        turns = turns[: -self._hop]
        phase = self._phase + turns.cumsum()
        self._phase = float(phase[-self._hop - 1] % 1)
        cycle = (phase - phase.round()).astype(np.float32)
        fading, whole = np.modf((0.5 / turns - 1).astype(np.float32))
        # sin((n + 1/2) a) / (2 sin(a / 2)), written so that it has a value at a = 0.
        total = (whole + 0.5) * np.sinc((2 * whole + 1) * cycle) / np.sinc(cycle) - 0.5
        total += fading * np.cos(2 * np.pi * (whole + 1) * cycle)
        return np.asarray(2 * total * np.sqrt(turns), dtype=np.float32)


def per_sample(values: Track, hop: int) -> Track:
    return np.interp(np.arange(len(values) * hop) / hop, np.arange(len(values)), values)


def _floor(envelope: Bands) -> Bands:
    """Bands below it, as in a hum or a soft note, hold only noise and the window's leakage."""
    return np.asarray(envelope.max(axis=1, keepdims=True) - world.EMPTY_BAND_DEPTH)


def _highest_sound_hz(envelope: Bands) -> Track:
    return np.asarray(np.where(envelope > _floor(envelope), INPUT_BANDS_HZ, 0).max(axis=1))


def _from_a_hop_before(samples: Samples) -> Samples:
    return np.concatenate([np.zeros(FRAME_SAMPLES, np.float32), samples])
