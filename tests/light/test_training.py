import os
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from scipy import signal

from rvc.cli import main
from rvc.core.audio.decode import read_mono
from rvc.core.errors import SettingsError
from rvc.core.workspace import Workspace
from rvc.models.checkpoints import load_checkpoint
from rvc.workflows.training.experiment import Training
from rvc_infer.kinds.rvc.voice_file import OUR_KEY
from rvc_infer.voice import load_voice
from rvc_train.experiment.folder import Experiment
from rvc_train.kinds.light.augmentation import augment
from rvc_train.kinds.light.soap import Soap
from tests.light.helpers import QUICK, only_sound
from tests.support import reference
from tests.support.signals import median_pitch_hz, speech, write_wav


@pytest.fixture(autouse=True)
def _only_sound():
    with only_sound():
        yield


@pytest.fixture
def copied(workspace, home):
    shutil.copytree(home.logs, workspace.logs)
    return Training("me")


def states(workspace):
    return [files[0] for _, files in sorted(Experiment("me", workspace).state_files().items())]


def test_it_learns_and_leaves_one_file_with_previews(home, voice):
    first, last = Training("me", workspace=home).saves()
    assert last.mel_distance < first.mel_distance
    assert last.is_lively
    assert last.files.preview.is_file()
    assert [path.name for path in home.weights.iterdir()] == ["me.safetensors"]
    assert (voice.info.kind, voice.info.sample_rate) == ("light", 16_000)
    with pytest.raises(SettingsError, match="has no index file"):
        Training("me", workspace=home).index()


def test_resuming_gives_the_weights_of_an_unbroken_run(copied, workspace, home):
    states(workspace)[-1].unlink()
    copied.train()
    ours, theirs = (load_checkpoint(states(each)[-1])["model"] for each in (workspace, home))
    torch.testing.assert_close(ours, theirs, rtol=0, atol=0)


def test_the_command_trains_until_the_minutes_are_up(copied, workspace):
    def position():
        return load_checkpoint(states(workspace)[-1])[OUR_KEY]["position"]

    limit = position()["seconds"] + 1
    flags = ["--kind", "light", "--epochs", "9999", "--minutes", str(limit / 60)]
    assert main(["train", "me", *flags]) == 0
    assert limit <= position()["seconds"] < limit + 5


@pytest.mark.parametrize(("minutes", "counted"), [(20, 40), (1, 30)])
def test_extraction_counts_for_up_to_half_of_the_minutes(
    copied, workspace, monkeypatch, minutes, counted
):
    monkeypatch.setattr("rvc_train.loop.run.time", SimpleNamespace(monotonic=lambda: 0))
    shutil.rmtree(workspace.logs / "me/saves")
    for path in states(workspace):
        path.unlink()
    for number, clip in enumerate(Experiment("me", workspace).clips()):
        os.utime(clip.pitch_path, (0, 10 * number))
        os.utime(clip.features_path, (0, 86_400 + 10 * number))
    copied.train(epochs=1, minutes=minutes)
    assert load_checkpoint(states(workspace)[-1])[OUR_KEY]["position"]["seconds"] == counted


def test_the_kind_brings_its_own_schedule_unless_one_is_given(workspace):
    experiment = Experiment("new", workspace)
    usual = experiment.settings_with({"kind": "light"})
    assert (usual.minutes, usual.epochs) == (20, 20_000)
    assert experiment.settings_with({"kind": "light", "minutes": 5}).minutes == 5
    assert experiment.settings_with({"kind": "rvc"}).minutes == 0


def test_a_voice_without_pitch_is_refused(copied, workspace):
    for path in states(workspace):
        path.unlink()
    with pytest.raises(SettingsError, match="follows pitch"):
        copied.train(uses_pitch=False)


def test_a_singer_keeps_the_treble_of_the_recordings(home, tmp_path):
    sung = read_mono(reference.shared("audio/singing/vignesh.flac"), 44_100)[:88_200]
    write_wav(tmp_path / "songs/a.wav", sung, 44_100, "FLOAT")
    shared = Workspace(tmp_path / "home")
    shared.root.mkdir()
    shared.assets.symlink_to(home.assets)
    path = Training("singer", workspace=shared).train(
        dataset=tmp_path / "songs", epochs=50, save_every=50, **QUICK | {"batch_size": 1}
    )
    result = load_voice(path, workspace=home).convert((sung, 44_100), pitch_method="pm")

    def treble_db(samples, rate):
        hz, power = signal.welch(samples, rate, nperseg=1024)
        return 10 * np.log10(power[(hz > 10_000) & (hz < 15_000)].sum() / power.sum())

    assert result.sample_rate >= 40_000
    wanted_db = treble_db(sung, 44_100)
    assert treble_db(result.samples, result.sample_rate) == pytest.approx(wanted_db, abs=5)


def test_augmentations_change_the_pitch_and_keep_the_timing():
    clip = speech()[8000:32_000]
    augmented = [augment(clip, np.random.default_rng(seed)) for seed in (0, 1, 2, 3, 3)]
    np.testing.assert_array_equal(augmented[-1], augmented[-2])
    pitches = [median_pitch_hz(each, 16_000) for each in augmented]
    assert max(pitches) > 1.4 * min(pitches)
    for each in augmented:
        found, wanted = (samples.reshape(-1, 160).std(axis=1) for samples in (each, clip))
        assert abs(signal.correlate(found, wanted).argmax() - (len(wanted) - 1)) <= 1


def test_soap_solves_a_badly_conditioned_problem_far_better_than_adam():
    random = torch.Generator().manual_seed(0)
    axes = torch.linalg.qr(torch.randn(16, 16, generator=random))[0]
    inputs = torch.randn(200, 16, generator=random) * torch.logspace(0, -2, 16) @ axes
    wanted = torch.randn(16, 8, generator=random)

    def miss(make):
        weight = torch.zeros(16, 8, requires_grad=True)
        optimizer = make([{"params": [weight], "lr": 0.05}])
        for _ in range(200):
            optimizer.zero_grad()
            (inputs @ (weight - wanted)).square().mean().backward()
            optimizer.step()
        return (weight - wanted).norm().item()

    assert miss(Soap) < miss(torch.optim.Adam) / 3
