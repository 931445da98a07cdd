"""Playing an instant voice."""

from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rvc.core.audio.spool import Samples
from rvc.core.events import Report
from rvc.core.settings.conversion import ConversionSettings
from rvc.models.checkpoints import damaged
from rvc_infer.encoders.hubert import ContentEncoder
from rvc_infer.encoders.listener import Listener
from rvc_infer.engine.rendering import BlockRenderer, Render, Renderer, Segment, consonant_share
from rvc_infer.frames import CONTENT_RATE_HZ, FRAME_SAMPLES, FRAMES_PER_SECOND
from rvc_infer.kinds.instant.cache import load_reference
from rvc_infer.kinds.instant.features import Features, encode_windows, matching_layer
from rvc_infer.kinds.instant.reference import Reference
from rvc_infer.kinds.instant.streaming import InstantBlocks
from rvc_infer.kinds.instant.timbre import Blend, Source, Timbre
from rvc_infer.kinds.instant.voice_file import VoiceFile
from rvc_infer.pitch.track import Track
from rvc_infer.runtime import Runtime
from rvc_infer.spectral import world
from rvc_infer.spectral.statistics import Weights, speech_weights
from rvc_infer.spectral.world import Bands

_CONTEXT_FRAMES = 20
_ENCODER_SHARE_OF_WORK = 0.8

# The default index rate lands where likeness and clarity balance best.
_INDEX_RATES = (0, 0.75, 1)
_MATCHED_SHARES = (0, 0.45, 1)

_RESAMPLER_EDGE_HZ = 7500
_NARROWEST_HZ = 3000
_EMPTY_BAND_DEPTH = 14  # in natural-log power: 61 dB
_HISS_ABOVE_HZ = 4000
_HISS_SHARE = 0.5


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

        def speak(
            envelope: Bands,
            features: Features,
            spoken_hz: Track,
            f0_hz: Track,
            settings: ConversionSettings,
            seed: int,
        ) -> Samples:
            source = _source(envelope, features, spoken_hz, speech_weights(envelope))
            return self._speak(timbre, source, f0_hz, settings, seed)

        listener = Listener(encoder, [self._layer], look_ahead=3, precision=settings.precision)
        return InstantBlocks(listener, speak, self.info.sample_rate)

    def _load(self, settings: ConversionSettings, report: Report) -> tuple[ContentEncoder, Timbre]:
        encoder = self._runtime.encoder(self.info.encoder, self._layer, settings.precision, report)
        if self._loaded is None or self._loaded[0] is not encoder:
            reference = load_reference(self._voice, self._runtime, report)
            if reference.content.shape[1] != encoder.model.config.hidden_size:
                raise damaged(self.info.path)
            self._loaded = encoder, Timbre(reference)
        return self._loaded

    def _render(
        self,
        encoder: ContentEncoder,
        timbre: Timbre,
        settings: ConversionSettings,
        segment: Segment,
    ) -> Samples:
        keep, rate = segment.keep, self.info.sample_rate
        span = range(
            max(keep.start - _CONTEXT_FRAMES, 0),
            min(keep.stop + _CONTEXT_FRAMES, len(segment.f0_hz)),
        )
        source = self._analyse(encoder, segment, span)
        f0_hz = segment.f0_hz[span.start : span.stop]
        samples = self._speak(timbre, source, f0_hz, settings, segment.seed)
        hop = rate // FRAMES_PER_SECOND
        return samples[(keep.start - span.start) * hop :][: len(keep) * hop]

    def _speak(
        self, timbre: Timbre, source: Source, f0_hz: Track, settings: ConversionSettings, seed: int
    ) -> Samples:
        """Render the source's last frames, as many as `f0_hz` has."""
        last = slice(-len(f0_hz), None)
        envelope, aperiodicity = (each[last] for each in timbre.convert(source, _blend(settings)))
        if settings.formant_shift:
            envelope = _shift_formants(envelope, settings.formant_shift)
        # A pitch file may voice any frame; filled gaps would only make consonants buzz.
        if not settings.pitch_file:
            f0_hz = f0_hz * source.voiced[last]
        return world.synthesize(f0_hz, envelope, aperiodicity, self.info.sample_rate, seed)

    def _analyse(self, encoder: ContentEncoder, segment: Segment, span: range) -> Source:
        audio = segment.audio[span.start * FRAME_SAMPLES : span.stop * FRAME_SAMPLES]
        f0_hz = segment.source_f0_hz[span.start : span.stop]
        windows = []
        for window in encode_windows(encoder, self._layer, audio):
            windows.append(window)
            segment.advance(_ENCODER_SHARE_OF_WORK * 2 * sum(map(len, windows)) / len(span))
        envelope = world.analyse_envelope(audio, CONTENT_RATE_HZ, f0_hz)
        audible = segment.audible[span.start : span.stop]
        weights = np.zeros(len(span), np.float32)
        weights[audible] = speech_weights(envelope[audible])
        return _source(envelope, np.concatenate(windows), f0_hz, weights)


def _source(envelope: Bands, features: Features, f0_hz: Track, weights: Weights) -> Source:
    voiced = (f0_hz > 0) & ~_is_hiss(envelope)
    return Source(envelope[:, : _sounding_bands(envelope)], features, voiced, weights)


def _blend(settings: ConversionSettings) -> Blend:
    share = float(np.interp(settings.index_rate, _INDEX_RATES, _MATCHED_SHARES))
    return Blend(share, share * consonant_share(settings), settings.neighbours)


def _shift_formants(envelope: Bands, semitones: float) -> Bands:
    shifted = world.warp(envelope, 2 ** (semitones / 12))
    return shifted + (world.log_power(envelope) - world.log_power(shifted))[:, None]


def _sounding_bands(envelope: Bands) -> int:
    """Count the bands up to the input's bandwidth, which for a telephone is under 4 kHz."""
    centres_hz = world.band_hz(CONTENT_RATE_HZ)
    loud = np.percentile(envelope, 98, axis=0)
    sounding = (loud > loud.max() - _EMPTY_BAND_DEPTH) | (centres_hz < _NARROWEST_HZ)
    return int(np.flatnonzero(sounding & (centres_hz < _RESAMPLER_EDGE_HZ))[-1]) + 1


def _is_hiss(envelope: Bands) -> NDArray[np.bool_]:
    """Pitch trackers run on into an "s", which would then buzz."""
    low_bands = np.count_nonzero(world.band_hz(CONTENT_RATE_HZ) < _HISS_ABOVE_HZ)
    low_share = np.exp(world.log_power(envelope[:, :low_bands]) - world.log_power(envelope))
    return np.asarray(low_share < 1 - _HISS_SHARE)
