"""Content features on the frame clock: vector j describes frames 2j and 2j + 1."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from rvc.core.audio.spool import Samples
from rvc_infer.encoders.hubert import ContentEncoder
from rvc_infer.frames import CONTENT_HOP_SAMPLES, CONTENT_WINDOW_SAMPLES, FRAME_SAMPLES

Features = NDArray[np.float32]

# Attention costs the square of its span, and a longer one matches no better.
_WINDOW_VECTORS = 600
_CONTEXT_VECTORS = 12


def matching_layer(encoder_name: str) -> int:
    """wav2vec2's late layers spell rather than hear. Other encoders are read where RVC v1 is."""
    return 4 if encoder_name == "wav2vec2" else 9


def encode_windows(encoder: ContentEncoder, layer: int, audio: Samples) -> Iterator[Features]:
    """Yield consecutive (vectors, width) pieces that cover every frame of 16 kHz audio."""
    vectors = (len(audio) // FRAME_SAMPLES + 1) // 2
    before = (CONTENT_WINDOW_SAMPLES - FRAME_SAMPLES) // 2
    padded = np.pad(audio, (before, CONTENT_WINDOW_SAMPLES))
    edges = np.linspace(0, vectors, -(-vectors // _WINDOW_VECTORS) + 1).astype(int)
    for start, stop in pairwise(edges):
        first, last = max(start - _CONTEXT_VECTORS, 0), min(stop + _CONTEXT_VECTORS, vectors) - 1
        wave = padded[
            first * CONTENT_HOP_SAMPLES : last * CONTENT_HOP_SAMPLES + CONTENT_WINDOW_SAMPLES
        ]
        (features,) = encoder.layers(wave / max(float(wave.std()), 1e-8), [layer])
        yield features[start - first : stop - first].cpu().numpy()
