"""Effects on blocks of sound, live or from a file. Each object keeps its state between blocks."""

from collections.abc import Callable, Iterator
from fractions import Fraction

import numpy as np

from rvc.core.audio.loudness import SILENCE_LUFS, loudness_lufs
from rvc.core.audio.mixing import rms, weighted_sum
from rvc.core.audio.resample import fit_length
from rvc.core.audio.spool import BLOCK_SAMPLES, Samples, Spool
from rvc.core.settings.effects import EffectSettings

_USUAL_LUFS = -20  # the level that the de-esser and the compressor are set for
_FIRST_REFLECTION_SECONDS = 0.02
_REVERB_BAND_HZ = (100, 7000)
_LONGEST_ECHO_SECONDS = 6


class Filters:
    """A chain of ffmpeg's filters, each written as name=options. They must hold nothing back."""

    def __init__(self, chain: list[str], rate: int) -> None:
        self.chain, self._rate, self._position = chain, rate, 0

    def __call__(self, block: Samples) -> Samples:
        import av

        if not self.chain:
            return block
        layout, tick = ("mono", "stereo")[block.ndim - 1], Fraction(1, self._rate)
        if not self._position:
            self._graph = graph = av.filter.Graph()
            source = graph.add_abuffer(None, self._rate, "flt", layout, time_base=tick)
            steps = [each.split("=", 1) for each in (*self.chain, "aformat=flt")]
            nodes = [graph.add(name, options) for name, options in steps]
            graph.link_nodes(source, *nodes, graph.add("abuffersink")).configure()
        samples = np.ascontiguousarray(block, np.float32).reshape(1, -1)
        frame = av.AudioFrame.from_ndarray(samples, "flt", layout)
        frame.sample_rate, frame.pts = self._rate, self._position
        self._position += len(block)
        self._graph.push(frame)
        filtered = self._graph.pull()
        assert isinstance(filtered, av.AudioFrame)
        return np.asarray(filtered.to_ndarray(), np.float32).reshape(block.shape)


def tone_filters(effects: EffectSettings, rate: int) -> list[str]:
    """The high-pass, the de-esser, the compressor and the equaliser."""
    threshold_db, ratio = _USUAL_LUFS - 4 - 6 * effects.compressor, 1 + 5 * effects.compressor
    makeup_db = (_USUAL_LUFS - threshold_db) * (1 - 1 / ratio)
    filters = (
        (effects.high_pass_hz, f"highpass=f={min(effects.high_pass_hz, 0.4 * rate)}"),
        (effects.de_esser, f"deesser=i={0.3 + 0.4 * effects.de_esser}"),
        (
            effects.compressor,
            f"acompressor=threshold={threshold_db}dB:ratio={ratio}:makeup={makeup_db}dB"
            ":attack=5:release=100",
        ),
        (effects.bass_db, f"bass=f=200:g={effects.bass_db}"),
        (effects.middle_db, f"equalizer=f={min(1500, 0.2 * rate)}:w=0.7:g={effects.middle_db}"),
        (effects.treble_db, f"treble=f={min(4000, 0.4 * rate)}:g={effects.treble_db}"),
    )
    return [each for amount, each in filters if amount]


class Limiter(Filters):
    def __init__(self, effects: EffectSettings, rate: int) -> None:
        chain = [f"alimiter=limit={effects.limiter_db}dB:attack=2:release=60:level=0"]
        super().__init__(chain if effects.limiter_db else [], rate)
        self.delay_samples = 2 * rate // 1000 - 1 if effects.limiter_db else 0


class Space:
    """The reverb and the echoes, as one convolution. With either, the sound becomes stereo."""

    def __init__(self, effects: EffectSettings, rate: int) -> None:
        self._response = _response(effects, rate) if effects.reverb or effects.delay else None
        self._spectrum: tuple[int, np.ndarray] = 0, np.zeros(0)
        self._tail = np.zeros((2, 0), np.float32)

    def __call__(self, block: Samples) -> Samples:
        from scipy import fft

        if self._response is None:
            return block
        left, right = block.T if block.ndim == 2 else (block, block)
        length = len(block) + self._response.shape[1]
        if (size := fft.next_fast_len(length, real=True)) != self._spectrum[0]:
            self._spectrum = size, fft.rfft(self._response, size)
        wet = fft.irfft(fft.rfft((left + right) / 2, size) * self._spectrum[1], size)
        wet[:, : self._tail.shape[1]] += self._tail
        self._tail = wet[:, len(block) : length]
        return np.stack([left + wet[0, : len(block)], right + wet[1, : len(block)]], axis=1)


def _response(effects: EffectSettings, rate: int) -> Samples:
    """Decaying noise that differs between the ears, and echoes that go from ear to ear."""
    from scipy import signal

    times = np.arange(1, _LONGEST_ECHO_SECONDS / effects.delay_seconds) * effects.delay_seconds
    gains = effects.delay * effects.delay_feedback ** np.arange(len(times))
    echoes = np.rint(times[gains > 1e-3] * rate).astype(int)
    length = max(round(effects.reverb_seconds * rate), echoes.max(initial=0) + 1)
    seconds = np.arange(length) / rate
    decay = 10 ** (-3 * seconds / effects.reverb_seconds) * (seconds > _FIRST_REFLECTION_SECONDS)
    low, high = _REVERB_BAND_HZ
    band = signal.butter(1, [low, min(high, 0.45 * rate)], "bandpass", fs=rate, output="sos")
    noise = np.random.default_rng(0).standard_normal((length, 2)).T
    response = signal.sosfilt(band, effects.reverb * noise * decay / np.linalg.norm(decay))
    response[np.arange(len(echoes)) % 2, echoes] += np.sqrt(2) * gains[: len(echoes)]
    return np.asarray(response, np.float32)


def with_tone(audio: Spool, effects: EffectSettings) -> Spool:
    """A preset does the same to a quiet recording as to a loud one, and keeps its level."""
    if not (chain := tone_filters(effects, audio.rate)):
        return audio
    if (lufs := loudness_lufs(audio)) > SILENCE_LUFS:
        chain.insert(0, f"volume={_USUAL_LUFS - lufs}dB")
    shaped = _through(audio, Filters(chain, audio.rate))
    return weighted_sum((rms(audio) / max(rms(shaped), 1e-12), shaped))


def with_space(audio: Spool, effects: EffectSettings) -> Spool:
    return _through(audio, Space(effects, audio.rate)) if effects.reverb or effects.delay else audio


def with_limiter(audio: Spool, effects: EffectSettings) -> Spool:
    if not effects.limiter_db or audio.peak <= 10 ** (effects.limiter_db / 20):
        return audio
    return _through(audio, limiter := Limiter(effects, audio.rate), limiter.delay_samples)


def _through(audio: Spool, effect: Callable[[Samples], Samples], delay_samples: int = 0) -> Spool:
    def blocks() -> Iterator[Samples]:
        size, total = BLOCK_SAMPLES, len(audio) + delay_samples
        for start in range(0, total, size):
            block = fit_length(audio.read(start, start + size), min(size, total - start))
            yield effect(block)[0 if start else delay_samples :]

    return Spool.of(blocks(), audio.rate)
