"""Check our MDX-Net runner against audio-separator's, on one model file and one song.

    pip install --no-deps --target PEER audio-separator==0.47.1 six
    PYTHONPATH=PEER python -m benchmarks.separation.mdx_reference [--model FILE.onnx]

A given model needs its settings beside it as FILE.json. Without one, a small random convolutional
network of the usual size is made, so that every window's position leaves its mark.
"""

import argparse
import json
import logging
import sys
import tempfile
import types
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch

from benchmarks.speed.material import DATA
from rvc.core.audio.decode import read_recording
from rvc_uvr5.catalogue import MdxSettings
from rvc_uvr5.mdx_separator import MdxSeparator


def write_random_model(path: Path) -> Path:
    torch.manual_seed(0)
    layers = (
        torch.nn.Conv2d(4, 8, 5, padding=2),
        torch.nn.Tanh(),
        torch.nn.Conv2d(8, 4, 5, padding=2),
    )
    with warnings.catch_warnings(action="ignore"):
        example = (torch.zeros(1, 4, 3072, 256),)
        torch.onnx.export(
            torch.nn.Sequential(*layers), example, path, input_names=["input"], dynamo=False
        )
    settings = {"mdx_n_fft_scale_set": 7680, "compensate": 1.021, "primary_stem": "Vocals"}
    path.with_suffix(".json").write_text(json.dumps(settings))
    return path


def their_stem(model: Path, settings: dict, mix: np.ndarray) -> np.ndarray:
    # It imports onnx2torch, but calls it only for a segment size other than the model's own.
    sys.modules.setdefault("onnx2torch", types.ModuleType("onnx2torch"))
    from audio_separator.separator.architectures.mdx_separator import MDXSeparator

    bins, frames = (
        each.dim_value for each in onnx.load(model).graph.input[0].type.tensor_type.shape.dim[2:]
    )
    common = {
        "logger": logging.getLogger("peer"),
        "log_level": logging.ERROR,
        "torch_device": torch.device("cpu"),
        "onnx_execution_provider": ["CPUExecutionProvider"],
        "model_name": model.stem,
        "model_path": str(model),
        "model_data": settings | {"mdx_dim_f_set": bins, "mdx_dim_t_set": frames.bit_length() - 1},
    }
    separator = MDXSeparator(common, {"segment_size": frames, "overlap": 0.25, "hop_length": 1024})
    return np.asarray(separator.demix(mix.T).T * settings["compensate"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--song", type=Path, default=DATA / "audio/songs/made-jazz/mixture.flac")
    options = parser.parse_args()
    mix = read_recording(options.song, 44_100, stereo=True).audio
    with tempfile.TemporaryDirectory() as scratch:
        model = options.model or write_random_model(Path(scratch, "random.onnx"))
        settings = json.loads(model.with_suffix(".json").read_bytes())
        theirs = their_stem(model, settings, mix.read())
        as_given = MdxSettings(settings["mdx_n_fft_scale_set"], settings["compensate"], "Vocals")
        ours = MdxSeparator(model, as_given, "cpu").voice(mix, lambda share: None).read()
    snr_db = 10 * np.log10(np.square(theirs).sum() / np.square(theirs - ours).sum())
    print(f"The two agree to {snr_db:.0f} dB.")
    sys.exit(0 if snr_db >= 60 else 1)


if __name__ == "__main__":
    main()
