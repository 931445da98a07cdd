"""An instant voice, live. The speaker's last seconds of speech stand in for a whole recording."""

from itertools import compress

import numpy as np

from rvc.core.audio.spool import Samples
from rvc.core.settings.conversion import ConversionSettings
from rvc_infer.engine.joining import Sola
from rvc_infer.engine.listener import Listener
from rvc_infer.engine.rendering import Window
from rvc_infer.frames import CONTENT_RATE_HZ, FRAME_SAMPLES, FRAMES_PER_SECOND
from rvc_infer.kinds.instant.matching import Features
from rvc_infer.kinds.instant.timbre import InputFrames, Timbre
from rvc_infer.pitch.track import Track
from rvc_infer.spectral import world
from rvc_infer.spectral.statistics import speech_weights
from rvc_infer.spectral.world import Bands

_OVERLAP_FRAMES = 2
_RECENT_FRAMES = 10  # before the fresh ones: revised, or needed for the sound to ring in
_REMEMBERED_VECTORS = 120
_PAUSE_BELOW_SPEECH = 6.5  # in natural-log power: 28 dB


class InstantStream:
    delay_frames = 6

    def __init__(self, listener: Listener, timbre: Timbre) -> None:
        self._listener, self._timbre = listener, timbre
        self._hop = timbre.rate // FRAMES_PER_SECOND
        self._sola = Sola(self._hop, _OVERLAP_FRAMES)
        self._recent: Features | None = None
        self._speech: list[tuple[Bands, Features, Track]] = []  # pairs of frames
        self._blocks = 0

    def __call__(self, window: Window, settings: ConversionSettings) -> Samples:
        fresh, frames = window.fresh_frames, window.fresh_frames + _RECENT_FRAMES
        newest = self._listener.hear(window).numpy()
        past = newest[:1].repeat(_RECENT_FRAMES, 0) if self._recent is None else self._recent
        self._recent = np.vstack([past[: -self._listener.look_ahead], newest])[-frames // 2 :]
        f0_hz = window.source_f0_hz[-frames:]
        audio = window.audio[-frames * FRAME_SAMPLES :]
        envelopes = np.split(world.analyse_envelope(audio, CONTENT_RATE_HZ, f0_hz), frames // 2)
        pairs = list(zip(envelopes, self._recent[:, None], f0_hz.reshape(-1, 2), strict=True))

        envelope, features, heard_hz = map(np.concatenate, zip(*self._speech, *pairs, strict=True))
        source = InputFrames.of(envelope, features, heard_hz, speech_weights(envelope))
        self._blocks += 1
        seed = settings.seed + self._blocks
        samples = self._timbre.render(source, window.f0_hz[-frames:], settings, seed)
        self._remember(pairs[1 : 1 + fresh // 2])
        start = (_RECENT_FRAMES - self.delay_frames) * self._hop
        return self._sola(samples[start:][: (fresh + self._sola.spare_frames) * self._hop])

    def _remember(self, settled: list[tuple[Bands, Features, Track]]) -> None:
        """Pauses are forgotten, so that a long one does not wipe out what is known."""
        pairs = [*self._speech, *settled]
        power = world.log_power(np.stack([envelope[0] for envelope, _, _ in pairs]))
        usual = np.log(self._listener.speech_power * CONTENT_RATE_HZ / 2)
        is_speech = power > usual - _PAUSE_BELOW_SPEECH
        self._speech = list(compress(pairs, is_speech))[-_REMEMBERED_VECTORS:]
