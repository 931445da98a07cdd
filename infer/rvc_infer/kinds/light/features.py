"""What the network hears of 16 kHz audio. Vector j describes frames 2j and 2j + 1."""

from collections.abc import Iterator
from functools import cache
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from rvc.core.audio.spool import Samples
from rvc_infer.encoders.hubert import ContentEncoder
from rvc_infer.frames import (
    CONTENT_HOP_SAMPLES,
    CONTENT_RATE_HZ,
    CONTENT_WINDOW_SAMPLES,
    FRAME_SAMPLES,
)
from rvc_infer.spectral.statistics import power_of_speech

ENCODER = "wav2vec2"
LAYERS = (2, 4, 6)
MEL_BANDS = 40
MEL_WINDOW_SAMPLES = 400

_FFT_SIZE = 512
_MEL_EDGES_HZ = (50, 7600)
_MEL_CORNER_HZ = 700
_MEL_FLOOR = 1e-7  # of the speech's power
# Attention costs the square of its span, and the network learns from short clips.
_WINDOW_VECTORS = 600
_CONTEXT_VECTORS = 12


def padded_for_encoder(audio: Samples) -> Samples:
    """Give a wave whose vectors lie midway between their two frames, and cover every frame."""
    vectors = (len(audio) // FRAME_SAMPLES + 1) // 2
    before = (CONTENT_WINDOW_SAMPLES - FRAME_SAMPLES) // 2
    padded = np.pad(audio, (before, CONTENT_WINDOW_SAMPLES)) / max(float(audio.std()), 1e-8)
    return padded[: (vectors - 1) * CONTENT_HOP_SAMPLES + CONTENT_WINDOW_SAMPLES]


def content_windows(encoder: ContentEncoder, audio: Samples) -> Iterator[Tensor]:
    """Yield consecutive (vectors, width) pieces, with the layers side by side."""
    wave, vectors = padded_for_encoder(audio), (len(audio) // FRAME_SAMPLES + 1) // 2
    edges = np.linspace(0, vectors, -(-vectors // _WINDOW_VECTORS) + 1).astype(int)
    for start, stop in pairwise(edges):
        first, last = max(start - _CONTEXT_VECTORS, 0), stop + _CONTEXT_VECTORS - 1
        piece = wave[
            first * CONTENT_HOP_SAMPLES : last * CONTENT_HOP_SAMPLES + CONTENT_WINDOW_SAMPLES
        ]
        yield torch.cat(encoder.layers(piece, LAYERS), dim=1)[start - first : stop - first]


def mel_power(wave: Samples) -> Tensor:
    """Give (frames, bands) for the windows that fit. A row sums to about its mean square."""
    window = torch.hann_window(MEL_WINDOW_SAMPLES)
    pieces = torch.tensor(wave, dtype=torch.float32).unfold(0, MEL_WINDOW_SAMPLES, FRAME_SAMPLES)
    power = torch.fft.rfft(pieces * window, _FFT_SIZE).abs().square()
    return torch.as_tensor(power @ _mel_triangles() / (window.square().sum() * _FFT_SIZE / 2))


def centred_mel_power(audio: Samples, frames: int) -> Tensor:
    return mel_power(np.pad(audio, (MEL_WINDOW_SAMPLES // 2, 2 * MEL_WINDOW_SAMPLES)))[:frames]


def speech_power(mel: Tensor) -> float:
    return power_of_speech(mel.double().sum(1).numpy())


def log_mel(relative_power: Tensor) -> Tensor:
    return (relative_power + _MEL_FLOOR).log()


@cache
def _mel_triangles() -> Tensor:
    low, high = np.log1p(np.divide(_MEL_EDGES_HZ, _MEL_CORNER_HZ))
    corners_hz = _MEL_CORNER_HZ * np.expm1(np.linspace(low, high, MEL_BANDS + 2))
    hz = np.fft.rfftfreq(_FFT_SIZE, 1 / CONTENT_RATE_HZ)
    rows = [np.interp(hz, corners_hz[band : band + 3], (0, 1, 0)) for band in range(MEL_BANDS)]
    with torch.inference_mode(False):
        return torch.tensor(np.array(rows).T, dtype=torch.float32)
