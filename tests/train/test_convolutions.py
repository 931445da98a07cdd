"""The faster convolutions of the CPU are the stock ones, forwards and backwards."""

import torch
from hypothesis import given, strategies as st

from rvc_train.kinds.rvc.discriminator import ColumnConv
from tests.support.reference import snr_db


@given(st.integers(1, 20), st.integers(1, 5), st.sampled_from([(256, 1), (256, 3), (4, 1)]))
def test_a_column_convolution_of_any_height(rows, columns, shape):
    torch.manual_seed(0)
    conv = ColumnConv(shape[0], 3, 5, stride=shape[1])
    x = torch.randn(2, shape[0], rows, columns, requires_grad=True)
    stock, ours = (
        [y.detach(), *torch.autograd.grad(y.square().sum(), [x, conv.weight, conv.bias])]
        for y in (torch.nn.Conv2d.forward(conv, x), conv(x))
    )
    assert min(map(snr_db, stock, ours)) > 95
