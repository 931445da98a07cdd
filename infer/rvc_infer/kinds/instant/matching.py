"""Finding the reference's frames that say the same thing as the input's. It needs no look-ahead."""

from functools import lru_cache

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.fft import dct
from torch import Tensor

from rvc_infer.accel.few_rows import linear_map
from rvc_infer.spectral.statistics import deviation, speech_weights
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


class Matcher:
    """Holds a voice's content keys, with two frames of envelope for each."""

    def __init__(self, content: NDArray[np.float16], envelope: Bands) -> None:
        self._products = linear_map(torch.from_numpy(content).float())
        self._envelope, self.weights = envelope, speech_weights(envelope)
        self._shapes = lru_cache(4)(self._make_shapes)

    def cosines(self, content: Features) -> Tensor:
        return self._products(torch.from_numpy(content))

    def by_content(self, cosines: Tensor, count: int) -> NDArray[np.int64]:
        """Return the (vectors, count) frames nearest in content alone."""
        return 2 * cosines.topk(count)[1].numpy()

    def by_content_and_shape(self, cosines: Tensor, own: Bands, count: int) -> NDArray[np.int64]:
        """Return the (frames, count) nearest frames.

        Content alone confuses neighbouring vowels and blurs the timing of consonants.
        """
        to_keys, candidates, half_lengths = self._shapes(own.shape[1])
        nearest = []
        for vectors, shapes in zip(
            cosines.split(_BLOCK_VECTORS),
            torch.from_numpy(own @ to_keys).split(2 * _BLOCK_VECTORS),
            strict=True,
        ):
            scores = _SHAPE_WEIGHT * (shapes @ candidates.T - half_lengths)
            scores += vectors.repeat_interleave(2, 1).repeat_interleave(2, 0)[:, : len(candidates)]
            nearest.append(scores.topk(count)[1])
        return torch.cat(nearest).numpy()

    def _make_shapes(self, bands: int) -> tuple[Bands, Tensor, Tensor]:
        """The map to half-whitened cepstra, the voice's own, and half their squared lengths."""
        to_cepstra = dct(np.eye(bands, dtype=np.float32), norm="ortho")[:, :_CEPSTRA]
        spread = deviation(self._envelope[:, :bands] @ to_cepstra, self.weights)
        to_keys = np.asarray(to_cepstra / np.sqrt(spread * spread.sum()), dtype=np.float32)
        keys = torch.from_numpy(self._envelope[:, :bands] @ to_keys)
        return to_keys, keys, keys.square().sum(1) / 2
