import tarfile
from pathlib import Path

import numpy as np
import pytest
import torch

from rvc.models.checkpoints import load_checkpoint
from rvc_infer.kinds.light.voice_file import VoiceFile
from rvc_train.kinds.light.features import VIEWS
from rvc_train.kinds.light.migration import checkpoint_from_version_1, without_live_views

ARCHIVE = Path(__file__).parents[1] / "project/stored/version-1.tar.xz"


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    root = tmp_path_factory.mktemp("version-1")
    with tarfile.open(ARCHIVE) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)  # new in 3.11.4
        archive.extractall(root, [each for each in archive if "light" in each.name])
    return root


def test_a_voice_keeps_the_input_layer_that_played_recordings(stored):
    old = load_checkpoint(path := stored / "weights/light.safetensors")
    new = VoiceFile.read(path).network
    assert not torch.equal(old["content_in.0.weight"], old["content_in.1.weight"])
    assert torch.equal(new.content_in.weight.half(), old["content_in.0.weight"])
    assert torch.equal(new.content_in.bias.half(), old["content_in.0.bias"])
    assert torch.equal(new.content_centre.half(), old["content_centre"][0])
    assert torch.equal(new.content_spread.half(), old["content_spread"][0])


def test_a_checkpoints_moments_stay_with_their_weights(stored):
    old = load_checkpoint(stored / "logs/light/L_2.pth")
    learnt = [name for name in old["model"] if "." in name]
    is_matrix = {name: name.endswith("weight") and old["model"][name].ndim == 2 for name in learnt}
    names = sorted(learnt, key=lambda name: not is_matrix[name])
    for number, moments in old["optimizer"]["state"].items():
        assert moments["mean"].shape == old["model"][names[number]].shape
        moments["name"] = names[number]
    new = checkpoint_from_version_1(old)["optimizer"]
    kept = [new["state"][n]["name"] for group in new["param_groups"] for n in group["params"]]
    assert kept == [name for name in names if not name.startswith("content_in.1.")]
    assert len(new["state"]) == len(kept)


def test_stored_features_lose_only_the_views_of_the_live_layer(stored):
    old = np.load(min((stored / "logs/light/3_feature_light").glob("*.npy")))
    old[:] = np.arange(old.shape[1])[:, None]
    new = without_live_views(old)
    assert new[0, :, 0].tolist() == [0, 1, 3] and new.shape[1] == VIEWS
    assert without_live_views(new) is new
