"""Finding the nearest of a voice's own units."""

import torch
from torch import Tensor

from rvc_infer.accel.few_rows import linear_map

_BLOCK_VECTORS = 128


class Retrieval:
    """It keeps what a stream has played, so that each unit is looked up only while it is new."""

    def __init__(self, own: Tensor, memory: int) -> None:
        self._own, self._products, self._memory = own, linear_map(own), memory
        self._kept = own.new_zeros(2, 0, own.shape[1])

    def __call__(self, units: Tensor, kept: slice, neighbours: int) -> Tensor:
        """Give the units stacked on their nearest. Those before `kept` are as they were kept."""
        known = min(kept.start, self._kept.shape[1])
        fresh = torch.stack([units[known:], self._nearest(units[known:], neighbours)])
        both = torch.cat([self._kept[:, self._kept.shape[1] - known :], fresh], dim=1)
        self._kept = both[:, : kept.stop][:, -self._memory :]
        return both

    def _nearest(self, units: Tensor, neighbours: int) -> Tensor:
        """All units have one length, so the largest product is the nearest."""
        count = min(neighbours, len(self._own))
        places = [self._products(each).topk(count)[1] for each in units.split(_BLOCK_VECTORS)]
        return self._own[torch.cat(places)].mean(1)
