"""Each network and step against the original's output."""

import sys
import types

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

from rvc.models.catalogue import RMVPE
from rvc_infer.encoders.hubert import ContentEncoder
from rvc_infer.kinds.rvc.retrieval import FeatureIndex, blend_features
from rvc_infer.kinds.rvc.voice_file import VoiceFile
from rvc_infer.pitch.methods import load_tracker
from rvc_infer.pitch.pitch_file import overwrite_pitch
from rvc_infer.pitch.rmvpe import decode_salience
from rvc_infer.pitch.track import coarse_pitch, fill_unvoiced, transpose
from rvc_infer.runtime import Runtime
from tests.support.reference import formula_weights, from_int16, golden, snr_db
from tests.support.signals import high_passed

VARIANTS = [
    f"{v}-{p}-{r}" for v in ("v1", "v2") for p in ("f0", "nof0") for r in ("32k", "40k", "48k")
]


def synthesize(path, latent_noise=0.0, source_noise=0.0):
    network, given = VoiceFile.read(path).build(path.name), golden("synthesizer")
    audio = network.synthesize(
        torch.tensor(given["features"][None, :, : network.config.feature_width]).float(),
        torch.tensor(given["coarse"][None]),
        torch.tensor(given["f0"][None]),
        torch.tensor(given["speaker"][None]),
        torch.zeros(1, 192, 32) + torch.tensor(latent_noise),
        torch.zeros(1, 32 * network.config.hop) + torch.tensor(source_noise),
    )
    return audio[0, 0]


def assert_same_pitch(expected, actual):
    assert np.array_equal(expected > 0, actual > 0)
    assert np.abs(expected - actual).max() <= 0.01


@pytest.fixture(scope="module")
def standard_voice():
    return formula_weights().voice()


@pytest.mark.parametrize("variant", VARIANTS)
def test_synthesizer(variant, tmp_path):
    version, pitch, rate = variant.split("-")
    torch.save(formula_weights().voice(version, rate, pitch == "f0"), tmp_path / "voice.pth")
    assert snr_db(golden("synthesizer")[variant], synthesize(tmp_path / "voice.pth")) >= 80


def test_synthesizer_with_noise(standard_voice, tmp_path):
    extra = golden("synthesizer_extra")
    torch.save(standard_voice, tmp_path / "voice.pth")
    audio = synthesize(tmp_path / "voice.pth", extra["latent_noise"], extra["source_noise"])
    assert snr_db(extra["audio_with_noise"], audio) >= 80


@pytest.mark.parametrize("form", ["parametrized", "safetensors", "checkpoint", "mislabelled"])
def test_every_form_of_a_voice_sounds_the_same(form, standard_voice, tmp_path):
    path, weights = tmp_path / "voice.pth", standard_voice["weight"]
    if form == "parametrized":
        torch.save(standard_voice | {"weight": formula_weights().parametrized(weights)}, path)
    elif form == "safetensors":
        save_file(weights, path := tmp_path / "voice.safetensors")
    elif form == "checkpoint":
        torch.save(formula_weights().checkpoint(weights), path)
    else:
        config = [*standard_voice["config"][:14], [16, 16], 1, 256, "48k"]
        torch.save(standard_voice | {"config": config, "version": "v1", "f0": 0, "sr": "32k"}, path)
    assert snr_db(golden("synthesizer")["v2-f0-40k"], synthesize(path)) >= 80


def test_a_written_voice_is_what_the_original_reads(standard_voice, tmp_path):
    torch.save(standard_voice, tmp_path / "in.pth")
    VoiceFile.read(tmp_path / "in.pth").write(tmp_path / "out.pth")
    written = torch.load(tmp_path / "out.pth", weights_only=True)
    for key in ("config", "info", "sr", "f0", "version"):
        assert written[key] == standard_voice[key]
    torch.testing.assert_close(written["weight"], standard_voice["weight"], rtol=0, atol=0)


@pytest.mark.parametrize("layout", ["transformers", "fairseq"])
def test_content_encoder(layout, formula_home, tmp_path, monkeypatch):
    path, vector = formula_home.assets / "hubert_base", golden("content")
    if layout == "fairseq":
        # The real file pickles this class, and fairseq is not installed where it is read.
        name = "fairseq.data.dictionary"
        module = types.ModuleType(name)
        module.Dictionary = type("Dictionary", (), {"__module__": name})
        dictionary = module.Dictionary()
        dictionary.symbols = ["<s>"]
        contents = formula_weights().fairseq_checkpoint(torch.load(path / "pytorch_model.bin"))
        with monkeypatch.context() as patch:
            for each in ("fairseq", "fairseq.data", name):
                patch.setitem(sys.modules, each, module)
            torch.save(contents | {"task_state": [dictionary]}, path := tmp_path / "hubert_base.pt")
    encoder = ContentEncoder.load(path, 12, torch.device("cpu"))
    for version in ("v1", "v2"):
        features = encoder.rvc_features(from_int16(vector["audio"]), version)
        assert snr_db(vector[version], features) >= 80


def test_rmvpe(formula_home):
    vector = golden("rmvpe")
    assert RMVPE.find(formula_home)
    rmvpe = load_tracker(Runtime.of(formula_home, "cpu"), "auto", precision="exact").track
    audio = from_int16(vector["audio"])
    assert snr_db(vector["mel"], rmvpe.log_mel(audio)) >= 80
    assert snr_db(vector["salience"], rmvpe.salience(audio)) >= 80
    assert_same_pitch(vector["f0"], rmvpe(audio))
    assert_same_pitch(vector["decode_f0"], decode_salience(vector["decode_salience"]))


def test_retrieval(tmp_path):
    vector = golden("retrieval")
    formula_weights().write_index(tmp_path / "v1.index", "v1")
    index = FeatureIndex.read(tmp_path / "v1.index", 256, "voice")
    distances, ids, _ = index.search(vector["queries"], 8)
    assert np.array_equal(ids, vector["ids"])
    assert snr_db(vector["distances"], distances) >= 80
    own = torch.tensor(vector["queries"])
    retrieved = index.retrieve(own, 8)
    assert snr_db(vector["retrieved"], retrieved) >= 80
    protected = blend_features(own, retrieved, torch.tensor(vector["f0"]), 0.75, 0.33)
    assert snr_db(vector["protected"], protected) >= 80


@pytest.mark.parametrize("case", ["pm", "pm_up_7", "pm_up_7_curve", "harvest", "pm_filled_2026"])
def test_pitch(case):
    vector = golden("pitch")
    audio = high_passed(from_int16(golden("pipeline_inputs")["speech"]))
    assert snr_db(vector["high_passed"], audio.read()) >= 80
    tracker = load_tracker(Runtime.of(device="cpu"), case.split("_")[0])
    tracked = tracker(audio.read_reflected(-16_000, len(audio) + 16_000))
    f0_hz = transpose(fill_unvoiced(tracked) if "filled" in case else tracked, 7 * ("up_7" in case))
    if "curve" in case:
        f0_hz = overwrite_pitch(f0_hz, vector["curve"], 100)
    assert_same_pitch(vector[f"f0_{case}"], f0_hz)
    assert np.array_equal(coarse_pitch(f0_hz), vector[f"coarse_{case}"])
