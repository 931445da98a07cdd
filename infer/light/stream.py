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
from rvc.infer.live.encoder import StreamingEncoder
from rvc.infer.live.threads import sparing_a_core
from rvc.infer.nets.few_rows import suit_to_few_rows

_LOOK_AHEAD_VECTORS = 2
_LEVEL_MEMORY_FRAMES = 1000


class LightStream:
    # The vocoder's last frame is finished only by the next one.
    delay_frames = 2 * _LOOK_AHEAD_VECTORS + 1

    def __init__(self, voice: VoiceFile, encoder: ContentEncoder, seed: int) -> None:
        self._encoder = StreamingEncoder(
            encoder, features.LAYERS, _LOOK_AHEAD_VECTORS, unit_variance=True
        )
        voice = replace(voice, network=deepcopy(voice.network))
        suit_to_few_rows(voice.network)
        self._performance = Performance(voice, live=True, seed=seed)
        self._past: list[Tensor] = []
        self._heard_power = torch.zeros(0, 1)

    @torch.inference_mode()
    @sparing_a_core()
    def __call__(self, window: Window, settings: ConversionSettings) -> Samples:
        fresh, ahead = window.fresh_frames, 2 * _LOOK_AHEAD_VECTORS
        newest = torch.cat(self._encoder.push(window.audio[-fresh * FRAME_SAMPLES :]), dim=1)
        content = torch.cat([*self._past, newest.cpu()])
        self._past = [content[:-_LOOK_AHEAD_VECTORS][-PAST_VECTORS:]]
        frames, half = 2 * len(content), features.MEL_WINDOW_SAMPLES // 2
        wave = window.audio[-frames * FRAME_SAMPLES - half :]
        mel = features.mel_power(np.pad(wave, (0, half - FRAME_SAMPLES)))
        passage = Passage(
            content=content,
            mel_power=mel,
            speech_power=self._speech_power(mel[-fresh:]),
            source_f0_hz=window.source_f0_hz[-frames:],
            f0_hz=window.f0_hz[-frames:],
        )
        return self._performance.play(
            passage, slice(frames - ahead - fresh, frames - ahead), settings
        )

    def _speech_power(self, fresh_mel: Tensor) -> float:
        """It includes the look-ahead, so that a first word is not heard as a shout."""
        recent = [self._heard_power[-_LEVEL_MEMORY_FRAMES:], fresh_mel.sum(1, keepdim=True)]
        self._heard_power = torch.cat(recent)
        return features.speech_power(self._heard_power)
