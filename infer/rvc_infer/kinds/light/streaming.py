"""A light voice, live."""

from copy import deepcopy
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from rvc.core.audio.spool import Samples
from rvc.core.settings.conversion import ConversionSettings
from rvc_infer.accel.few_rows import suit_to_few_rows
from rvc_infer.accel.threads import sparing_a_core
from rvc_infer.encoders.hubert import ContentEncoder
from rvc_infer.engine.listener import Listener
from rvc_infer.engine.rendering import Window
from rvc_infer.frames import FRAME_SAMPLES
from rvc_infer.kinds.light import features
from rvc_infer.kinds.light.decoder import PAST_VECTORS, Decoder, DecoderInput
from rvc_infer.kinds.light.voice_file import VoiceFile

_LOOK_AHEAD_VECTORS = 2


class LightStream:
    # The vocoder's last frame is finished only by the next one.
    delay_frames = 2 * _LOOK_AHEAD_VECTORS + 1

    def __init__(
        self, voice: VoiceFile, encoder: ContentEncoder, settings: ConversionSettings
    ) -> None:
        self._listener = Listener(encoder, features.LAYERS, _LOOK_AHEAD_VECTORS, settings.precision)
        voice = replace(voice, network=deepcopy(voice.network))  # Conversions share the original.
        suit_to_few_rows(voice.network)
        self._decoder = Decoder(voice, settings.seed)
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
        tracks = window.source_f0_hz[-frames:], window.f0_hz[-frames:]
        given = DecoderInput(content, mel, self._listener.speech_power, *tracks)
        return self._decoder.render(given, slice(frames - ahead - fresh, frames - ahead), settings)
