"""A clip's stored features: several views of the same words, so that only the words are constant.

The first view is the clip itself, and each of the others an augmentation of it.
"""

import zlib

import numpy as np
import torch
from torch import Tensor

from rvc.core.audio.spool import Samples
from rvc_infer.encoders.aligned import aligned_wave
from rvc_infer.encoders.hubert import ContentEncoder
from rvc_infer.kinds.light import features
from rvc_infer.kinds.light.features import LAYERS, MEL_BANDS
from rvc_train.kinds.light.augmentation import augment

VIEWS = 3


def encode_views(encoder: ContentEncoder, audio: Samples) -> np.ndarray:
    """Give (vectors, views, content and then two frames of log-mel) in float16."""
    random = np.random.default_rng(zlib.crc32(audio.tobytes()))
    sounds = [audio, *(augment(audio, random) for _ in range(VIEWS - 1))]
    content = encoder.short_clips([aligned_wave(x) for x in sounds], LAYERS)
    mels = torch.stack([_paired_mel(sound, content.shape[1]) for sound in sounds])
    return torch.cat([content, mels], dim=-1).half().transpose(0, 1).contiguous().numpy()


def split_view(view: Tensor) -> tuple[Tensor, Tensor]:
    """Turn (..., vectors, stored) into content, and (..., frames, bands) of log-mel."""
    content, mel = view[..., : -2 * MEL_BANDS], view[..., -2 * MEL_BANDS :]
    return content, mel.reshape(*view.shape[:-2], -1, MEL_BANDS)


def _paired_mel(audio: Samples, vectors: int) -> Tensor:
    power = features.centred_mel_power(audio, 2 * vectors)
    return features.log_mel(power / features.speech_power(power)).reshape(vectors, -1)
