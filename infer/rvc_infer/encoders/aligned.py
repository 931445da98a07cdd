"""Content features on the frame clock: vector j describes frames 2j and 2j + 1."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from rvc.core.audio.spool import Samples
from rvc_infer.encoders.hubert import ContentEncoder
from rvc_infer.frames import CONTENT_HOP_SAMPLES, CONTENT_WINDOW_SAMPLES, FRAME_SAMPLES

# Attention costs the square of its span, and a longer one describes no better.
_WINDOW_VECTORS = 600
_CONTEXT_VECTORS = 12


def aligned_wave(audio: Samples) -> Samples:
    """Bring 16 kHz audio to unit variance, and pad it to centre each vector on its two frames."""
    before = (CONTENT_WINDOW_SAMPLES - FRAME_SAMPLES) // 2
    padded = np.pad(audio / max(float(audio.std()), 1e-8), (before, CONTENT_WINDOW_SAMPLES))
    return _piece(padded, 0, _vectors(audio))


def aligned_features(
    encoder: ContentEncoder,
    audio: Samples,
    layers: Sequence[int],
    advance: Callable[[float], None],
) -> Tensor:
    """Give (vectors, the layers side by side), and tell `advance` the share that is done."""
    wave, vectors, pieces = aligned_wave(audio), _vectors(audio), []
    edges = np.linspace(0, vectors, -(-vectors // _WINDOW_VECTORS) + 1).astype(int)
    for start, stop in pairwise(edges.tolist()):
        first = max(start - _CONTEXT_VECTORS, 0)
        outputs = encoder.layers(_piece(wave, first, stop + _CONTEXT_VECTORS), layers)
        pieces.append(torch.cat(outputs, dim=1)[start - first : stop - first].cpu())
        advance(stop / vectors)
    return torch.cat(pieces)


def _vectors(audio: Samples) -> int:
    return (len(audio) // FRAME_SAMPLES + 1) // 2


def _piece(wave: Samples, start: int, stop: int) -> Samples:
    end = (stop - 1) * CONTENT_HOP_SAMPLES + CONTENT_WINDOW_SAMPLES
    return wave[start * CONTENT_HOP_SAMPLES : end]
