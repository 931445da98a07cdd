"""A linear map of patches in 16-bit integers: a linear layer, or any plain convolution."""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import NDArray

from rvc_infer.accel.kernel.products import (
    COLUMNS,
    ROWS,
    Floats,
    multiply,
    round_rows,
    rounded_weights,
    widened_weights,
)
from rvc_infer.accel.kernel.vectors import Address, Code, Value, aligned, native_lanes
from rvc_infer.accel.threads import cut, kernel_threads, side_by_side

# A block of rounded rows should stay in the second cache, while all the weights pass by.
_BLOCK_VALUES = 1 << 17
_FEWEST_PASSES, _MOST_PASSES = 8, 64
_LEAST_SHARED_PRODUCTS = 1 << 23  # Less is done sooner than another thread wakes.


def lanes_for(outputs: int, width: int) -> int:
    """The widest vectors that these sizes fill, or 0."""
    fits = (
        lanes for lanes in (native_lanes(), 8) if not (outputs % (2 * lanes) or width % (2 * lanes))
    )
    return next(fits, 0)


class PatchProduct:
    def __init__(
        self, weights: Floats, steps: Floats, bias: Floats | None, pieces: int = 1
    ) -> None:
        """From `rounded_weights`. A patch's inputs lie in so many `pieces` of one width."""
        self.outputs, self._inputs = len(steps), 2 * weights.size // len(steps)
        self._pieces, self._width = pieces, self._inputs // pieces
        self._lanes = lanes_for(self.outputs, self._width)
        self._weights, self._steps = weights, steps
        self._bias = np.array(np.zeros(self.outputs) if bias is None else bias, np.float32)

    @classmethod
    def of(cls, weight: Floats, bias: Floats | None, pieces: int = 1) -> "PatchProduct":
        """`weight` is (outputs, inputs)."""
        lanes = lanes_for(len(weight), weight.shape[1] // pieces)
        return cls(*rounded_weights(weight, lanes), bias, pieces)

    def weight(self) -> Floats:
        return widened_weights(self._weights, self._steps, self._lanes)

    def __call__(self, x: Floats, starts: NDArray[np.int64], gap: int = 0) -> Floats:
        """Return (patches, outputs). Their `starts`, and the `gap` between pieces, count floats."""
        rows, inputs, outputs, lanes = len(starts), self._inputs, self.outputs, self._lanes
        if not rows:
            return np.zeros((0, outputs), np.float32)
        # Machine code checks no bounds.
        end = starts.max() + (self._pieces - 1) * gap + self._width
        if (
            x.dtype != np.float32
            or not x.flags.c_contiguous
            or min(starts.min(), gap) < 0
            or end > x.size
        ):
            raise ValueError("expected patches inside contiguous float32")
        starts = np.append(starts, starts[-1:].repeat(-rows % ROWS)).astype(np.int64)
        y, run = aligned(len(starts) * outputs), _compiled(lanes)
        most = ROWS * min(max(_BLOCK_VALUES // inputs // ROWS, _FEWEST_PASSES), _MOST_PASSES)

        first, table, result = (each.ctypes.data for each in (x, starts, y))
        weights, steps, bias = (
            each.ctypes.data for each in (self._weights, self._steps, self._bias)
        )

        def compute(block: range, columns: range) -> None:
            row, column, scratch = (
                block.start,
                columns.start,
                aligned(len(block) * (inputs // 2 + lanes)),
            )
            row_steps = scratch.ctypes.data
            # Addresses count bytes: 8 for a start, 4 for a float and 2 for a weight.
            run(
                first, table + 8 * row, result + 4 * (row * outputs + column),
                weights + 2 * column * inputs, steps + 4 * column, bias + 4 * column,
                row_steps, row_steps + 4 * len(block) * lanes,
                len(block), self._width, self._pieces, gap, len(columns), outputs,
            )  # fmt: skip

        blocks = cut(len(starts), -(-len(starts) // most), ROWS)
        threads = kernel_threads() if rows * inputs * outputs > _LEAST_SHARED_PRODUCTS else 1
        # With few rows, the threads share the weights out instead.
        groups = cut(outputs, threads if len(blocks) < 2 * threads else 1, COLUMNS * lanes)
        side_by_side(compute, [(block, columns) for block in blocks for columns in groups])
        return y.reshape(-1, outputs)[:rows]


@cache
def _compiled(lanes: int) -> Callable[..., None]:
    code = Code(addresses=8, integers=6, lanes=lanes)
    x, starts, y, weights, steps, bias, row_steps, pairs = code.addresses
    rows, width, pieces, gap, columns, outputs = code.integers

    def row_at(row: Value) -> Address:
        return x + (starts + row * 2).load_integer()

    round_rows(code, row_at, rows, width, pairs, row_steps, pieces, gap)
    depth = width // 2 * pieces
    multiply(code, pairs, weights, y, rows, depth, columns, outputs, (row_steps, steps), bias)
    return code.compile()
