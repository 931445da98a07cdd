"""The RVC WebUI's real-time method, which computes its whole context again for every block.

It is the reference for the cached method.
"""

import math
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch.nn import functional as F

from rvc.core.audio.resample import fit_length, resample
from rvc.core.audio.spool import Samples
from rvc.core.events import silent
from rvc.core.settings.conversion import ConversionSettings
from rvc.core.settings.live import LiveSettings
from rvc_infer.encoders.hubert import RVC_DEPTH, ContentEncoder
from rvc_infer.engine.joining import Sola
from rvc_infer.engine.rendering import Window
from rvc_infer.engine.streaming import Stream
from rvc_infer.frames import FRAME_SAMPLES
from rvc_infer.kinds.rvc.config import FEATURE_WIDTHS
from rvc_infer.kinds.rvc.flow import REACH_FRAMES
from rvc_infer.kinds.rvc.retrieval import FeatureIndex
from rvc_infer.kinds.rvc.synthesizer import Synthesizer
from rvc_infer.kinds.rvc.voice_file import VoiceFile
from rvc_infer.pitch.track import coarse_pitch, transpose
from rvc_infer.runtime import Runtime
from rvc_infer.voice import Voice

_OVERLAP_FRAMES = 4


class OriginalBlocks:
    delay_frames = 6

    def __init__(
        self,
        network: Synthesizer,
        encoder: ContentEncoder,
        index: FeatureIndex | None,
        seed: int,
        context_frames: int = 250,
    ) -> None:
        self._network, self._encoder, self._index = network, encoder, index
        self._context = context_frames
        self._tracked_frames = 2
        self._random = torch.Generator().manual_seed(seed)
        self.sola = Sola(network.config.hop, _OVERLAP_FRAMES)

    def __call__(self, window: Window, settings: ConversionSettings) -> Samples:
        return self.sola(self.render_window(window, settings))

    def render_window(self, window: Window, settings: ConversionSettings) -> Samples:
        frames = self._context + self.delay_frames + window.fresh_frames
        own = self._encoder.rvc_features(
            window.audio[-frames * FRAME_SAMPLES :], self._network.config.version
        )
        own = torch.cat([own, own[-1:]])
        if self._index and settings.index_rate:
            recent = own[self._context // 2 :]
            recent.lerp_(self._index.retrieve(recent, settings.neighbours), settings.index_rate)
        f0_hz = transpose(window.f0_hz[-frames:], -settings.formant_shift)
        length, ratio = (
            window.fresh_frames + self.sola.spare_frames,
            2 ** (settings.formant_shift / 12),
        )
        kept = range(self._context, self._context + length)
        features = own.repeat_interleave(2, dim=0)[:frames]
        coarse = coarse_pitch(f0_hz)
        self._tracked_frames += window.fresh_frames
        coarse[: -self._tracked_frames] = 0  # Before the stream began there was only padding.
        audio = self.synthesize(features, f0_hz, coarse, kept, math.ceil(length * ratio), settings)
        hop = self._network.config.hop
        faster = math.floor(ratio * hop)
        return fit_length(resample(audio[: length * faster], faster, hop), length * hop)

    def synthesize(
        self,
        features: torch.Tensor,
        f0_hz: np.ndarray,
        coarse: np.ndarray,
        kept: range,
        stretched: int,
        settings: ConversionSettings,
    ) -> Samples:
        """Render only the kept frames, drawn out to `stretched` frames."""
        network, weight = self._network, self._network.emb_g.weight

        def noise(*shape: int) -> torch.Tensor:
            return (torch.randn(shape, generator=self._random) * settings.noise_scale).to(weight)

        speaker = network.speaker_vector(torch.tensor([settings.speaker], device=weight.device))
        steps = torch.from_numpy(coarse).to(weight.device)[None]
        prior = network.sample_prior(
            features[None], steps, noise(1, network.config.latent_channels, len(f0_hz))
        )
        first = max(kept.start - REACH_FRAMES, 0)
        latent = network.flow.reverse(prior[..., first:], speaker)[
            ..., kept.start - first : kept.stop - first
        ]
        excitation = None
        if network.dec.m_source:
            pitch = (
                torch.tensor(f0_hz[kept.start : kept.stop] * stretched / len(kept))
                .float()
                .to(weight.device)
            )
            excitation = network.dec.m_source(pitch[None], noise(len(kept) * network.config.hop))
            excitation = F.interpolate(excitation, stretched * network.config.hop, mode="linear")
        latent = F.interpolate(latent, stretched, mode="linear")
        return network.dec(latent, excitation, speaker)[0, 0].cpu().numpy()


def original_stream(voice: Voice, settings: LiveSettings, output_rate: int) -> Stream:
    """A 16 kHz stream of an RVC voice that renders as the original does, in float32."""
    info, runtime = voice.info, Runtime.of(voice.workspace, voice.device)
    network = VoiceFile.read(info.path).build(info.name).to(runtime.device)
    encoder = runtime.encoder(info.encoder, RVC_DEPTH[network.config.version], "exact")
    index = info.index and FeatureIndex.read(info.index, FEATURE_WIDTHS[network.config.version], "")
    renderer: Any = SimpleNamespace(
        info=info, open_stream=lambda *_: OriginalBlocks(network, encoder, index, settings.seed)
    )
    return Stream(renderer, runtime, settings, 16_000, output_rate, silent)
