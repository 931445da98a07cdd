"""Pack a tiny workspace with one of everything that this version stores.

After a format has changed: python -m scripts.make_stored_samples tests/project/stored/NAME.tar.xz
The older archives stay, and the tests open them all.
"""

import shutil
import sys
import tarfile
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch

import rvc
from rvc.core.workspace import Workspace
from rvc.jobs.runner import JobRunner
from rvc.models.catalogue import WAV2VEC2, WHISPERS
from rvc.workflows.convert.file import ConvertFile
from tests.support import tiny
from tests.support.signals import speech, write_wav

QUICK: dict[str, Any] = {"network": "small", "pitch_method": "pm", "batch_size": 4, "epochs": 1}


def fill(home: Workspace) -> None:
    root, there = home.root, {"workspace": home.root}
    narrow = {"latent_channels": 4, "hidden_channels": 4, "decoder_channels": 16}
    tiny.write_voice(home.weights / "rvc.pth", **narrow)
    rvc.edit_voice("rvc", notes="Zoë's", **there)
    rvc.export_onnx("rvc", home.weights / "exported.onnx", **there)
    rvc.clone_voice("instant", [write_wav(root / "takes/a.wav", speech())], **there)
    for number in range(2):
        write_wav(root / f"recordings/{number}.wav", speech()[8000 + 20_000 * number :][:14_000])
    classic = {"sample_rate": "32k", "from_scratch": True}
    rvc.Training("classic", **there).train(dataset=root / "recordings", **classic, **QUICK)
    rvc.Training("light", **there).train(dataset=root / "recordings", kind="light", **QUICK)
    rvc.slice_audio(write_wav(root / "takes/b.wav", speech()[:30_000]), root / "clips")
    rvc.transcribe(root / "clips", model="tiny", **there)
    rvc.convert_batch("rvc", root / "clips", home.output / "batch", pitch_method="pm", **there)
    with JobRunner(home) as jobs:
        job = jobs.submit(ConvertFile(voice="rvc", source=root / "x.wav", output=root / "y.wav"))
        while job.status().active:
            time.sleep(0.1)


def shrink(home: Workspace) -> None:
    """Make the experiments' large tensors constant, so that they pack to nothing."""

    def flatten(value: Any) -> None:
        if isinstance(value, torch.Tensor) and value.is_floating_point() and value.numel() > 16:
            value.detach().fill_(0.01)
        elif isinstance(value, dict | list | tuple):
            for part in value.values() if isinstance(value, dict) else value:
                flatten(part)

    for path in [*home.logs.rglob("*.pth"), home.weights / "classic.pth"]:
        flatten(contents := torch.load(path))
        torch.save(contents, path)
    for path in home.logs.glob("*/3_feature*/*.npy"):
        np.save(path, np.ones_like(np.load(path)))
    for path in [*home.logs.rglob("events.out.*"), home.weights / "classic.index"]:
        path.unlink()
    for path in home.root.rglob("*"):
        if path.suffix in (".json", ".jsonl", ".txt", ".list"):
            path.write_bytes(path.read_bytes().replace(bytes(home.root), b"/workspace"))
    for folder in ("takes", "recordings"):
        shutil.rmtree(home.root / folder)


def anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo:
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        home = Workspace(Path(scratch))
        tiny.write_encoder(home.assets / "hubert_base")
        for asset in (WAV2VEC2, WHISPERS["tiny"]):
            (home.assets / asset.path).symlink_to(asset.fetch(Workspace.locate()))
        fill(home)
        shutil.rmtree(home.assets)
        shrink(home)
        with tarfile.open(sys.argv[1], "w:xz") as archive:
            archive.add(home.root, ".", filter=anonymous)
