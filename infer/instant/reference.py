"""A voice's recording, analysed into the frames that conversion draws on."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rvc.core.audio.resample import fit_length, resample
from rvc.core.events import Progress, Report
from rvc.infer import world
from rvc.infer.content import ContentEncoder
from rvc.infer.frame_statistics import deviation, mean, speech_weights
from rvc.infer.frames import CONTENT_RATE_HZ, FRAME_SAMPLES
from rvc.infer.instant.features import Features, encode_windows
from rvc.infer.instant.matching import content_keys
from rvc.infer.instant.voice_file import Speech
from rvc.infer.world import Bands

# Raise this with any change to what `analyse` returns, so that cached copies are rebuilt.
ANALYSIS_VERSION = 1
_ALL_NOISE = 0.9


@dataclass(frozen=True)
class Reference:
    envelope: Bands
    aperiodicity: Bands  # of voiced sound: unvoiced frames hold the voice's average
    voiced: NDArray[np.bool_]
    content: NDArray[np.float16]  # matching keys, one for every two frames
    content_centre: Features
    content_spread: Features

    @classmethod
    def analyse(
        cls, speech: Speech, encoder: ContentEncoder, layer: int, report: Report
    ) -> Reference:
        frames = len(speech.f0_hz)
        report(Progress("Learning the voice", 0, frames))
        envelope = world.analyse_envelope(speech.samples, speech.rate, speech.f0_hz)
        aperiodicity = world.analyse_aperiodicity(speech.samples, speech.rate, speech.f0_hz)
        periodic = aperiodicity[:, 0] < _ALL_NOISE
        if periodic.any():
            aperiodicity[~periodic] = aperiodicity[periodic].mean(axis=0)

        audio = resample(speech.samples, speech.rate, CONTENT_RATE_HZ)
        windows = []
        for window in encode_windows(encoder, layer, fit_length(audio, frames * FRAME_SAMPLES)):
            windows.append(window)
            report(Progress("Learning the voice", min(2 * sum(map(len, windows)), frames), frames))
        features, weights = np.concatenate(windows), speech_weights(envelope)[::2]
        centre, spread = mean(features, weights), deviation(features, weights)
        content = content_keys(features, centre, spread).astype(np.float16)
        return cls(envelope, aperiodicity, speech.f0_hz > 0, content, centre, spread)
