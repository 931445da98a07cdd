import json
from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
import pytest

import rvc
from rvc.cli import main
from rvc.core.errors import VoiceError
from rvc.core.events import silent
from rvc.models.onnx_sessions import choose_providers
from rvc.voices.info import PitchRange
from rvc.workflows.voices.onnx_export import export_onnx
from rvc_infer.kinds.rvc.onnx import export
from rvc_infer.kinds.rvc.onnx.voice_model import VoiceModel
from tests.support import tiny
from tests.support.reference import snr_db
from tests.support.signals import median_pitch_hz, speech, tone


@pytest.fixture(scope="module")
def exported(tiny_home, tmp_path_factory):
    path = tmp_path_factory.mktemp("onnx") / "Голос.onnx"
    assert (
        main(["export-onnx", "-m", "tiny", "-o", str(path), "--workspace", str(tiny_home.root)])
        == 0
    )
    return path


@pytest.fixture
def play(tiny_home):
    def run(voice, samples=None, **changes):
        source = (speech(seconds=1) if samples is None else samples, 16_000)
        loaded = rvc.load_voice(voice, workspace=tiny_home)
        return loaded.convert(source, pitch_method="pm", **changes).samples

    return run


def test_other_players_can_bind_its_inputs_by_position(exported):
    session = onnxruntime.InferenceSession(exported.read_bytes())
    names = [each.name for each in session.get_inputs()]
    assert names == ["phone", "phone_lengths", "pitch", "pitchf", "ds", "rnd"]
    given = [
        np.zeros((1, 90, 768), np.float32),
        np.array([90]),
        np.full((1, 90), 60),
        np.full((1, 90), 250, np.float32),
        np.array([0]),
        np.zeros((1, 16, 90), np.float32),
    ]
    (audio,) = session.run(["audio"], dict(zip(names, given, strict=True)))
    assert audio.shape == (1, 1, 90 * 400)
    assert median_pitch_hz(audio[0, 0], 40_000) == pytest.approx(250, rel=0.01)


@pytest.mark.parametrize("frames", [1, 37, 200, 1001])
def test_any_length_matches_torch(exported, frames, tiny_home):
    network = export.VoiceFile.read(tiny_home.weights / "tiny.pth").build("tiny")
    assert snr_db(*export.compare_voice(network, VoiceModel.read(exported, "cpu"), frames)) > 80


def test_it_converts_as_the_pth_does_with_its_index_and_controls(exported, play):
    controls = {"noise_scale": 0, "speaker": 1, "semitones": 3, "index_rate": 1}
    assert snr_db(play("tiny", precision="exact", **controls), play(exported, **controls)) > 60
    assert np.array_equal(play(exported, seed=1), play(exported, seed=1))
    assert not np.array_equal(play(exported, seed=1), play(exported, seed=2))
    shifted = play(exported, tone(200, 1), formant_shift=-3)
    assert len(shifted) == 40_000 and median_pitch_hz(shifted, 40_000) == pytest.approx(
        200, rel=0.02
    )


def test_a_file_without_our_metadata_is_read_from_its_graph(exported, tmp_path):
    model = onnx.load_from_string(exported.read_bytes())
    del model.metadata_props[:]
    onnx.save(model, tmp_path / "theirs.onnx")
    info = rvc.load_voice(tmp_path / "theirs.onnx").info
    assert (info.sample_rate, info.version, info.speakers) == (40_000, "v2", 2)


def test_a_v1_voice_without_pitch_keeps_its_description(tmp_path, play):
    stored = PitchRange(low_hz=1, median_hz=2, high_hz=3)
    voice = tiny.voice_file(version="v1", sample_rate=48_000, uses_pitch=False)
    path = tmp_path / "v1.onnx"
    export.export_synthesizer(
        replace(voice, encoder="custom", pitch_range=stored), "v1", path, silent
    )
    recorded = json.loads(onnx.load(path).metadata_props[0].value)
    assert (recorded["sample_rate"], recorded["feature_width"]) == (48_000, 256)
    assert rvc.load_voice(path).info.pitch_range == stored
    with pytest.raises(VoiceError, match=r"encoder \(custom\)"):
        play(path)
    assert len(play(path, encoder="contentvec")) == 48_000


def test_an_export_that_differs_from_torch_is_not_saved(tmp_path, monkeypatch):
    forward = export.VoiceGraph.forward
    monkeypatch.setattr(export.VoiceGraph, "forward", lambda *given: forward(*given) * 1.01)
    with pytest.raises(VoiceError, match="only 40 dB"):
        export.export_synthesizer(tiny.voice_file(), "tiny", tmp_path / "bad.onnx", silent)
    assert not list(tmp_path.iterdir())


def test_another_voices_index_is_not_overwritten(tiny_home, tmp_path):
    (tmp_path / "bob.index").write_text("Bob's")
    with pytest.raises(VoiceError, match="another voice's index"):
        export_onnx("tiny", tmp_path / "bob.onnx", workspace=tiny_home.root)


def test_what_is_no_rvc_voice_is_refused(exported, tmp_path):
    with pytest.raises(VoiceError, match="demo is another kind of voice"):
        export_onnx("demo", tmp_path / "demo.onnx")
    for content in (b"", b"text", exported.read_bytes()[:5000]):
        (tmp_path / "bad.onnx").write_bytes(content)
        with pytest.raises(VoiceError, match=r"bad\.onnx is (damaged|not an RVC voice)"):
            rvc.load_voice(tmp_path / "bad.onnx")


@pytest.mark.parametrize(
    ("device", "installed", "first"),
    [
        ("cpu", "CUDA", "CPU"),
        ("cuda:1", "CUDA", "CUDA"),
        ("cuda:0", "CPU", "CPU"),
        ("auto", "Dml", "Dml"),
        ("mps", "CoreML", "CoreML"),
    ],
)
def test_the_provider_follows_the_device(device, installed, first):
    assert first in str(choose_providers(device, [f"{installed}ExecutionProvider"])[0])
