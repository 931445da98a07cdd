"""Real FFTs written for any values that add, subtract and scale: numbers, tensors or instructions.

A tile's spectrum is kept as real *planes*, so that its product with a kernel's spectrum is one real
multiplication per plane. The two real bins take one plane each, and a complex bin three (Gauss).
"""

import cmath
import math
from collections.abc import Sequence
from typing import Any

# A real and an imaginary part. None is a part that is known to be zero, and costs nothing.
Complex = tuple[Any, Any]


def plane_count(size: int) -> int:
    return 3 * (size // 2 - 1) + 2


def signal_planes(samples: Sequence[Any]) -> list[Any]:
    first, *middle, last = _forward(samples)
    return [first[0], last[0], *(plane for re, im in middle for plane in (re + im, re, im))]


def kernel_planes(taps: Sequence[Any]) -> list[Any]:
    """`taps` are padded with zeros to the tile's size. Conjugated, since networks correlate."""
    first, *middle, last = _forward(taps)
    planes = [first[0], last[0], *(plane for re, im in middle for plane in (re, -im - re, re - im))]
    return [plane * (1 / len(taps)) for plane in planes]


def samples_from(products: Sequence[Any]) -> list[Any]:
    """Invert the products of signal and kernel planes. The last `taps - 1` samples wrap round."""
    triples = zip(products[2::3], products[3::3], products[4::3], strict=True)
    middle = [(both - imaginary, both + real) for both, real, imaginary in triples]
    return _inverse([(products[0], None), *middle, (products[1], None)])


def _forward(samples: Sequence[Any]) -> list[Complex]:
    """Return bins 0 to size / 2."""
    size = len(samples)
    if size == 1:
        return [(samples[0], None)]
    even, odd = _forward(samples[::2]), _forward(samples[1::2])
    bins: dict[int, Complex] = {}
    for k in range(size // 4 + 1):
        (a, b), (c, d) = even[k], _turned(odd[k], -k / size)
        bins[size // 2 - k] = _minus(a, c), _minus(d, b)
        bins[k] = _plus(a, c), _plus(b, d)
    return [bins[k] for k in range(size // 2 + 1)]


def _inverse(bins: Sequence[Complex]) -> list[Any]:
    size = 2 * (len(bins) - 1)
    if size == 2:
        return [bins[0][0] + bins[1][0], bins[0][0] - bins[1][0]]
    even, odd = [], []
    for k in range(size // 4 + 1):
        (a, b), (c, d) = bins[k], bins[size // 2 - k]
        if 4 * k == size:  # Both halves' last bins are real.
            even.append((a + a, None))
            odd.append((b * -2.0, None))
        else:
            even.append((a + c, _minus(b, d)))
            odd.append(_turned((a - c, _plus(b, d)), k / size))
    return [sample for pair in zip(_inverse(even), _inverse(odd), strict=True) for sample in pair]


def _turned(value: Complex, turns: float) -> Complex:
    re, im = value
    if turns == 0:
        return value
    if turns == -0.25:
        return im, _minus(None, re)
    factor = cmath.exp(2j * math.pi * turns)
    return re * factor.real - im * factor.imag, re * factor.imag + im * factor.real


def _plus(a: Any, b: Any) -> Any:
    return a if b is None else b if a is None else a + b


def _minus(a: Any, b: Any) -> Any:
    return a if b is None else -b if a is None else a - b
