"""The generator's convolutions as a CPU runs them best, forwards and backwards."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from rvc_infer.kinds.rvc.vocoders.hifigan import Generator


class TimeMajorConv(nn.Conv1d):
    """Keeps a CPU signal's channels together in memory, which spares two copies a layer."""

    def forward(self, x: Tensor) -> Tensor:
        if not x.is_cpu:
            return super().forward(x)
        y: Tensor = _SameLength.apply(x.mT.contiguous(), self.weight, self.bias, self.dilation[0])
        return y.mT


def keep_time_major(generator: Generator) -> None:
    for layer in generator.resblocks.modules():
        if isinstance(layer, nn.Conv1d):
            layer.__class__ = TimeMajorConv
    for upsampler in generator.ups:
        upsampler.register_forward_hook(lambda _, __, x: x.mT.contiguous().mT if x.is_cpu else x)


class _SameLength(torch.autograd.Function):
    """On (batch, samples, channels). torch's own backward pass runs at half its forward rate."""

    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, bias: Tensor, dilation: int) -> Tensor:
        context.save_for_backward(x, weight)
        context.dilation = dilation
        return _convolve(x, weight, bias, dilation)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        (x, weight), gradient = context.saved_tensors, gradients[0].contiguous()
        dilation, taps = context.dilation, weight.shape[2]
        of_input = _convolve(gradient, weight.transpose(0, 1).flip(2), None, dilation)
        # With the padding between them, a batch's signals can be laid end to end.
        reach = dilation * (taps - 1)
        signal = F.pad(x, (0, 0, reach // 2, reach // 2)).flatten(0, 1)
        spaced = F.pad(gradient, (0, 0, 0, reach)).flatten(0, 1)[: len(signal) - reach]
        of_taps = [spaced.T @ signal[tap * dilation :][: len(spaced)] for tap in range(taps)]
        return of_input, torch.stack(of_taps, dim=2), gradient.sum((0, 1)), None


def _convolve(x: Tensor, weight: Tensor, bias: Tensor | None, dilation: int) -> Tensor:
    image, padding = x[:, None].permute(0, 3, 1, 2), dilation * (weight.shape[2] // 2)
    return F.conv2d(image, weight[:, :, None], bias, 1, (0, padding), (1, dilation))[:, :, 0].mT
