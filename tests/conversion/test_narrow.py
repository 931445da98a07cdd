"""16-bit products, what is reused between conversions, and the paths that a graphics card takes."""

import copy
import os
from unittest.mock import patch

import faiss
import numpy as np
import pytest
import torch
from hypothesis import given, strategies as st
from torch import nn

import rvc
from rvc_infer.accel.kernel.convolution import FourierConvolution
from rvc_infer.accel.kernel.patches import PatchProduct
from rvc_infer.accel.mapped import release_idle_memory
from rvc_infer.accel.narrow import NarrowLayer, can_narrow, narrow_attention, narrowed
from rvc_infer.encoders.hubert import ContentEncoder
from rvc_infer.kinds.rvc.device_index import DeviceIndex
from rvc_infer.kinds.rvc.retrieval import FeatureIndex
from rvc_infer.kinds.rvc.text_encoder import RelativeAttention
from rvc_infer.kinds.rvc.tiled import self_check, tuning
from rvc_infer.pitch.methods import PitchTracker
from rvc_infer.pitch.rmvpe import RmvpeTracker
from tests.support import tiny
from tests.support.reference import snr_db
from tests.support.signals import speech

on_x86 = pytest.mark.skipif(not can_narrow(), reason="this processor has no AVX2")


@on_x86
@given(
    kind=st.sampled_from(["linear", "1d", "strided", "2d"]),
    inputs=st.sampled_from([16, 48, 512]),
    length=st.integers(3, 500),
    threads=st.integers(1, 5),
    level=st.sampled_from([1e-9, 1, 1e9]),
)
@torch.inference_mode()
def test_a_narrow_layer_is_close_to_its_own(monkeypatch, kind, inputs, length, threads, level):
    monkeypatch.setattr(torch, "get_num_threads", lambda: threads)
    torch.manual_seed(length)
    layer, shape = {
        "linear": (nn.Linear(inputs, 96), (2, length, inputs)),
        "1d": (nn.Conv1d(inputs, 96, 5, padding=2, bias=False), (2, inputs, length)),
        "strided": (nn.Conv1d(inputs, 96, 3, 2), (1, inputs, length)),
        "2d": (nn.Conv2d(inputs, 96, 3, padding=1, bias=False), (2, inputs, length // 9 + 1, 5)),
    }[kind]
    x, narrow = level * torch.randn(shape), narrowed(layer)
    assert isinstance(narrow, NarrowLayer) and snr_db(layer(x), narrow(x)) > 58


@on_x86
def test_no_sum_overflows_and_no_memory_is_misread():
    rows = np.stack([np.ones(3072), np.eye(3072)[0], np.zeros(3072)]).astype(np.float32)
    product = PatchProduct.of(np.resize(-rows, (96, 3072)), None)
    np.testing.assert_allclose(product(rows, np.arange(3) * 3072)[:, :3], -rows @ rows.T, 2e-3)
    assert snr_db(np.resize(-rows, (96, 3072)), product.weight()) > 58
    for starts in ([-1], [2 * 3072 + 1]):
        with pytest.raises(ValueError, match="inside"):
            product(rows, np.array(starts))


@on_x86
@given(
    channels=st.sampled_from([32, 256]), taps=st.sampled_from([3, 11]), length=st.integers(60, 900)
)
def test_the_narrow_fourier_convolution_is_close_to_the_exact_one(channels, taps, length):
    torch.manual_seed(length)
    weight, bias = torch.randn(channels, channels, taps), torch.randn(channels)
    x = torch.randn(length, channels).numpy()
    exact, narrow = (FourierConvolution(weight, bias, 3, 0.1, each)(x) for each in (False, True))
    assert 60 < snr_db(exact, narrow) < 100


@on_x86
@given(
    batch=st.integers(1, 3),
    frames=st.integers(1, 450),
    width=st.sampled_from([16, 64, 96]),
    threads=st.integers(1, 5),
    level=st.sampled_from([0, 1, 3]),
)
def test_narrow_attention_is_close_to_torchs(monkeypatch, batch, frames, width, threads, level):
    monkeypatch.setattr(torch, "get_num_threads", lambda: threads)
    torch.manual_seed(frames)
    queries, keys, values = torch.randn(batch, frames, 3, 2, width).permute(2, 0, 3, 1, 4)
    heads = level * queries, level * keys, values + 1
    exact = nn.functional.scaled_dot_product_attention(*heads)
    assert snr_db(exact, narrow_attention(*heads)[0]) > 55
    with pytest.raises(ValueError, match="one shape"):
        narrow_attention(queries, keys[:, :, 1:], values)


@on_x86
@given(frames=st.integers(1, 450), threads=st.integers(1, 5))
@torch.inference_mode()
def test_narrow_attention_keeps_the_terms_of_near_frames(monkeypatch, frames, threads):
    monkeypatch.setattr(torch, "get_num_threads", lambda: threads)
    torch.manual_seed(frames)
    layer, x = RelativeAttention(192, 2).eval(), torch.randn(1, 192, frames)
    layer.emb_rel_k *= 20
    layer.emb_rel_v *= 20
    exact = layer(x, None)
    with patch.object(RelativeAttention, "attend", side_effect=AssertionError):
        assert snr_db(exact, narrowed(layer)(x, None)) > 55


@on_x86
def test_the_real_encoder_survives_16_bits_and_its_ready_copy(wav2vec2_folder, tmp_path):
    def heard(encoder):
        release_idle_memory()
        return torch.stack(encoder.layers(speech(16_000, 1), [6, 12]))

    def narrow():
        return heard(ContentEncoder.load_narrow(wav2vec2_folder, 12, tmp_path))

    exact, made = heard(ContentEncoder.load(wav2vec2_folder, 12, torch.device("cpu"))), narrow()
    assert all(40 < snr_db(*both) < 100 for both in zip(exact, made, strict=True))
    [ready] = tmp_path.glob("ready/*")
    with patch("rvc_infer.encoders.hubert.load_checkpoint", side_effect=AssertionError):
        assert torch.equal(narrow(), made)
    os.truncate(ready, 4096)
    assert torch.equal(narrow(), made) and ready.stat().st_size > 4096


@on_x86
def test_rmvpe_follows_the_same_pitch_in_16_bits(formula_home, tmp_path):
    path, said = formula_home.assets / "rmvpe/rmvpe.pt", speech(16_000, 0.6)
    exact = RmvpeTracker.load(path, torch.device("cpu"), torch.float32).salience(said)
    made, mapped = (RmvpeTracker.load_narrow(path, tmp_path).salience(said) for _ in range(2))
    assert snr_db(exact, made) > 45 and torch.equal(made, mapped) and any(tmp_path.glob("ready/*"))


@on_x86
def test_a_voice_checks_itself_once_and_keeps_float32_where_it_fails(runtime, monkeypatch):
    monkeypatch.setattr(tuning, "ranked_backends", lambda _: [tuning.NARROW, tuning.DIRECT])
    network, checks = tiny.voice_file(decoder_channels=128).build("tiny"), []

    def chosen(network):
        def sample(frames):
            checks.append(frames)
            return torch.randn(frames, 768)

        return tuning.choose_decoder(network, runtime, "auto", sample)[0]

    assert chosen(network) == chosen(copy.deepcopy(network)) == tuning.NARROW and len(checks) == 1
    # One huge channel that nothing reads takes all the digits from the others.
    network.dec.conv_pre.bias[0] = 1e5
    network.dec.ups[0].weight[0] = network.dec.m_source.l_linear.weight[:] = 0
    assert chosen(network) == tuning.DIRECT
    monkeypatch.setattr(self_check, "MIN_SNR_DB", np.inf)
    assert self_check.with_narrow_prior(network, runtime, lambda n: torch.randn(n, 768)) is network


def test_another_voice_or_setting_reuses_the_features_and_the_pitch(workspace, monkeypatch):
    for name in "ab":
        tiny.write_voice(workspace.weights / f"{name}.pth")
    first, second = map(rvc.load_voice, "ab")
    source, settings, calls = (speech(), 16_000), {"pitch_method": "pm", "semitones": 0}, []
    for voice in (first, second):
        voice.convert((speech()[:4000], 16_000), **settings)
    for owner, name in ((ContentEncoder, "layers"), (PitchTracker, "__call__")):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *a, real=real: calls.append(real) or real(*a))
    fresh = first.convert(source, **settings).samples
    assert len(calls) == 2
    second.convert(source, **settings | {"semitones": 3, "index_rate": 0.2})
    assert np.array_equal(first.convert(source, **settings).samples, fresh) and len(calls) == 2
    first.convert(source, **settings | {"pitch_method": "dio"})
    first.convert((0.5 * speech(), 16_000), **settings)
    assert len(calls) == 5


@given(probes=st.integers(1, 3), count=st.integers(1, 8), vectors=st.integers(2, 200))
def test_the_search_on_a_card_finds_what_faiss_finds(probes, count, vectors):
    random = np.random.default_rng(vectors)
    index, stored = (
        faiss.index_factory(24, "IVF40,Flat"),
        random.standard_normal((vectors, 24), "f"),
    )
    index.quantizer.add(random.standard_normal((40, 24), "f"))
    index.is_trained, index.nprobe = True, probes
    index.add(stored)
    queries = torch.tensor(np.vstack([stored[:2], random.standard_normal((30, 24), "f")]))
    found = DeviceIndex.of(index, torch.device("cpu")).retrieve(queries, count, 16)
    torch.testing.assert_close(found, FeatureIndex(index).retrieve(queries, count))
