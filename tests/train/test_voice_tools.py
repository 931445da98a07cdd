import shutil
from dataclasses import replace

import pytest
import torch

import rvc
from rvc.cli import main
from rvc.models.checkpoints import load_checkpoint
from rvc.voices.library import BUNDLED_VOICES
from rvc_infer.kinds.rvc.voice_file import VoiceFile
from rvc_infer.weights import fold_weight_norm, unfold_weight_norm
from tests.support import tiny


@pytest.fixture
def weights(workspace):
    tiny.write_voice(workspace.weights / "a.pth")
    tiny.write_index(workspace.weights / "a.index")
    return workspace.weights


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_merging_blends_every_tensor_and_keeps_the_fewer_speakers(weights):
    tiny.write_voice(weights / "b.pth", seed=1, speakers=5)
    assert main(["voice", "merge", "b", "a", "-o", "mix", "--ratio", "0.25"]) == 0
    a, b, mix = (load_checkpoint(weights / f"{name}.pth")["weight"] for name in ("a", "b", "mix"))
    for name, tensor in a.items():
        expected = 0.25 * b[name][: len(tensor)].float() + 0.75 * tensor.float()
        assert torch.equal(mix[name], expected.half())
    assert rvc.load_voice("mix").info.speakers == 2
    with pytest.raises(rvc.RvcError, match="already exists"):
        rvc.merge_voices("a", "b", weights / "a.pth")
    with pytest.raises(rvc.RvcError, match="ratio cannot be 2"):
        rvc.merge_voices("a", "b", "c", ratio=2)


def test_a_voice_with_folded_weights_merges_with_one_that_has_pairs(weights):
    voice = VoiceFile.read(weights / "a.pth")
    for name, change in (("folded", fold_weight_norm), ("pairs", unfold_weight_norm)):
        replace(voice, weights=change(voice.weights)).write(weights / f"{name}.pth")
    rvc.merge_voices("folded", "pairs", "mix")
    mix, pairs = (VoiceFile.read(weights / f"{name}.pth").weights for name in ("mix", "pairs"))
    assert all(torch.allclose(mix[name], pairs[name], atol=0.01) for name in pairs)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"sample_rate": 48_000}, "sample rates"),
        ({"version": "v1"}, "versions"),
        ({"uses_pitch": False}, "follows pitch"),
        ({"layers": 2}, "built differently"),
    ],
)
def test_unlike_voices_are_not_merged(weights, change, cause):
    tiny.write_voice(weights / "b.pth", **change)
    with pytest.raises(rvc.RvcError, match=cause):
        rvc.merge_voices("a", "b", "mix")


def test_extracting_gives_the_voice_that_training_saved(workspace, trained_home):
    checkpoint = trained_home.logs / "me/G_6.pth"
    assert main(["voice", "extract", str(checkpoint), "-o", "again"]) == 0
    ours, saved = map(
        load_checkpoint, (workspace.weights / "again.pth", trained_home.weights / "me.pth")
    )
    torch.testing.assert_close(ours["weight"], saved["weight"], rtol=0, atol=0)
    assert (ours["config"], ours["rvc_studio"]) == (saved["config"], saved["rvc_studio"])
    assert rvc.load_voice("again").info.index
    loose = shutil.copy(checkpoint, workspace.root)
    assert rvc.load_voice(rvc.extract_voice(loose, "loose")).info.sample_rate == 32_000
    with pytest.raises(rvc.RvcError, match="is a discriminator"):
        rvc.extract_voice(checkpoint.with_name("D_6.pth"), "wrong")


def test_notes_change_nothing_else(weights):
    stored = load_checkpoint(weights / "a.pth") | {"author": "someone"}
    torch.save(stored, weights / "a.pth")
    instant = next(BUNDLED_VOICES.glob("*.safetensors"))
    shutil.copy(instant, weights / "mine.safetensors")
    for voice in ("a", "mine"):
        assert main(["voice", "notes", voice, '<b>{0}</b> "Голос"']) == 0
        assert rvc.load_voice(voice).info.notes == '<b>{0}</b> "Голос"'
    assert load_checkpoint(weights / "a.pth")["author"] == "someone"
    with pytest.raises(rvc.RvcError, match="comes with RVC Studio"):
        rvc.edit_voice(instant.stem, notes="mine")


def test_renaming_and_removing_take_the_index_along(weights):
    tiny.write_voice(weights / "a_e10_s100.pth")
    for name, cause in (("a_e10_s100", "already exists"), ("../b", "cannot be a file name")):
        with pytest.raises(rvc.RvcError, match=cause):
            rvc.edit_voice("a", name=name)
    assert main(["voice", "rename", "a_e10_s100", "v1.5"]) == 0
    assert names(weights) == ["a.index", "a.pth", "v1.5.index", "v1.5.pth"]
    assert main(["voice", "remove", "a"]) == 0
    assert names(weights) == [".removed", "v1.5.index", "v1.5.pth"]
    assert names(weights / ".removed") == ["a.index", "a.pth"]
