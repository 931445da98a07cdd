"""Self-attention in 16-bit integers. A few rows of scores at a time never leave the cache."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from rvc_infer.accel.kernel.patches import lanes_for
from rvc_infer.accel.kernel.products import (
    COLUMNS,
    ROWS,
    Floats,
    multiply,
    round_columns,
    round_rows,
)
from rvc_infer.accel.kernel.vectors import Address, Code, Value, aligned
from rvc_infer.accel.threads import cut, kernel_threads, side_by_side

_BLOCK = 4 * ROWS
_BAND = 32
_LOG2_E = math.log2(math.e)
_NEVER = -1e30  # the score of a key that is only padding


def attend(
    queries: Floats, keys: Floats, values: Floats, near: Floats | None = None
) -> tuple[Floats, Floats]:
    """All are (batch, heads, frames, width).

    `near` has an odd number of terms for each query, which add to the scores of the keys around
    it, and are 0 beyond the ends. Return the mixed values, and the weights of those keys.
    """
    batch, heads, frames, width = queries.shape
    inputs, lanes = (queries, keys, values), lanes_for(width, width)
    terms = 0 if near is None else near.shape[-1]
    # Machine code checks no bounds.
    if not (lanes and queries.size and terms <= _BAND) or any(
        each.shape != queries.shape or each.dtype != np.float32 or each.strides[3] != 4
        for each in inputs
    ):
        raise ValueError("expected three float32 arrays of one shape, with contiguous rows")
    rows, columns = frames + -frames % ROWS, frames + -frames % (COLUMNS * lanes)
    mixed = aligned(batch * rows * heads * width).reshape(batch, rows, heads, width).swapaxes(1, 2)
    band = np.zeros((batch, heads, rows, _BAND * bool(terms)), np.float32)
    if near is not None:
        band[:, :, :frames, :terms] = near * _LOG2_E
    padding = np.full(columns, _NEVER, np.float32)
    padding[:frames] = 0
    gain = np.array([width**-0.5 * _LOG2_E], np.float32)

    arrays, run = (*inputs, mixed, band), _compiled(lanes, bool(terms))
    strides = np.array([each.strides[:3] for each in arrays], np.int64) // 4
    starts = np.indices((batch, heads), np.int64).reshape(2, -1).T @ strides[:, :2].T
    fixed = [each.ctypes.data for each in (*arrays, padding, gain)]
    sizes = frames, columns, width, terms // 2, *strides[:4, 2].tolist()

    def compute(some: range, block: range) -> None:
        line = columns + 2 * _BAND  # of scores, with margins that stay 0
        scratch = aligned(line * (2 * _BLOCK + width + 1))
        scratch[: line * _BLOCK] = 0
        table = starts[some.start].ctypes.data
        run(*fixed, table, scratch.ctypes.data, len(some), block.start, len(block), *sizes)

    # Each piece rounds its keys and values again, so a head is cut only to keep all threads busy.
    pieces = 2 * kernel_threads()
    blocks = cut(rows, min(-(-pieces // len(starts)), -(-rows // (8 * _BLOCK))), ROWS)
    side_by_side(compute, [(some, each) for some in cut(len(starts), pieces) for each in blocks])
    return mixed[:, :, :frames], band[:, :, :frames, :terms]


@cache
def _compiled(lanes: int, has_band: bool) -> Callable[..., None]:
    code = Code(addresses=9, integers=11, lanes=lanes)
    *arrays, padding, gain, table, scores = code.addresses
    heads, first, all_rows, frames, columns, width, reach, *strides = code.integers
    line, half, group = columns + 2 * _BAND, width // 2, COLUMNS * lanes
    key_pairs = scores + line * _BLOCK
    value_pairs = key_pairs + columns * half
    key_steps = value_pairs + columns * half
    value_steps = key_steps + columns
    totals = value_steps + width
    steps = totals + _BLOCK * lanes
    pairs = steps + max(group, _BLOCK) * lanes
    scores += _BAND

    with code.loop(heads) as head:
        *inputs, mixed, band = (
            array + (table + (head * len(arrays) + number) * 2).load_integer()
            for number, array in enumerate(arrays)
        )

        def rows_of(number: int, start: Value | int) -> Callable[[Value], Address]:
            return lambda row: inputs[number] + (row + start).at_most(frames - 1) * strides[number]

        with code.loop(columns, group) as column:
            round_rows(code, rows_of(1, column), code.integer(group), width, pairs, steps)
            with code.loop(group) as key:
                (key_steps + column + key).copy_one(steps + key * lanes)
                with code.loop(half) as at:
                    (key_pairs + column * half + at * group + key).copy_one(pairs + key * half + at)
        round_columns(code, rows_of(2, 0), columns, width, value_pairs, value_steps)

        with code.loop(all_rows, _BLOCK) as done:
            top, rows = first + done, (all_rows - done).at_most(_BLOCK)
            round_rows(code, rows_of(0, top), rows, width, pairs, steps)
            with code.loop(rows * lanes, lanes) as at:
                (steps + at).store((steps + at).load() * gain.broadcast())
            both = steps, key_steps
            multiply(code, pairs, key_pairs, scores, rows, half, columns, line, both, padding)

            with code.loop(rows) as row:
                own, terms = scores + row * line, band + (top + row) * _BAND
                near = own + (top + row - reach)
                for place in range(0, _BAND * has_band, lanes):
                    (near + place).store((near + place).load() + (terms + place).load())
                share = code.constant(1) / _exponentiate(code, own, columns)
                (totals + row * lanes).store(share)
                for place in range(0, _BAND * has_band, lanes):
                    (terms + place).store((near + place).load() * share)

            round_rows(code, lambda row: scores + row * line, rows, columns, pairs, steps)
            with code.loop(rows * lanes, lanes) as at:
                (steps + at).store((steps + at).load() * (totals + at).load())
            result, both = mixed + top * strides[3], (steps, value_steps)
            multiply(code, pairs, value_pairs, result, rows, columns // 2, width, strides[3], both)
    return code.compile()


def _exponentiate(code: Code, row: Address, length: Value) -> Value:
    """Raise 2 to each score less the highest, in place, and return the sum."""
    lanes = code.lanes
    with code.loop(length, 2 * lanes, highest := [code.constant(_NEVER)] * 2) as at:
        for each in range(2):
            highest[each] = highest[each].larger((row + at + each * lanes).load())
    top = highest[0].larger(highest[1]).across(Value.larger)
    with code.loop(length, lanes, sums := [code.constant(0)]) as at:
        (row + at).store(power := ((row + at).load() - top).power_of_two())
        sums[0] += power
    return sums[0].total()
