"""RefineGAN and MRF HiFi-GAN voices, through everything that an RVC voice can do."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings, strategies as st

import rvc
from rvc_infer.kinds.rvc.config import APPLIO_UPSAMPLING
from rvc_infer.kinds.rvc.tiled import tuning
from rvc_infer.kinds.rvc.voice_file import VoiceFile
from tests.support import tiny
from tests.support.reference import snr_db
from tests.support.signals import speech

VOCODERS = ("RefineGAN", "MRF HiFi-GAN")


def small(vocoder, rate=24_000, seed=0):
    factors, kernels = APPLIO_UPSAMPLING[rate]
    shape = {"upsample_factors": factors, "upsample_kernels": kernels, "decoder_channels": 32}
    return tiny.voice_file(seed, vocoder=vocoder, **shape)


def play(voice, home, **changes):
    loaded, source = rvc.load_voice(voice, workspace=home), (speech(seconds=0.4), 16_000)
    return loaded.convert(source, pitch_method="pm", precision="exact", **changes).samples


@settings(max_examples=6)
@given(
    vocoder=st.sampled_from(VOCODERS),
    rate=st.sampled_from(list(APPLIO_UPSAMPLING)),
    first=st.integers(0, 90),
    count=st.integers(1, 9),
)
@torch.inference_mode()
def test_a_tile_is_a_piece_of_the_whole(vocoder, rate, first, count):
    decoder, hop = small(vocoder, rate).build("tiny").dec, rate // 100
    tiled = tuning.DIRECT.build(decoder)
    frames = range(first + tiled.margin_frames, first + tiled.margin_frames + count)
    length = frames.stop + 90
    f0_hz = torch.linspace(100, 300, length)[None] * (torch.arange(length) % 9 < 7)
    source = decoder.excite(f0_hz, torch.randn(1, length * hop * decoder.noises))
    latent, speaker = torch.randn(1, 16, length), torch.randn(1, 8, 1)
    whole = decoder(latent, source, speaker)[0, 0, frames.start * hop : frames.stop * hop]
    assert snr_db(whole, tiled.render(latent[0].T, source[0, 0], speaker, frames)) > 90


@pytest.mark.parametrize("vocoder", VOCODERS)
def test_it_plays_live_merges_and_exports(vocoder, tiny_home, tmp_path):
    small(vocoder).write(first := tmp_path / "a.pth")
    small(vocoder, seed=1).unfolded().write(second := tmp_path / "b.pth")
    voice = rvc.load_voice(first, workspace=tiny_home)
    assert (voice.info.vocoder, voice.info.sample_rate) == (vocoder, 24_000)
    assert np.array_equal(once := play(first, tiny_home, seed=1), play(first, tiny_home, seed=1))
    assert np.abs(voice.stream(16_000, pitch_method="pm").push(speech(seconds=0.3))).max() > 0

    quiet = play(first, tiny_home, noise_scale=0)
    assert not np.array_equal(once, quiet)
    blend = rvc.merge_voices(first, second, tmp_path / "c.pth", ratio=1, workspace=tiny_home)
    ours, blended = (
        VoiceFile.read(each).build("a").dec.conv_post.weight for each in (first, blend)
    )
    assert snr_db(ours, blended) > 50
    exported = rvc.export_onnx(first, tmp_path / "d.onnx", workspace=tiny_home.root)
    assert snr_db(quiet, play(exported, tiny_home, noise_scale=0)) > 60


def test_a_refinegan_checkpoint_needs_its_rate(workspace, tmp_path):
    torch.save({"model": small("RefineGAN").weights}, checkpoint := tmp_path / "G_9.pth")
    with pytest.raises(rvc.RvcError, match="does not record its sample rate"):
        rvc.extract_voice(checkpoint, "a")
    assert (
        rvc.load_voice(rvc.extract_voice(checkpoint, "a", sample_rate=32_000)).info.sample_rate
        == 32_000
    )
    (tmp_path / "config.json").write_text('{"data": {"sample_rate": 24000}}')
    assert rvc.load_voice(rvc.extract_voice(checkpoint, "b")).info.sample_rate == 24_000
    torch.save({"model": small("MRF HiFi-GAN", 44_100).weights}, checkpoint)
    assert VoiceFile.read(checkpoint).config.sample_rate == 44_100


@pytest.mark.parametrize(
    ("tensors", "fields", "cause"),
    [
        ({"dec.source_conv.weight": torch.ones(1)}, {}, "early, experimental RefineGAN"),
        ({"dec.filters.0": torch.ones(1)}, {}, "early, experimental RefineGAN"),
        ({"dec.source_gain": torch.ones(1)}, {}, "early, experimental RefineGAN"),
        ({"dec.pre_conv.weight": torch.ones(16, 1, 7)}, {}, "early, experimental RefineGAN"),
        ({"dec.conv_post.bias": torch.ones(1)}, {}, "not built like"),
        ({"dec.cond.bias": torch.ones(3)}, {}, "does not fit"),
        ({}, {"vocoder": "RingFormer"}, "uses the RingFormer vocoder"),
        ({}, {12: [10, 10, 2.205, 2], 17: 44_100}, "not built like"),
        ({}, {17: 32_000}, "not built like"),
    ],
)
def test_look_alikes_are_refused(tmp_path, tensors, fields, cause):
    voice = small("RefineGAN")
    config = [fields.get(place, value) for place, value in enumerate(voice.config.as_list())]
    contents = {
        "weight": voice.weights | tensors,
        "config": config,
        "vocoder": fields.get("vocoder"),
    }
    torch.save(contents, tmp_path / "a.pth")
    with pytest.raises(rvc.RvcError, match=cause):
        rvc.load_voice(tmp_path / "a.pth")
