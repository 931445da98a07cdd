"""Finding the reference's frames that say the same thing as the input's. It needs no look-ahead."""

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.fft import dct

from rvc_infer.spectral.statistics import Weights, deviation, mean
from rvc_infer.spectral.world import Bands

Features = NDArray[np.float32]

_CEPSTRA = 20
_SHAPE_WEIGHT = 0.5
_BLOCK_VECTORS = 128


def matching_layer(encoder_name: str) -> int:
    """wav2vec2's late layers spell rather than hear. Other encoders are read where RVC v1 is."""
    return 4 if encoder_name == "wav2vec2" else 9


def content_keys(features: Features, centre: np.ndarray, spread: np.ndarray) -> Features:
    """Standardise by the speaker's own statistics, which removes much of who is speaking."""
    standard = (features - centre) / spread
    length = np.linalg.norm(standard, axis=1, keepdims=True)
    return np.asarray(standard / np.maximum(length, 1e-6), dtype=np.float32)


def cepstra(envelope: Bands) -> Features:
    return np.asarray(dct(envelope, norm="ortho")[:, :_CEPSTRA])


def shape_keys(envelope: Bands, weights: Weights, centre: np.ndarray) -> Features:
    """Half-whitened cepstra about the envelope `centre`, with a mean square length of about 1."""
    offsets = cepstra(envelope - centre)
    spread = np.sqrt(np.square(deviation(offsets, weights)) + np.square(mean(offsets, weights)))
    return np.asarray(offsets / np.sqrt(spread * spread.sum()), dtype=np.float32)


class Matcher:
    """Holds a voice's (vectors, width) content keys."""

    def __init__(self, content: Features) -> None:
        self._content = torch.from_numpy(content)

    def by_content(self, content: Features, count: int) -> NDArray[np.int64]:
        """Return the (vectors, count) frames nearest in content alone."""
        blocks = torch.from_numpy(content).split(_BLOCK_VECTORS)
        return 2 * torch.cat([(each @ self._content.T).topk(count)[1] for each in blocks]).numpy()

    def by_content_and_shape(
        self, content: Features, shapes: Features, own_shapes: Features, count: int
    ) -> NDArray[np.int64]:
        """Return the (frames, count) nearest frames. Shapes have a row for each frame.

        Content alone confuses neighbouring vowels and blurs the timing of consonants.
        """
        candidates = torch.from_numpy(own_shapes)
        half_lengths = candidates.square().sum(1) / 2
        nearest = []
        for vectors, frames in zip(
            torch.from_numpy(content).split(_BLOCK_VECTORS),
            torch.from_numpy(shapes).split(2 * _BLOCK_VECTORS),
            strict=True,
        ):
            cosines = (vectors @ self._content.T).repeat_interleave(2, 1).repeat_interleave(2, 0)
            scores = _SHAPE_WEIGHT * (frames @ candidates.T - half_lengths)
            scores += cosines[: len(frames), : len(candidates)]
            nearest.append(scores.topk(count)[1])
        return torch.cat(nearest).numpy()
