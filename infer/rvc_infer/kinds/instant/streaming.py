"""An instant voice, live. The speaker's last seconds of speech stand in for a whole recording."""

from collections.abc import Callable

import numpy as np

from rvc.core.audio.spool import Samples
from rvc.core.settings.conversion import ConversionSettings
from rvc_infer.encoders.listener import Listener
from rvc_infer.engine.joining import Sola
from rvc_infer.engine.rendering import Window
from rvc_infer.frames import CONTENT_RATE_HZ, FRAME_SAMPLES, FRAMES_PER_SECOND
from rvc_infer.kinds.instant.features import Features
from rvc_infer.pitch.track import Track
from rvc_infer.spectral import world
from rvc_infer.spectral.world import Bands

# Takes envelopes, features, the spoken pitch, the wanted pitch of the last frames, and a seed.
Speak = Callable[[Bands, Features, Track, Track, ConversionSettings, int], Samples]

_OVERLAP_FRAMES = 2
_RECENT_FRAMES = 10  # before the fresh ones: revised, or needed for the sound to ring in
_REMEMBERED_VECTORS = 120
_PAUSE_BELOW_SPEECH = 6.5  # in natural-log power: 28 dB


class InstantBlocks:
    delay_frames = 6

    def __init__(self, listener: Listener, speak: Speak, sample_rate: int) -> None:
        self._listener, self._speak = listener, speak
        self._hop = sample_rate // FRAMES_PER_SECOND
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
        envelope = world.analyse_envelope(
            window.audio[-frames * FRAME_SAMPLES :], CONTENT_RATE_HZ, f0_hz
        )
        pairs = list(
            zip(
                np.split(envelope, frames // 2),
                self._recent[:, None],
                f0_hz.reshape(-1, 2),
                strict=True,
            )
        )

        self._blocks += 1
        envelopes, features, spoken_hz = map(
            np.concatenate, zip(*self._speech, *pairs, strict=True)
        )
        samples = self._speak(
            envelopes,
            features,
            spoken_hz,
            window.f0_hz[-frames:],
            settings,
            settings.seed + self._blocks,
        )
        self._remember(pairs[1 : 1 + fresh // 2])
        start = _RECENT_FRAMES - self.delay_frames
        return self._sola(
            samples[start * self._hop : (start + fresh + self._sola.spare_frames) * self._hop]
        )

    def _remember(self, settled: list[tuple[Bands, Features, Track]]) -> None:
        """Pauses are forgotten, so that a long one does not wipe out what is known."""
        pairs = [*self._speech, *settled]
        power = world.log_power(np.stack([envelope[0] for envelope, _, _ in pairs]))
        usual = np.log(self._listener.speech_power * CONTENT_RATE_HZ / 2)
        is_speech = power > usual - _PAUSE_BELOW_SPEECH
        self._speech = [pair for pair, keep in zip(pairs, is_speech, strict=True) if keep][
            -_REMEMBERED_VECTORS:
        ]
