"""Full-size exports against the original's output."""

import numpy as np
import onnxruntime
import torch

from rvc.workflows.voices.onnx_export import export_onnx
from rvc_infer.kinds.rvc.onnx.voice_model import VoiceModel
from tests.support.reference import formula_weights, from_int16, golden, snr_db


def run(path, given):
    session = onnxruntime.InferenceSession(path)
    return session.run(None, {session.get_inputs()[0].name: given})[0][0]


def test_the_voice_the_encoder_and_rmvpe_all_match(formula_home, tmp_path):
    torch.save(formula_weights().voice(), tmp_path / "voice.pth")
    path = export_onnx(
        tmp_path / "voice.pth",
        tmp_path / "voice.onnx",
        base_models=tmp_path,
        workspace=formula_home.root,
    )

    given = golden("synthesizer")
    audio = VoiceModel.read(path, "cpu").synthesize(
        given["features"], given["f0"], given["speaker"], np.zeros((192, 32)), np.zeros(12_800)
    )
    assert snr_db(given["v2-f0-40k"], audio) >= 80
    content = golden("content")
    features = run(tmp_path / "vec-768-layer-12.onnx", from_int16(content["audio"])[None, None])
    assert snr_db(content["v2"], features) >= 80
    rmvpe = golden("rmvpe")
    salience = run(tmp_path / "rmvpe.onnx", np.pad(rmvpe["mel"], ((0, 0), (0, 27)))[None])
    assert snr_db(rmvpe["salience"], salience[:101]) >= 80
