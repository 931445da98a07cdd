"""A light voice, live."""

from copy import deepcopy
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from rvc.core.audio.spool import Samples
from rvc.core.settings import ConversionSettings
from rvc.infer.content import ContentEncoder
from rvc.infer.frames import FRAME_SAMPLES
from rvc.infer.light import features
from rvc.infer.light.performance import PAST_VECTORS, Passage, Performance
from rvc.infer.light.voice_file import VoiceFile
from rvc.infer.live.contract import Window
from rvc.infer.live.listener import Listener
from rvc.infer.live.threads import sparing_a_core
from rvc.infer.nets.few_rows import suit_to_few_rows

_LOOK_AHEAD_VECTORS = 2


class LightStream:
    # The vocoder's last frame is finished only by the next one.
    delay_frames = 2 * _LOOK_AHEAD_VECTORS + 1

    def __init__(
        self, voice: VoiceFile, encoder: ContentEncoder, settings: ConversionSettings
    ) -> None:
        self._listener = Listener(encoder, features.LAYERS, _LOOK_AHEAD_VECTORS, settings.precision)
        voice = replace(voice, network=deepcopy(voice.network))
        suit_to_few_rows(voice.network)
        self._performance = Performance(voice, settings.seed)
        self._past: list[Tensor] = []

    @torch.inference_mode()
    @sparing_a_core()
    def __call__(self, window: Window, settings: ConversionSettings) -> Samples:
        fresh, ahead = window.fresh_frames, 2 * _LOOK_AHEAD_VECTORS
        content = torch.cat([*self._past, self._listener.hear(window)])
        self._past = [content[:-_LOOK_AHEAD_VECTORS][-PAST_VECTORS:]]
        frames, half = 2 * len(content), features.MEL_WINDOW_SAMPLES // 2
        wave = window.audio[-frames * FRAME_SAMPLES - half :]
        mel = features.mel_power(np.pad(wave, (0, half - FRAME_SAMPLES)))
        passage = Passage(
            content=content,
            mel_power=mel,
            speech_power=self._listener.speech_power,
            source_f0_hz=window.source_f0_hz[-frames:],
            f0_hz=window.f0_hz[-frames:],
        )
        return self._performance.play(
            passage, slice(frames - ahead - fresh, frames - ahead), settings
        )
