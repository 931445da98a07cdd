"""An encoder's transformer layer as it runs best on short pieces of audio."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from rvc_infer.accel.few_rows import Linear, for_few_rows


def through_layer(
    layer: Any,
    x: Tensor,
    recall: Callable[[Tensor], Tensor] | None = None,
    linear: Callable[..., Linear] = for_few_rows,
) -> Tensor:
    """Map (batch, vectors, width). `recall` adds the past to the keys, stacked on the values."""
    attention, feed_forward = layer.attention, layer.feed_forward
    together = linear(attention.q_proj, attention.k_proj, attention.v_proj)(x)
    heads = together.unflatten(-1, (3, attention.num_heads, -1)).movedim(-3, 0).transpose(-2, -3)
    keys, values = recall(heads[1:]) if recall else heads[1:]
    mixed = F.scaled_dot_product_attention(heads[0], keys, values).transpose(-2, -3).flatten(-2)
    x = layer.layer_norm(x + linear(attention.out_proj)(mixed))
    inner = F.gelu(linear(feed_forward.intermediate_dense)(x))
    x = x + linear(feed_forward.output_dense)(inner)
    return torch.as_tensor(layer.final_layer_norm(x))
