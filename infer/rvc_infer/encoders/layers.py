"""A content encoder's layers for short pieces of audio, with attention left to the caller."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from rvc_infer.accel.few_rows import Linear, for_few_rows, for_few_steps
from rvc_infer.encoders.hubert import ContentEncoder

# Takes (..., heads, vectors, width) queries, and the keys stacked on the values.
Attend = Callable[[Tensor, Tensor], Tensor]


def project(encoder: ContentEncoder, wave: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """Map samples to (vectors, width), given `FrontEnd.normalised_first_layer`."""
    model = encoder.model
    first, *later = (layer.conv for layer in model.feature_extractor.conv_layers)
    patches = wave.to(model.device).unfold(0, first.kernel_size[0], first.stride[0])
    x = F.gelu(F.linear(patches, weight.to(patches), bias.to(patches)).to(first.weight.dtype))
    for conv in later:
        x = F.gelu(for_few_steps(conv)(x))
    return torch.as_tensor(model.feature_projection(x))


def transform(
    layer: Any, x: Tensor, attend: Attend, linear: Callable[..., Linear] = for_few_rows
) -> Tensor:
    """Pass (..., vectors, width) through one transformer layer."""
    attention, feed_forward = layer.attention, layer.feed_forward
    together = linear(attention.q_proj, attention.k_proj, attention.v_proj)(x)
    heads = together.unflatten(-1, (3, attention.num_heads, -1)).movedim(-3, 0).transpose(-2, -3)
    mixed = attend(heads[0], heads[1:]).transpose(-2, -3).flatten(-2)
    x = layer.layer_norm(x + linear(attention.out_proj)(mixed))
    inner = F.gelu(linear(feed_forward.intermediate_dense)(x))
    x = x + linear(feed_forward.output_dense)(inner)
    return torch.as_tensor(layer.final_layer_norm(x))
