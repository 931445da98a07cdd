"""Ways to run the decoder's costliest stage (128 channels, one second), each against eager torch.

OpenVINO is tried when it is installed, and torch.compile when there is a C++ compiler.
"""

import io
import shutil
import timeit
import warnings
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

import torch
from torch import Tensor, nn

from rvc.models.onnx_sessions import open_session
from rvc_infer.kinds.rvc.tiled.residual_blocks import DirectBlocks, FourierBlocks
from rvc_infer.kinds.rvc.vocoders.hifigan import ResidualBlock


class Stage(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(ResidualBlock(128, k, (1, 3, 5), "1") for k in (3, 7, 11))

    def forward(self, x: Tensor) -> Tensor:
        return sum(block(x) for block in self.blocks) / 3


def contenders() -> dict[str, Callable[[], Any]]:
    stage, x = Stage().eval().requires_grad_(False), torch.randn(1, 128, 10_000)
    time_major = torch.randn(10_120, 128)
    direct, fourier = DirectBlocks(stage.blocks), FourierBlocks(stage.blocks)
    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(stage, (x,), file, input_names=["x"], dynamo=False)
    session = open_session(file.getvalue(), "stage", "cpu")
    found = {
        "eager": lambda: stage(x),
        "channels-last tiles": lambda: direct(time_major),
        "Fourier kernel": lambda: fourier(time_major),
        "onnxruntime": lambda: session.run(None, {"x": x.numpy()}),
    }
    if find_spec("openvino"):
        import openvino

        core = openvino.Core()
        options = {
            "INFERENCE_NUM_THREADS": torch.get_num_threads(),
            "INFERENCE_PRECISION_HINT": "f32",
        }
        model = core.compile_model(core.read_model(file.getvalue()), "CPU", options)
        found["OpenVINO"] = lambda: model(x.numpy())
    if shutil.which("g++"):
        compiled = torch.compile(stage, options={"freezing": True})
        found["torch.compile"] = lambda: compiled(x)
    return found


if __name__ == "__main__":
    with torch.no_grad():
        runs = contenders()
        rounds = [
            {name: timeit.timeit(run, number=1) for name, run in runs.items()} for _ in range(6)
        ]
    best = {name: min(each[name] for each in rounds) for name in runs}
    for name, seconds in best.items():
        print(f"{name:22}{seconds:.3f} s  {best['eager'] / seconds:.2f}x")
