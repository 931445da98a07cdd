"""Playing an instant voice."""

from functools import partial
from pathlib import Path

import numpy as np

from rvc.core.audio.spool import Samples
from rvc.core.events import Report
from rvc.core.settings.conversion import ConversionSettings
from rvc.models.checkpoints import damaged
from rvc_infer.encoders.aligned import aligned_features
from rvc_infer.encoders.hubert import ContentEncoder
from rvc_infer.engine.listener import Listener
from rvc_infer.engine.rendering import BlockRenderer, Render, Renderer, Segment
from rvc_infer.frames import CONTENT_RATE_HZ, FRAME_SAMPLES, FRAMES_PER_SECOND
from rvc_infer.kinds.instant.cache import load_reference
from rvc_infer.kinds.instant.matching import matching_layer
from rvc_infer.kinds.instant.reference import Reference
from rvc_infer.kinds.instant.streaming import InstantStream
from rvc_infer.kinds.instant.timbre import InputFrames, Timbre
from rvc_infer.kinds.instant.voice_file import VoiceFile
from rvc_infer.runtime import Runtime
from rvc_infer.spectral import world
from rvc_infer.spectral.statistics import speech_weights

_CONTEXT_FRAMES = 20
_ENCODER_SHARE_OF_WORK = 0.8


def load_renderer(path: Path, runtime: Runtime) -> Renderer:
    voice = VoiceFile.read(path)
    if not voice.has_recording:
        Reference.exported_in(voice)  # refuses frames that do not fit together
    return InstantRenderer(voice, runtime)


def shareable(path: Path, scratch: Path, runtime: Runtime, report: Report) -> Path:
    """It holds what playing needs, and not the recording."""
    voice, copy = VoiceFile.read(path), scratch / path.name
    voice.holding(vars(load_reference(voice, runtime, report).unordered()), copy).write()
    return copy


class InstantRenderer:
    def __init__(self, voice: VoiceFile, runtime: Runtime) -> None:
        self.info = voice.info
        self._voice = voice
        self._runtime = runtime
        self._layer = matching_layer(voice.info.encoder)
        self._loaded: tuple[ContentEncoder, Timbre] | None = None

    def prepare(self, settings: ConversionSettings, report: Report) -> Render:
        return partial(self._render, *self._load(settings, report), settings)

    def open_stream(self, settings: ConversionSettings, report: Report) -> BlockRenderer:
        encoder, timbre = self._load(settings, report)
        listener = Listener(encoder, [self._layer], look_ahead=3, precision=settings.precision)
        return InstantStream(listener, timbre)

    def _load(self, settings: ConversionSettings, report: Report) -> tuple[ContentEncoder, Timbre]:
        encoder = self._runtime.encoder(self.info.encoder, self._layer, settings.precision, report)
        if self._loaded is None or self._loaded[0] is not encoder:
            reference = load_reference(self._voice, self._runtime, report)
            if reference.content.shape[1] != encoder.width:
                raise damaged(self.info.path)
            self._loaded = encoder, Timbre(reference, self.info.sample_rate)
        return self._loaded

    def _render(
        self,
        encoder: ContentEncoder,
        timbre: Timbre,
        settings: ConversionSettings,
        segment: Segment,
    ) -> Samples:
        def advance(share: float) -> None:
            segment.advance(_ENCODER_SHARE_OF_WORK * share)

        keep, hop = segment.keep, timbre.rate // FRAMES_PER_SECOND
        start = max(keep.start - _CONTEXT_FRAMES, 0)
        span = slice(start, min(keep.stop + _CONTEXT_FRAMES, len(segment.f0_hz)))
        audio = segment.audio[span.start * FRAME_SAMPLES : span.stop * FRAME_SAMPLES]
        heard_hz, audible = segment.source_f0_hz[span], segment.audible[span]
        features = aligned_features(encoder, audio, [self._layer], advance).numpy()
        envelope = world.analyse_envelope(audio, CONTENT_RATE_HZ, heard_hz)
        weights = np.zeros(len(envelope), np.float32)
        weights[audible] = speech_weights(envelope[audible])
        source = InputFrames.of(envelope, features, heard_hz, weights)
        samples = timbre.render(source, segment.f0_hz[span], settings, segment.seed)
        return samples[(keep.start - start) * hop :][: len(keep) * hop]
