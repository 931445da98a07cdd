"""Linear maps in 8-bit integers on the CPU: half the weights to read, and a few per cent off."""

from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor, nn

from rvc.models.onnx_sessions import import_onnxruntime
from rvc_infer.accel.few_rows import Linear

# Without VNNI, x86 adds pairs of products in 16 bits, which larger weights would overflow.
_LARGEST_WEIGHT = 63
_GRAPH = """
<ir_version: 8, opset_import: ["": 17, "com.microsoft": 1]>
linear (float[rows, inputs] x) => (float[rows, outputs] y) {
    y = com.microsoft.DynamicQuantizeMatMul(x, weight, steps, "", bias)
}
"""

_prepared: WeakKeyDictionary[nn.Module, Linear] = WeakKeyDictionary()


def in_eight_bits(*layers: nn.Linear) -> Linear:
    """Like `for_few_rows`, for float32 tensors."""
    if layers[0] not in _prepared:
        weight = torch.cat([layer.weight for layer in layers]).detach()
        bias = torch.cat([layer.bias for layer in layers]).detach()
        _prepared[layers[0]] = _rounded_map(weight.numpy(), bias.numpy())
    return _prepared[layers[0]]


def _rounded_map(weight: np.ndarray, bias: np.ndarray) -> Linear:
    import onnx.parser

    onnxruntime = import_onnxruntime()
    steps = np.abs(weight).max(axis=1).clip(min=1e-12) / _LARGEST_WEIGHT
    stored = {"weight": np.rint(weight.T / steps).astype(np.int8), "steps": steps, "bias": bias}
    model = onnx.parser.parse_model(_GRAPH)
    model.graph.initializer.extend(onnx.numpy_helper.from_array(v, k) for k, v in stored.items())
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(
        model.SerializeToString(), options, ["CPUExecutionProvider"]
    )

    def linear(x: Tensor) -> Tensor:
        (rows,) = session.run(None, {"x": x.numpy().reshape(-1, x.shape[-1])})
        return torch.from_numpy(rows.reshape(*x.shape[:-1], -1))

    return linear
