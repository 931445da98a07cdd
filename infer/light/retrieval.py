"""Moving what is heard towards the voice's own units."""

import torch
from torch import Tensor

from rvc.infer.live.linear import linear_map

_BLOCK_VECTORS = 128
_REMEMBERED_VECTORS = 750
_SHARPNESS = 10  # of the likeness between two units, which runs from -1 to 1


class Retrieval:
    """One unit's step to its neighbours holds both the speaker's accent and chance, which garbles.

    So a unit takes the mean step of the units like it that this speaker has said.
    """

    def __init__(self, own: Tensor) -> None:
        self._own, self._products = own, linear_map(own)
        self._units = self._steps = own[:0]

    def __call__(self, units: Tensor, kept: slice, neighbours: int) -> tuple[Tensor, Tensor]:
        """Give the units and their steps. Those before `kept` are as earlier calls kept them."""
        known = min(kept.start, len(self._units))
        fresh, first = units[known:], len(self._units) - known
        heard = torch.cat([self._units, fresh])
        steps = torch.cat([self._steps, self._nearest(fresh, neighbours) - fresh])
        remembered = slice(max(first + kept.stop - _REMEMBERED_VECTORS, 0), first + kept.stop)
        self._units, self._steps = heard[remembered], steps[remembered]
        alike = (heard[first:] @ heard.T * (_SHARPNESS / units.shape[1])).softmax(1)
        return heard[first:], alike @ steps

    def _nearest(self, units: Tensor, neighbours: int) -> Tensor:
        """All units have one length, so the largest product is the nearest."""
        count = min(neighbours, len(self._own))
        places = [self._products(each).topk(count)[1] for each in units.split(_BLOCK_VECTORS)]
        return self._own[torch.cat(places)].mean(1)
