"""A new vocoder is one class and one entry, and needs no acceleration to be played."""

from dataclasses import replace

import pytest
import torch
from torch import nn

import rvc
from rvc_infer.kinds.rvc.synthesizer import Synthesizer
from rvc_infer.kinds.rvc.vocoders import VOCODERS
from rvc_infer.kinds.rvc.vocoders.hifigan import Generator
from rvc_infer.kinds.rvc.vocoders.vocoder import Vocoder
from rvc_infer.kinds.rvc.voice_file import VoiceFile
from tests.support import tiny
from tests.support.reference import snr_db
from tests.support.signals import median_pitch_hz, tone


class Whistle(Vocoder):
    def __init__(self, config):
        super().__init__(config)
        self.gain = nn.Conv1d(config.latent_channels, 1, 3, padding=1)

    @staticmethod
    def read_config(shapes, listed):
        channels = shapes["dec.gain.weight"][1]
        return {"latent_channels": channels, "upsample_factors": (400,), "upsample_kernels": ()}

    def excite(self, f0_hz, noise):
        cycles = f0_hz.repeat_interleave(self.hop, -1).double().cumsum(-1) / (100 * self.hop)
        return torch.sin(2 * torch.pi * cycles).float()[:, None]

    def forward(self, latent, excitation, speaker):
        return excitation * (0.3 + self.gain(latent).tanh().repeat_interleave(self.hop, -1) / 50)


def test_a_listed_vocoder_is_read_and_played(tiny_home, tmp_path, monkeypatch):
    monkeypatch.setitem(VOCODERS, "Whistle", Whistle)
    network = Synthesizer(replace(tiny.config(), vocoder="Whistle"))
    VoiceFile(network.config, network.state_dict()).write(path := tmp_path / "whistle.pth")
    voice = rvc.load_voice(path, workspace=tiny_home)
    result = voice.convert((tone(200, 1), 16_000), pitch_method="pm", semitones=12)
    assert median_pitch_hz(result.samples, 40_000) == pytest.approx(400, rel=0.02)
    assert len(voice.stream(16_000).push(tone(200, 0.2))) == 3200

    monkeypatch.delitem(VOCODERS, "Whistle")
    with pytest.raises(rvc.RvcError, match="uses the Whistle vocoder"):
        VoiceFile.read(path)


def test_its_name_tells_it_from_one_with_the_same_tensors(tmp_path, monkeypatch):
    monkeypatch.setitem(VOCODERS, "Twin", twin := type("Twin", (Generator,), {}))
    for name, network in (("Twin", twin), ("HiFi-GAN", Generator)):
        tiny.voice_file(vocoder=name).write(path := tmp_path / f"{name}.pth")
        assert type(VoiceFile.read(path).build(name).dec) is network


@torch.inference_mode()
@pytest.mark.parametrize("frames", [range(3), range(40, 45), range(80, 90)])
def test_plain_pieces_are_those_of_the_whole(frames):
    vocoder = tiny.voice_file().build("tiny").dec
    latent, source, speaker = (
        torch.randn(1, 16, 90),
        torch.randn(1, 1, 36_000),
        torch.randn(1, 8, 1),
    )
    whole = vocoder(latent, source, speaker)[0, 0, frames.start * 400 : frames.stop * 400]
    assert snr_db(whole, vocoder.render(latent[0].T, source[0, 0], speaker, frames)) > 90
