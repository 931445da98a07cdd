"""Programs written for the original RVC library."""

import numpy as np
import pytest
import soundfile
from dotenv import load_dotenv
from scipy.io import wavfile

import rvc
from rvc.cli import main
from rvc.modules.onnx.export import export_onnx
from rvc.modules.uvr5.modules import UVR
from rvc.modules.vc.modules import VC
from tests.support import separators, tiny
from tests.support.signals import level_db, median_pitch_hz, tone, write_wav


@pytest.fixture
def project(tmp_path, tiny_assets, tiny_home, monkeypatch, environment):
    """Everything lies where the .env says, and the workspace is empty."""
    tiny.write_voice(tmp_path / "voices/ann.pth", speakers=1)
    (tmp_path / "exp/ann").mkdir(parents=True)
    tiny.write_index(tmp_path / "exp/ann/added_IVF4_Flat_nprobe_1_ann_v2.index")
    write_wav(tmp_path / "in.wav", tone(150, 0.5))
    (tmp_path / ".env").write_text(
        f"weight_root=voices\nindex_root=exp\nhubert_path={tiny_assets / 'hubert_base'}\n"
        "weight_uvr5_root=separators\nrmvpe_root=\n"
    )
    monkeypatch.chdir(tmp_path)
    load_dotenv(".env")
    return tmp_path


def test_the_example_of_its_readme(project):
    vc = VC()
    speakers, protect, index = vc.get_vc("ann.pth")
    rate, audio, times, failure = vc.vc_inference(1, project / "in.wav", 12, "pm")
    wavfile.write("out.wav", rate, audio)

    assert (speakers, protect, failure) == (1, [0.5, 0.33], None)
    assert index.endswith("added_IVF4_Flat_nprobe_1_ann_v2.index")
    assert (vc.tgt_sr, vc.version, vc.if_f0, vc.config.is_half) == (40_000, "v2", 1, False)
    assert audio.dtype == np.int16 and all(times[key] > 0 for key in ("npy", "f0", "infer"))
    assert median_pitch_hz(*soundfile.read("out.wav")) == pytest.approx(300, rel=0.03)

    def convert(**options):
        return vc.vc_inference(0, "in.wav", 12, "pm", **options)[1]

    assert np.array_equal(convert(index_rate=1, resample_sr=8000), audio)
    assert not np.array_equal(convert(index_file=project / index), audio)
    assert np.array_equal(convert(index_file=project / index), convert(index_file=index))
    *nothing, traceback = vc.vc_inference(0, "missing.wav")
    assert nothing == [None] * 3 and "missing.wav does not exist" in traceback


def test_the_command_forgives_what_the_original_does(project, capsys):
    command = ["infer", "-m", "ann.pth", "-i", "in.wav", "-o", "out.wav", "-fm", "pm"]
    assert main([*command, "-s", "1", "-rsr", "8000", "-if", "", "-ff", ""]) == 0
    assert soundfile.info("out.wav").samplerate == 40_000
    assert "ann has one speaker" in capsys.readouterr().err
    assert main([*command, "--output-rate", "8000"]) == 1


def test_vc_multi_logs_each_file_and_writes_the_good_ones(project):
    vc = VC()
    vc.get_vc(project / "voices/ann.pth")
    with (project / "in.wav").open("rb") as opened:
        paths = [opened, project / ".env", "in.wav"]
        logs = list(vc.vc_multi(0, paths, "out", f0_method="pm", output_format="flac"))
    assert logs[0] == "in.wav->Success" and logs[1].startswith("in.wav->Success\n.env->.env is not")
    assert sorted(p.name for p in project.glob("out/*")) == ["in.wav (2).flac", "in.wav.flac"]
    assert soundfile.info("out/in.wav.flac").duration == 0.5


def test_uvr_takes_the_first_model_in_its_folder(project):
    separators.write_mdx(project / "separators/filter.onnx")
    voice, band = separators.below_split(tone(150, 1, 44_100)), separators.band(1)
    write_wav(project / "song.wav", voice + band, 44_100)
    ((rest, vocals, rate, agg),) = UVR().uvr_wrapper("song.wav")
    assert (rate, agg, vocals.dtype) == (44_100, 10, np.int16)
    assert level_db(vocals / 32768 - voice) < level_db(voice) - 20
    assert level_db(rest / 32768 - band) < level_db(band) - 20


def test_export_onnx(project):
    assert export_onnx("voices/ann.pth", "ann.onnx") == "Finished"
    assert rvc.load_voice("ann.onnx").info.sample_rate == 40_000
