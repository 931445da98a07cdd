"""Pack a tiny workspace with one of everything that this version stores.

At each release: python -m scripts.make_stored_samples tests/project/stored/release-VERSION.tar.xz
The older archives stay, and the tests open them all.
"""

import os
import shutil
import sys
import tarfile
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import torch

import rvc
from rvc.core.errors import RvcError, Stopped
from rvc.core.processes import ProcessId
from rvc.core.workspace import Workspace
from rvc.jobs.store import Job
from rvc.models.catalogue import WAV2VEC2, WHISPERS
from rvc.workflows.dataset.transcripts import Transcripts
from rvc.workflows.registry import TASKS
from tests.support import separators, tiny
from tests.support.signals import speech, write_wav
from tests.train.helpers import stop_at

QUICK: dict[str, Any] = {"network": "small", "pitch_method": "pm", "batch_size": 4, "epochs": 2}
WHOLE_SECOND = 1_700_000_000  # An archive does not keep the nanoseconds of a file's time.


def run_job(home: Workspace, task: str, /, **fields: Any) -> None:
    """Leave the files that a worker would."""
    job = Job.create(home, TASKS[task].of(**fields))
    job.begin(ProcessId.of())
    try:
        job.finish("done", job.task().run(home, job.record))
    except RvcError as error:
        job.finish("failed", error=error.message, code=error.code)


def add_voices(home: Workspace) -> None:
    narrow = {"latent_channels": 4, "hidden_channels": 4, "decoder_channels": 16}
    tiny.write_voice(home.weights / "rvc.pth", **narrow)
    tiny.write_index(home.weights / "rvc.index", vectors=8)
    run_job(home, "edit-voice", voice="rvc", notes="Zoë's")
    run_job(home, "inspect-voice", voice="rvc")
    run_job(home, "export-onnx", voice="rvc", output=home.weights / "exported.onnx")
    run_job(home, "merge-voices", first="rvc", second="rvc", output="merged")
    run_job(home, "export-voice", voice="merged", output=home.root / "takes/merged.zip")
    run_job(home, "import-voice", sources=[home.root / "takes/merged.zip"], name="imported")
    recording = write_wav(home.root / "takes/a.wav", speech())
    run_job(home, "clone-voice", name="instant", recordings=[recording])
    for name in ("rvc", "instant"):
        voice = rvc.load_voice(name, workspace=home)
        voice.save_settings(semitones=12, protect=0.2, pitch_method="pm")


def add_interrupted_experiments(home: Workspace) -> None:
    dataset = home.root / "recordings"
    for number in range(2):
        clip = write_wav(dataset / f"{number}.wav", speech()[8000 + 20_000 * number :][:14_000])
        os.utime(clip, (WHOLE_SECOND, WHOLE_SECOND))
    classic = {"kind": "rvc", "sample_rate": "32k", "from_scratch": True}
    for name, own in (("classic", classic), ("light", {"kind": "light"})):
        settings = QUICK | own | {"dataset": dataset}
        run_job(home, "run-stage", name=name, stage="preprocess", settings=settings)
        with suppress(Stopped):
            rvc.Training(name, workspace=home, report=stop_at(1)).train(**settings)
    rvc.Training("light", workspace=home).take("last")


def add_results(home: Workspace) -> None:
    clips, song = home.root / "clips", write_wav(home.root / "takes/b.wav", speech()[:30_000])
    run_job(home, "slice-recordings", sources=[song], output=clips, settings={})
    run_job(home, "transcribe", folder=clips, model="tiny")
    transcripts = Transcripts.of(clips)
    transcripts.correct("b_001.wav", "Corrigé à la main.", "fr")
    transcripts.save(clips)

    voice, gone = {"voice": "rvc", "settings": {"pitch_method": "pm"}}, home.root / "takes"
    run_job(home, "convert-batch", sources=[clips], output=home.output / "batch", **voice)
    run_job(home, "convert-file", source=song, output=gone / "c.wav", **voice)
    run_job(home, "convert-file", source=home.root / "x.wav", output=gone / "y.wav", **voice)
    run_job(home, "preview-voice", **voice)
    run_job(
        home, "separate", sources=[song], vocal_folder=gone / "v", instrumental_folder=gone / "i"
    )
    run_job(home, "make-cover", song=song, output=gone / "cover.mp3", stems=gone / "s", **voice)
    cut_off = TASKS["run-stage"].of(name="light", stage="train", settings=QUICK)
    Job.create(home, cut_off).begin(ProcessId.of())


def shrink(home: Workspace) -> None:
    """Make the experiments' large tensors constant, so that they pack to nothing."""

    def flatten(value: Any) -> None:
        if isinstance(value, torch.Tensor) and value.is_floating_point() and value.numel() > 16:
            value.detach().fill_(0.01)
        elif isinstance(value, dict | list | tuple):
            for part in value.values() if isinstance(value, dict) else value:
                flatten(part)

    for path in home.logs.rglob("*.pth"):
        flatten(contents := torch.load(path))
        torch.save(contents, path)
    for path in home.logs.rglob("3_feature*/*.npy"):
        np.save(path, np.ones_like(np.load(path)))
    for path in home.logs.rglob("events.out.*"):
        path.unlink()
    for folder in ("takes", "assets", "output/previews"):
        shutil.rmtree(home.root / folder)
    for path in home.root.rglob("*"):
        if path.suffix in (".json", ".jsonl", ".txt", ".list"):
            path.write_bytes(path.read_bytes().replace(bytes(home.root), b"/workspace"))


def anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo:
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        home = Workspace(Path(scratch))
        tiny.write_encoder(home.assets / "hubert_base")
        separators.write_mdx(home.assets / "uvr5_weights/filter.onnx")
        for asset in (WAV2VEC2, WHISPERS["tiny"]):
            (home.assets / asset.path).symlink_to(asset.fetch(Workspace.locate()))
        add_voices(home)
        add_interrupted_experiments(home)
        add_results(home)
        shrink(home)
        with tarfile.open(sys.argv[1], "w:xz") as archive:
            archive.add(home.root, ".", filter=anonymous)
