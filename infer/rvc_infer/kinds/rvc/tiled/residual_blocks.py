"""A generator stage's residual blocks, which are nine tenths of its arithmetic, computed two ways.

Signals are (samples, channels). Nothing pads, so the result is `2 * halo` samples shorter.
"""

import operator
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from rvc_infer.accel.convolution import Convolution
from rvc_infer.accel.threads import cut, kernel_threads, side_by_side
from rvc_infer.kinds.rvc.vocoders.hifigan import ResidualBlock

# On a CPU a tile and its temporaries should stay in the cache; a GPU wants all it can get.
_CPU_TILE_VALUES = 1 << 19
_GPU_TILE_VALUES = 1 << 26
_FOURIER_TILE_VALUES, _FEWEST_FOURIER_SAMPLES = 1 << 17, 2048
_HALOS_PER_TILE = 8


class Blocks:
    def __init__(self, blocks: Sequence[ResidualBlock]) -> None:
        self.halo, self._slope = max(map(_halo, blocks)), blocks[0].slope
        self._blocks = [
            (self.halo - _halo(each), [list(map(self._convert, b)) for b in each.branches()])
            for each in blocks
        ]

    def _convert(self, conv: nn.Conv1d) -> Any:
        raise NotImplementedError

    def __call__(self, x: Tensor) -> Tensor:
        raise NotImplementedError


MakeBlocks = Callable[[Sequence[ResidualBlock]], Blocks]


class DirectBlocks(Blocks):
    """For any device and number type."""

    def _convert(self, conv: nn.Conv1d) -> Convolution:
        return Convolution.of(conv)

    def __call__(self, x: Tensor) -> Tensor:
        size = _CPU_TILE_VALUES if x.is_cpu else _GPU_TILE_VALUES
        tiles = _tiles(len(x) - 2 * self.halo, size // x.shape[1], 1)
        return torch.cat([self._tile(x[at.start : at.stop + 2 * self.halo]) for at in tiles])

    def _tile(self, x: Tensor) -> Tensor:
        results = []
        for spare, branches in self._blocks:
            y = x[spare : len(x) - spare]
            for branch in branches:
                change = y
                for conv in branch:
                    change = conv(F.leaky_relu(change, self._slope, inplace=change is not y))
                y = change.add_(y[(len(y) - len(change)) // 2 :][: len(change)])
            results.append(y)
        return sum(results[1:], results[0]).div_(len(results))


class FourierBlocks(Blocks):
    """For float32 on a CPU, through our own kernel."""

    is_narrow = False

    def _convert(self, conv: nn.Conv1d) -> Any:
        from rvc_infer.accel.kernel.convolution import FourierConvolution

        assert conv.bias is not None
        return FourierConvolution(
            conv.weight, conv.bias, conv.dilation[0], self._slope, self.is_narrow
        )

    @classmethod
    def where_possible(cls, blocks: Sequence[ResidualBlock]) -> Blocks:
        from rvc_infer.accel.kernel.convolution import supports

        firsts = (block.branches()[0][0] for block in blocks)
        possible = all(supports(conv.in_channels, conv.kernel_size[0]) for conv in firsts)
        return cls(blocks) if possible else DirectBlocks(blocks)

    def __call__(self, x: Tensor) -> Tensor:
        signal, threads = x.contiguous().numpy(), kernel_threads()
        result = np.empty((len(x) - 2 * self.halo, x.shape[1]), np.float32)
        numbers = range(len(self._blocks))[::-1]

        def average(tile: range, outputs: Iterable[np.ndarray]) -> None:
            total = reduce(operator.iadd, outputs)
            np.divide(total, len(numbers), out=result[tile.start : tile.stop])

        def compute(tile: range) -> None:
            heard = signal[tile.start : tile.stop + 2 * self.halo]
            average(tile, (self._block(heard, number) for number in numbers))

        # Each tile computes its halo again, so a short signal is shared out by blocks instead.
        if len(result) > _HALOS_PER_TILE * self.halo * threads:
            longest = max(_FOURIER_TILE_VALUES // x.shape[1], _FEWEST_FOURIER_SAMPLES)
            side_by_side(compute, [[tile] for tile in _tiles(len(result), longest, threads)])
        else:
            average(range(len(result)), side_by_side(self._block, [(signal, n) for n in numbers]))
        return torch.from_numpy(result)

    def _block(self, x: np.ndarray, number: int) -> np.ndarray:
        spare, branches = self._blocks[number]
        y = x[spare : len(x) - spare]
        for *earlier, last in branches:
            change = y
            for conv in earlier:
                change = conv(change)
            lost = (len(y) - len(change) + last.reach) // 2
            y = last(change, residual=y[lost : len(y) - lost])
        return y


class NarrowFourierBlocks(FourierBlocks):
    is_narrow = True


def _halo(block: ResidualBlock) -> int:
    return sum(int(conv.padding[0]) for branch in block.branches() for conv in branch)


def _tiles(length: int, longest: int, multiple: int) -> list[range]:
    """Cut a length into even tiles, as many as a multiple of `multiple`."""
    return cut(length, -(-length // (longest * multiple)) * multiple)
