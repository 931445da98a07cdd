"""Leaky ReLU, convolution, bias and a residual sum in one pass over (samples, channels)."""

from collections.abc import Callable
from functools import cache

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from rvc_infer.accel.kernel.fourier import kernel_planes, plane_count, samples_from, signal_planes
from rvc_infer.accel.kernel.vectors import Address, Code, Value, native_lanes

Signal = NDArray[np.float32]

# The matrix product keeps 6 tiles by 2 vectors of sums in registers; AVX2 has just enough.
_ROWS, _COLUMNS = 6, 2
_UNROLL = 8
# Tiles transformed at a time: enough to pay for fetching the weights, few enough for the cache.
_PASSES = 4
_TILES_AT_ONCE = _PASSES * _ROWS
# Between planes, so that they do not all fall on the same cache sets.
_PLANE_GAP = 16
# A wide layer's transformed weights would take 12 MB at the larger size.
_WIDEST_WITH_LARGE_TILES = 128
_LARGE_TILE, _SMALL_TILE = 32, 16


def supports(channels: int, taps: int) -> bool:
    return channels % (_COLUMNS * native_lanes()) == 0 and taps < _SMALL_TILE


class FourierConvolution:
    """Without padding: the result is `reach` samples shorter."""

    def __init__(self, weight: Tensor, bias: Tensor, dilation: int, slope: float) -> None:
        channels, _, taps = weight.shape
        lanes = native_lanes()
        size = _LARGE_TILE if taps > 3 and channels <= _WIDEST_WITH_LARGE_TILES else _SMALL_TILE
        self.reach = dilation * (taps - 1)
        self._dilation, self._outputs, self._planes = dilation, size - taps + 1, plane_count(size)
        self.shortest_input = self._outputs * dilation + self.reach
        self._run = _compiled(size, taps, slope, lanes)
        self._bias = bias.contiguous().numpy()
        self._zeros = np.zeros((1, channels), np.float32)
        transform = torch.tensor(np.array(kernel_planes(list(np.eye(size, taps))))).float()
        # (plane, group of outputs, input, output in the group): the order in which it is read.
        grouped = weight.unflatten(0, (-1, _COLUMNS * lanes)).permute(3, 0, 2, 1)
        self._weights = (transform @ grouped.reshape(taps, -1)).numpy()

    def __call__(self, x: Signal, residual: Signal | None = None) -> Signal:
        length, channels = len(x) - self.reach, len(self._bias)
        # Machine code checks no bounds.
        for array, rows in ((x, len(x)), (residual, length)):
            if array is not None and not (
                array.shape == (rows, channels)
                and array.dtype == np.float32
                and array.flags.c_contiguous
            ):
                raise ValueError("expected contiguous float32 (samples, channels)")
        if len(x) < self.shortest_input:
            short = ((0, self.shortest_input - len(x)), (0, 0))
            return self(
                np.pad(x, short), residual if residual is None else np.pad(residual, short)
            )[:length]
        y = _aligned(length * channels).reshape(length, channels)
        scratch = _aligned((self._planes + 1) * (_TILES_AT_ONCE * channels + _PLANE_GAP))
        starts = self._tile_starts(length) * channels
        added = self._zeros if residual is None else residual
        arrays = (x, y, added, self._bias, self._weights, scratch, starts)
        *fixed, first = (array.ctypes.data for array in arrays)
        for at in range(0, len(starts), _TILES_AT_ONCE):
            passes = min(_TILES_AT_ONCE, len(starts) - at) // _ROWS
            step = self._dilation * channels
            self._run(*fixed, first + 8 * at, passes, channels, step, residual is not None)
        return y

    def _tile_starts(self, length: int) -> NDArray[np.int64]:
        """A dilated convolution is `dilation` plain ones, interleaved. The last tiles overlap."""
        span = self._outputs * self._dilation
        groups = np.minimum(np.arange(0, length, span, dtype=np.int64), length - span)
        starts = (groups[:, None] + np.arange(self._dilation)).ravel()
        return np.append(starts, starts[-1:].repeat(-len(starts) % _ROWS))


def _aligned(floats: int) -> Signal:
    """A vector that straddles two cache lines costs double."""
    memory = np.empty(floats + 16, np.float32)
    return memory[-memory.ctypes.data % 64 // 4 :][:floats]


@cache
def _compiled(size: int, taps: int, slope: float, lanes: int) -> Callable[..., None]:
    code = Code(addresses=7, integers=4, lanes=lanes)
    x, y, residual, bias, weights, scratch, starts = code.addresses
    passes, channels, step, has_residual = code.integers
    tiles = passes * _ROWS
    plane = channels * _TILES_AT_ONCE + _PLANE_GAP
    planes = plane_count(size)

    # Plane p is written at p + 1 and its product at p, so that the two share their memory.
    with code.loop(tiles) as tile, code.loop(channels, lanes) as channel:
        source = x + (starts + tile * 2).load_integer() + channel
        samples = [(source + step * row).load() for row in range(size)]
        spectrum = signal_planes([sample.larger(sample * slope) for sample in samples])
        for number, value in enumerate(spectrum, start=1):
            (scratch + (tile * channels + channel) + plane * number).store(value)

    with code.loop(planes) as which:
        products = scratch + which * plane
        matrix = weights + which * channels * channels
        _multiply(code, products + plane, matrix, products, passes, channels)

    with code.loop(tiles) as tile, code.loop(channels, lanes) as channel:
        start = (starts + tile * 2).load_integer()
        column = scratch + (tile * channels + channel)
        spectrum = [(column + plane * number).load() for number in range(planes)]
        spectrum[0] += (bias + channel).load()  # Bin 0 reaches every sample alike.
        for row, value in enumerate(samples_from(spectrum)[: size - taps + 1]):
            at = start + step * row
            (y + at + channel).store(value + (residual + at * has_residual + channel).load())
    return code.compile()


def _multiply(
    code: Code, left: Address, right: Address, result: Address, passes: Value, width: Value
) -> None:
    """(6 * passes, width) times (width, width), the latter stored in groups of columns."""
    group = _COLUMNS * code.lanes
    with code.loop(width, group) as column, code.loop(passes) as one_pass:
        row = one_pass * _ROWS
        sums = [code.constant(0)] * (_ROWS * _COLUMNS)
        lefts = [left + (row + each) * width for each in range(_ROWS)]
        panel = right + column * width
        # Each of the passes over this group of columns fetches a share of the next group.
        ahead = panel + width * group + one_pass * width * (group // _PASSES)
        with code.loop(width, _UNROLL, sums) as inner:
            for line in range(max(group * _UNROLL // _PASSES // 16, 1)):
                (ahead + inner * (group // _PASSES) + 16 * line).prefetch()
            for k in range(_UNROLL):
                at = panel + inner * group + k * group
                factors = [(at + each * code.lanes).load() for each in range(_COLUMNS)]
                for number, source in enumerate(lefts):
                    value = (source + inner + k).broadcast()
                    for each, factor in enumerate(factors):
                        sums[number * _COLUMNS + each] += value * factor
        for number, total in enumerate(sums):
            offset = (row + number // _COLUMNS) * width + column + number % _COLUMNS * code.lanes
            (result + offset).store(total)
