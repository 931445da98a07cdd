"""Large layers in 16-bit integers, on an x86 CPU: twice as fast, and 60 dB from exact."""

import logging
from functools import cache, cached_property
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

if TYPE_CHECKING:
    from rvc_infer.accel.kernel.patches import PatchProduct

# In a smaller layer, rounding the input costs what the product saves.
_FEWEST_OUTPUTS = 64


@cache
def can_narrow() -> bool:
    try:
        from rvc_infer.accel.kernel.patches import PatchProduct
        from rvc_infer.accel.kernel.vectors import multiplies_pairs

        return multiplies_pairs() and bool(PatchProduct.of(np.ones((16, 16), np.float32), None))
    except (ImportError, OSError, RuntimeError):  # such as a system that forbids compiled code
        logging.getLogger(__name__).info("No kernel can run here", exc_info=True)
        return False


def layout() -> tuple[int, int]:
    """Narrow weights serve only where this is the same. Raise the number if their order changes."""
    from rvc_infer.accel.kernel.vectors import native_lanes

    return 1, native_lanes()


def fits(weight: Tensor) -> bool:
    from rvc_infer.accel.kernel.patches import lanes_for

    return len(weight) >= _FEWEST_OUTPUTS and bool(lanes_for(*weight.shape[:2]))


class NarrowLayer(nn.Module):
    """It only infers, and keeps no float weights."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        """`weight` is (outputs, inputs), and then the sizes of any kernel."""
        from rvc_infer.accel.kernel.patches import lanes_for, rounded_weights

        super().__init__()
        self._shape, self._pieces = weight.shape, weight.shape[2] if weight.ndim == 4 else 1
        self.bias = None if bias is None else nn.Parameter(bias.detach().float(), False)
        if weight.is_meta:
            pairs, steps = (
                torch.empty(size, device="meta") for size in (weight.numel() // 2, len(weight))
            )
        else:
            rows = weight.detach().movedim(1, -1).flatten(1).float().numpy()
            lanes = lanes_for(len(rows), rows.shape[1] // self._pieces)
            pairs, steps = map(torch.from_numpy, rounded_weights(rows, lanes))
        self.pairs, self.steps = nn.Buffer(pairs), nn.Buffer(steps)

    @cached_property
    def _product(self) -> "PatchProduct":
        from rvc_infer.accel.kernel.patches import PatchProduct

        bias = None if self.bias is None else self.bias.numpy()
        return PatchProduct(self.pairs.numpy(), self.steps.numpy(), bias, self._pieces)

    def _map(self, x: Tensor, starts: np.ndarray, gap: int = 0) -> Tensor:
        """`starts` and `gap` count vectors of inputs, which are x's last axis."""
        inputs = self._shape[1]
        if x.shape[-1] != inputs:
            raise RuntimeError(f"expected {inputs} inputs, not {x.shape[-1]}")
        values = x.detach().contiguous().numpy()
        return torch.from_numpy(self._product(values, starts.ravel() * inputs, gap * inputs))


class NarrowLinear(NarrowLayer):
    @property
    def out_features(self) -> int:
        return self._shape[0]

    @property
    def weight(self) -> Tensor:
        return torch.from_numpy(self._product.weight())

    def forward(self, x: Tensor) -> Tensor:
        return self._map(x, np.arange(x.shape[:-1].numel())).view(*x.shape[:-1], self._shape[0])


class NarrowConv1d(NarrowLayer):
    def __init__(
        self, weight: Tensor, bias: Tensor | None, stride: int = 1, padding: int = 0
    ) -> None:
        super().__init__(weight, bias)
        self.reach, self._stride, self._padding = weight.shape[2] - 1, stride, padding

    def forward(self, x: Tensor) -> Tensor:
        steps = F.pad(x.mT, (0, 0, self._padding, self._padding)) if self._padding else x.mT
        return self.of_steps(steps).mT

    def of_steps(self, x: Tensor) -> Tensor:
        """Convolve (..., steps, channels) without padding."""
        within = np.arange(0, x.shape[-2] - self.reach, self._stride)
        starts = np.arange(x.shape[:-2].numel())[:, None] * x.shape[-2] + within
        return self._map(x, starts).view(*x.shape[:-2], len(within), self._shape[0])


class NarrowConv2d(NarrowLayer):
    """Padded to keep its size. It gives, and is quickest on, images with their channels last."""

    def forward(self, x: Tensor) -> Tensor:
        (batch, _, height, width), (tall, wide) = x.shape, self._shape[2:]
        padded = F.pad(x.movedim(1, -1), (0, 0, wide // 2, wide // 2, tall // 2, tall // 2))
        places = np.arange(padded.shape[:3].numel()).reshape(padded.shape[:3])
        y = self._map(padded, places[:, :height, :width], padded.shape[2])
        return y.view(batch, height, width, -1).movedim(-1, 1)


def can_attend(layer: nn.Module, width: int) -> bool:
    """Whether `narrow_attention` serves heads of this width that come from this layer."""
    return isinstance(layer, NarrowLayer) and width % 16 == 0


def narrow_attention(
    queries: Tensor, keys: Tensor, values: Tensor, near: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """Scaled self-attention, as `kernel.attention.attend`."""
    from rvc_infer.accel.kernel.attention import attend

    q, k, v = (each.detach().numpy() for each in (queries, keys, values))
    terms = None if near is None else near.detach().numpy()
    mixed, weights = attend(q, k, v, terms)
    return torch.from_numpy(mixed), torch.from_numpy(weights)


def narrowed(layer: nn.Module) -> nn.Module:
    """Return a layer's narrow form, or else the module itself with its layers replaced."""
    if type(layer) is nn.Linear and fits(layer.weight):
        return NarrowLinear(layer.weight, layer.bias)
    if isinstance(layer, nn.Conv1d | nn.Conv2d) and _is_plain(layer) and fits(layer.weight):
        if isinstance(layer, nn.Conv1d):
            return NarrowConv1d(layer.weight, layer.bias, layer.stride[0], int(layer.padding[0]))
        sizes = tuple(2 * int(each) + 1 for each in layer.padding)
        if layer.stride == (1, 1) and sizes == layer.kernel_size:
            return NarrowConv2d(layer.weight, layer.bias)
    for name in [name for name, _ in layer.named_children()]:
        setattr(layer, name, narrowed(getattr(layer, name)))
    return layer


def _is_plain(conv: nn.Conv1d | nn.Conv2d) -> bool:
    is_padded_plainly = conv.padding_mode == "zeros" and not isinstance(conv.padding, str)
    is_own_type = type(conv) in (nn.Conv1d, nn.Conv2d)
    return is_own_type and conv.groups == 1 and set(conv.dilation) == {1} and is_padded_plainly
