"""Never lose a run."""

import errno
import json
import multiprocessing
import os
import shutil
import signal
import subprocess
import sys

import psutil
import pytest
import torch

from rvc import RvcError, Training
from rvc.core.errors import BusyError, Stopped
from rvc.models.checkpoints import load_checkpoint
from rvc_train.experiment.curves import read_metrics
from rvc_train.experiment.folder import Experiment
from rvc_train.kinds.rvc import losses
from rvc_train.kinds.rvc.examples import Example
from rvc_train.kinds.rvc.trainer import RvcTrainer
from rvc_train.loop import checkpoints
from rvc_train.loop.batches import read_batches
from tests.support.app import wait_until
from tests.support.reference import ROOT
from tests.support.signals import speech, write_wav
from tests.support.systems import not_on_windows, only_on_linux
from tests.train.helpers import assert_same_state, checkpoint_names, notices, stop_at


def cut_short(path):
    os.truncate(path, path.stat().st_size // 2)


def test_stopping_within_an_epoch_and_after_one_changes_nothing(
    prepared, workspace, trained_home, events
):
    for epochs in (0.5, 2):
        with pytest.raises(Stopped):
            Training("me", report=stop_at(epochs)).train(epochs=3)
    assert not workspace.weights.exists()
    prepared.train()
    assert "Resuming at epoch 3 from the save of step 4" in notices(events)
    assert_same_state(workspace, trained_home)


def test_a_cut_checkpoint_falls_back_to_the_last_whole_pair(
    trained, workspace, trained_home, events
):
    cut_short(workspace.logs / "me/D_6.pth")
    trained.train()
    assert "Save 6 cannot be resumed: D_6.pth is damaged" in notices(events)
    assert "from the save of step 4" in notices(events)
    assert_same_state(workspace, trained_home)
    steps = [row["step"] for row in read_metrics(workspace.logs / "me") if "loss/g/mel" in row]
    assert steps == sorted(set(steps))


def test_without_any_whole_pair_it_refuses_to_start_again(trained, workspace):
    cut_short(workspace.logs / "me/G_6.pth")
    (workspace.logs / "me/D_4.pth").unlink()
    with pytest.raises(RvcError, match="No save of me is whole enough"):
        trained.train(epochs=4)
    assert checkpoint_names(workspace) == ["D_6", "G_4", "G_6"]


def test_a_save_interrupted_after_its_checkpoints_is_completed(trained, workspace):
    shutil.rmtree(workspace.logs / "me/saves/6")
    trained.train()
    assert [save.step for save in trained.saves()] == [2, 4, 6]


def test_a_full_disk_keeps_the_earlier_saves(trained, workspace, monkeypatch):
    save = torch.save

    def fill_up(contents, file):
        if "scaler" in contents:  # the generator, which goes second
            file.write(b"PK")
            raise OSError(errno.ENOSPC, "No space left on device")
        save(contents, file)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(torch, "save", fill_up)
        trained.train(epochs=4)
    assert checkpoint_names(workspace) == ["D_4", "D_6", "G_4", "G_6"]


def test_too_little_disk_is_refused_before_the_first_step(prepared, monkeypatch):
    usage = shutil.disk_usage(".")._replace(free=1000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    with pytest.raises(RvcError, match="One save needs"):
        prepared.train()


# The command, which sends itself a signal when it has written so many checkpoint files.
SIGNALLED_COMMAND = """
import gc, itertools, os, sys
gc.disable()
import torch
from rvc.cli import run_and_exit
from tests.train.helpers import fewer_layers

def save(*given, save=torch.save, calls=itertools.count(1)):
    save(*given)
    if next(calls) == int(sys.argv[2]):
        os.kill(os.getpid(), int(sys.argv[1]))

torch.save = save
with fewer_layers():
    run_and_exit(["train", "me", "--epochs", "3"])
"""


@not_on_windows("Ctrl+C cannot be sent to one process")
def test_the_command_survives_ctrl_c_and_kill_in_the_middle_of_a_save(
    prepared, workspace, trained_home, events
):
    def status_after(sent, files):
        command = [sys.executable, "-c", SIGNALLED_COMMAND, str(int(sent)), str(files)]
        threads = {"OMP_NUM_THREADS": str(torch.get_num_threads())}
        return subprocess.run(command, env=os.environ | threads, cwd=ROOT).returncode

    assert status_after(signal.SIGINT, files=1) == 130
    saved = prepared.saves()[-1].step
    assert saved in (2, 3)
    assert status_after(signal.SIGKILL, files=2) == -signal.SIGKILL
    assert checkpoint_names(workspace)[-1] == f"G_{saved}" and "D_4" in checkpoint_names(workspace)
    prepared.train()
    assert f"from the save of step {saved}" in notices(events)
    assert_same_state(workspace, trained_home)


def test_an_experiment_is_worked_on_by_one_at_a_time(prepared, workspace):
    with Experiment("me", workspace).locked(), pytest.raises(BusyError):
        prepared.index()


@only_on_linux("elsewhere batches are never read ahead")
def test_reading_ahead_changes_nothing_and_names_a_lost_file(
    prepared, workspace, trained_home, monkeypatch
):
    monkeypatch.setattr("rvc_train.loop.run._reads_ahead", lambda _: True)
    with pytest.raises(Stopped):
        Training("me", report=stop_at(1.5)).train(epochs=3)
    prepared.train()
    assert_same_state(workspace, trained_home)
    assert not multiprocessing.active_children()

    clip = Experiment("me", workspace).clips()[0]
    clip.features_path.write_bytes(b"")
    with pytest.raises(RvcError, match=rf"^\S*{clip.name}\.npy is missing or damaged"):
        next(read_batches([[clip]], Example.read, workers=1))


@not_on_windows("it has no SIGTERM to catch")
@pytest.mark.parametrize(
    ("program", "status"),
    [
        (["-m", "rvc", "train", "me", "--epochs=999", "--save-every=999", "--device=cpu,cpu"], 130),
        (["-c", "import rvc; rvc.Training('me').train(epochs=999, save_every=999)"], -15),
    ],
    ids=["command and its processes", "library"],
)
def test_a_shutdown_saves_first(prepared, workspace, program, status):
    with psutil.Popen([sys.executable, "-P", *program]) as process:
        wait_until(lambda: read_metrics(workspace.logs / "me") or process.poll() is not None)
        for each in (process, *process.children(), process):
            each.terminate()
    assert process.returncode == status
    assert prepared.saves()[-1].step >= read_metrics(workspace.logs / "me")[-1]["step"] > 0


def test_a_loss_that_stays_nan_stops_and_saves_nothing(trained, workspace, monkeypatch):
    voice = (workspace.weights / "me.pth").read_bytes()
    monkeypatch.setattr(losses, "mel_loss", lambda _, got: got.sum() * float("nan"))
    with pytest.raises(RvcError, match="broke down at step 11"):
        trained.train(epochs=9)
    assert checkpoint_names(workspace) == ["D_4", "D_6", "G_4", "G_6"]
    assert (workspace.weights / "me.pth").read_bytes() == voice


def test_one_nan_loss_is_skipped(prepared, monkeypatch, events):
    factors, mel_loss = iter([float("nan"), 1]), losses.mel_loss
    monkeypatch.setattr(losses, "mel_loss", lambda *mels: mel_loss(*mels) * next(factors))
    weights = load_checkpoint(prepared.train(epochs=1))["weight"]
    assert all(tensor.isfinite().all() for tensor in weights.values())
    assert "Step 1 gave no number" in notices(events)


def test_weights_that_are_not_finite_are_never_saved(prepared, workspace, monkeypatch):
    def poison(self, *_):
        self.synthesizer.emb_g.weight.data[50] = float("inf")
        return {"loss/g/total": 1}

    monkeypatch.setattr(RvcTrainer, "step", poison)
    with pytest.raises(RvcError, match="broke down"):
        prepared.train(epochs=1)
    assert checkpoint_names(workspace) == []


@pytest.mark.parametrize("fitting", [1, 0])
def test_running_out_of_memory_retries_smaller_or_gives_advice(
    prepared, monkeypatch, events, fitting
):
    kl_loss = losses.kl_loss

    def limited(outputs, mask):
        if len(mask) > fitting:
            raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 20.00 MiB")
        return kl_loss(outputs, mask)

    monkeypatch.setattr(losses, "kl_loss", limited)
    if fitting:
        prepared.train(epochs=1)
        assert prepared.saves()[-1].step == 4
    else:
        with pytest.raises(RvcError, match=r"batch size of 1\. Close other programs"):
            prepared.train(epochs=1)
    assert "the batch size is now 1" in notices(events)


def test_a_newer_format_is_refused_not_skipped(trained, workspace):
    record = workspace.logs / "me/experiment.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | {"format_version": 99}))
    with pytest.raises(RvcError, match="newer RVC Studio"):
        trained.train()


def test_a_webui_experiment_is_continued(trained, workspace, events, tmp_path):
    """Its folder has only RVC's own files, and lists its clips by paths on another machine."""
    ours, folder = workspace.logs / "me", workspace.logs / "old"
    for part in ("0_gt_wavs", "1_16k_wavs", "2a_f0", "2b-f0nsf", "3_feature768"):
        shutil.copytree(ours / part, folder / part)
    config = {
        "train": {"learning_rate": 2e-4},
        "data": {"sampling_rate": 32_000},
        "model": {"hidden_channels": 64},
    }
    (folder / "config.json").write_text(json.dumps(config))
    rows = (
        rf"C:\\RVC\\logs\\old/0_gt_wavs/{path.name}|old/3_feature768/x.npy|a|b|{speaker}"
        for path, speaker in zip(sorted(folder.glob("0_gt_wavs/*")), (0, 0, 1), strict=True)
    )
    (folder / "filelist.txt").write_text("\n".join(rows))
    for network in "GD":
        state = load_checkpoint(ours / f"{network}_6.pth")
        theirs = {key: state[key] for key in ("model", "iteration", "optimizer", "learning_rate")}
        torch.save(theirs, folder / f"{network}_2333333.pth")

    training = Training("old", report=events.append)
    voice = load_checkpoint(training.train(epochs=4, batch_size=2, pitch_method="pm"))
    assert "Resuming at epoch 4 from the save of step 6" in notices(events)
    assert (voice["sr"], len(voice["weight"]["emb_g.weight"])) == ("32k", 2)
    state = load_checkpoint(folder / "G_8.pth")
    assert (state["optimizer"]["state"][0]["step"], state["learning_rate"]) == (8, 2e-4)

    training.train(epochs=5)
    assert "from the save of step 8" in notices(events)
    clips = {path: path.read_bytes() for path in folder.glob("0_gt_wavs/*")}
    training.train(dataset=write_wav(tmp_path / "more/new.wav", speech()[60_000:75_000]).parent)
    assert all(path.read_bytes() == data for path, data in clips.items())
    assert sorted(clip.speaker for clip in Experiment("old", workspace).clips()) == [0, 0, 0, 1]
    assert training.saves()[-1].step > 10
    checkpoints.prune_states(Experiment("old", workspace), training.saves()[-1].step)
    assert (folder / "G_2333333.pth").exists()
