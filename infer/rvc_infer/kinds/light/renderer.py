"""Playing a light voice."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from rvc.core.audio.spool import Samples
from rvc.core.events import Report
from rvc.core.settings.conversion import ConversionSettings
from rvc_infer.encoders.aligned import aligned_features
from rvc_infer.encoders.hubert import ContentEncoder
from rvc_infer.engine.rendering import BlockRenderer, Render, Renderer, Segment
from rvc_infer.frames import FRAME_SAMPLES, FRAMES_PER_SECOND
from rvc_infer.kinds.light import features
from rvc_infer.kinds.light.decoder import Decoder, DecoderInput
from rvc_infer.kinds.light.streaming import LightStream
from rvc_infer.kinds.light.voice_file import VoiceFile
from rvc_infer.runtime import Runtime

_CONTEXT_FRAMES = 20
_LEAD_IN_FRAMES = 4  # so that the filters already ring at the first frame
_ENCODER_SHARE_OF_WORK = 0.9


def load_renderer(path: Path, runtime: Runtime) -> Renderer:
    return LightRenderer(VoiceFile.read(path), runtime)


def shareable(path: Path, scratch: Path, runtime: Runtime, report: Report) -> Path:
    """In their own order, its units would have the network say the recordings again."""
    voice = VoiceFile.read(path)
    info, units = voice.info.model_copy(update={"path": scratch / path.name}), voice.units
    replace(voice, info=info, units=units[units[:, 0].argsort()]).write()
    return info.path


class LightRenderer:
    """Only the encoder uses the device. The rest is too small to gain from one."""

    def __init__(self, voice: VoiceFile, runtime: Runtime) -> None:
        self.info = voice.info
        self._voice = voice
        self._runtime = runtime

    def prepare(self, settings: ConversionSettings, report: Report) -> Render:
        return partial(self._render, self._encoder(settings, report), settings)

    def open_stream(self, settings: ConversionSettings, report: Report) -> BlockRenderer:
        return LightStream(self._voice, self._encoder(settings, report), settings)

    def _encoder(self, settings: ConversionSettings, report: Report) -> ContentEncoder:
        depth = max(features.LAYERS)
        return self._runtime.encoder(self.info.encoder, depth, settings.precision, report)

    def _render(
        self, encoder: ContentEncoder, settings: ConversionSettings, segment: Segment
    ) -> Samples:
        def advance(share: float) -> None:
            segment.advance(_ENCODER_SHARE_OF_WORK * share)

        keep = segment.keep
        start = max(keep.start - _CONTEXT_FRAMES, 0)
        frames = (min(keep.stop + _CONTEXT_FRAMES, len(segment.f0_hz)) - start) // 2 * 2
        span = slice(start, start + frames)
        audio = segment.audio[span.start * FRAME_SAMPLES : span.stop * FRAME_SAMPLES]
        content = aligned_features(encoder, audio, features.LAYERS, advance, float(audio.std()))
        mel = features.centred_mel_power(audio, frames)
        tracks = segment.source_f0_hz[span], segment.f0_hz[span]
        given = DecoderInput(content, mel, features.speech_power(mel), *tracks)
        played = slice(keep.start - start - _LEAD_IN_FRAMES, keep.stop - start + 1)
        samples = Decoder(self._voice, segment.seed).render(given, played, settings)
        return samples[-len(keep) * self.info.sample_rate // FRAMES_PER_SECOND :]
