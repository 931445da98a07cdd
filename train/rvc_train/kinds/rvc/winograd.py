"""A five-tap convolution in 8 products for every 4 outputs, where the plain one needs 20.

This is Winograd's F(4, 5): evaluate both polynomials at eight points, multiply, and interpolate.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

TAPS = 5
_OUTPUTS = 4
_TILE = _OUTPUTS + TAPS - 1
_POINTS = (0, 1, -1, 2, -2, 0.5, -0.5)  # and infinity


def _evaluation(terms: int) -> np.ndarray:
    return np.vstack([np.vander(_POINTS, terms, increasing=True), np.eye(terms)[-1]])


_OF_WEIGHTS, _OF_INPUTS, _TO_OUTPUTS = (
    torch.tensor(matrix, dtype=torch.float32)
    for matrix in (_evaluation(TAPS), np.linalg.inv(_evaluation(_TILE)).T, _evaluation(_OUTPUTS).T)
)


def convolve_rows(x: Tensor, weight: Tensor) -> Tensor:
    """Convolve (batch, rows, columns, inputs) with (outputs, inputs, 5, 1), keeping the rows."""
    batch, rows, columns, inputs = x.shape
    padded = F.pad(x, (0, 0, 0, 0, TAPS // 2, TAPS // 2 + -rows % _OUTPUTS))
    tiles = padded.unfold(1, _TILE, _OUTPUTS).movedim(-1, 0).reshape(_TILE, -1)
    signals = (_OF_INPUTS @ tiles).view(_TILE, -1, inputs)
    filters = (_OF_WEIGHTS @ weight.reshape(-1, TAPS).T).view(_TILE, -1, inputs)
    outputs = _TO_OUTPUTS @ (filters @ signals.mT).flatten(1)
    outputs = outputs.view(_OUTPUTS, len(weight), batch, -1, columns)
    return outputs.permute(2, 3, 0, 4, 1).flatten(1, 2)[:, :rows]
