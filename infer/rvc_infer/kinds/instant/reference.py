"""A voice's recording, analysed into the frames that conversion draws on."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from rvc.core.audio.resample import fit_length, resample
from rvc.core.events import Progress, Report
from rvc.models.checkpoints import damaged
from rvc_infer.encoders.aligned import aligned_features
from rvc_infer.encoders.hubert import ContentEncoder
from rvc_infer.frames import CONTENT_RATE_HZ, FRAME_SAMPLES
from rvc_infer.kinds.instant.matching import Features, content_keys
from rvc_infer.kinds.instant.voice_file import Speech, VoiceFile
from rvc_infer.spectral import world
from rvc_infer.spectral.statistics import deviation, mean, speech_weights
from rvc_infer.spectral.world import Bands

# Raise this with any change to what `analyse` returns, so that cached copies are rebuilt.
ANALYSIS_VERSION = 2
_ALL_NOISE = 0.9
_FEWEST_VECTORS = 8  # the most neighbours that are ever asked for


@dataclass(frozen=True)
class Reference:
    envelope: Bands
    aperiodicity: Bands  # of voiced sound: unvoiced frames hold the voice's average
    voiced: NDArray[np.bool_]
    content: NDArray[np.float16]  # matching keys, one for every two frames
    content_centre: Features
    content_spread: Features

    @classmethod
    def exported_in(cls, voice: VoiceFile) -> Reference:
        tensors, frames = voice.tensors, voice.tensors["voiced"].size
        width = tensors.get("content_centre", np.zeros(0)).size
        bands = (frames, len(world.band_hz(voice.info.sample_rate)))
        wanted = {
            "envelope": (bands, "float32"),
            "aperiodicity": (bands, "float32"),
            "voiced": ((frames,), "bool"),
            "content": (((frames + 1) // 2, width), "float16"),
            "content_centre": ((width,), "float32"),
            "content_spread": ((width,), "float32"),
        }
        found = {name: (each.shape, each.dtype.name) for name, each in tensors.items()}
        is_finite = all(np.isfinite(each).all() for each in tensors.values())
        if found != wanted or not is_finite or frames < 2 * _FEWEST_VECTORS:
            raise damaged(voice.info.path)
        return cls(**tensors)

    def unordered(self) -> Reference:
        """Sort the frames by level. In their own order, a vocoder would say the recording again."""
        pairs = len(self.voiced) // 2
        order = np.argsort(world.log_power(self.envelope[: 2 * pairs : 2]))
        order = np.append(order, np.arange(pairs, len(self.content)))  # A lone last frame stays.
        frames = (2 * order[:, None] + np.arange(2)).ravel()[: len(self.voiced)]
        return replace(
            self,
            envelope=self.envelope[frames],
            aperiodicity=self.aperiodicity[frames],
            voiced=self.voiced[frames],
            content=self.content[order],
        )

    @classmethod
    def analyse(
        cls, speech: Speech, encoder: ContentEncoder, layer: int, report: Report
    ) -> Reference:
        def advance(share: float) -> None:
            report(Progress("Learning the voice", share * frames, frames))

        frames = len(speech.f0_hz)
        advance(0)
        envelope = world.analyse_envelope(speech.samples, speech.rate, speech.f0_hz)
        aperiodicity = world.analyse_aperiodicity(speech.samples, speech.rate, speech.f0_hz)
        periodic = aperiodicity[:, 0] < _ALL_NOISE
        if periodic.any():
            aperiodicity[~periodic] = aperiodicity[periodic].mean(axis=0)

        audio = resample(speech.samples, speech.rate, CONTENT_RATE_HZ)
        audio = fit_length(audio, frames * FRAME_SAMPLES)
        features = aligned_features(encoder, audio, [layer], advance).numpy()
        weights = speech_weights(envelope)[::2]
        centre, spread = mean(features, weights), deviation(features, weights)
        content = content_keys(features, centre, spread).astype(np.float16)
        return cls(envelope, aperiodicity, speech.f0_hz > 0, content, centre, spread)
