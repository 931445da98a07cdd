import sys

import numpy as np
import pytest
from hypothesis import given, strategies as st

from rvc.core.audio.decode import read_mono
from rvc.core.audio.spool import Spool
from rvc.core.errors import ModelUnavailableError, SettingsError
from rvc.core.events import Notice, silent
from rvc.voices.info import PitchRange
from rvc_infer.engine.chunking import Chunking
from rvc_infer.engine.tracking import track_recording
from rvc_infer.pitch.automatic import Register, is_singing
from rvc_infer.pitch.methods import load_tracker
from rvc_infer.pitch.packaged import likeliest_bins
from rvc_infer.pitch.pitch_file import read_pitch_file
from tests.support.reference import shared
from tests.support.signals import median_pitch_hz, speech, tone


def notices(events):
    return " ".join(str(event) for event in events if isinstance(event, Notice))


@pytest.mark.parametrize("method", ["pm", "harvest", "dio", "fcpe", "crepe"])
def test_every_method_finds_a_tone(method, runtime):
    f0_hz = load_tracker(runtime, method)(tone(220, 0.4))
    assert len(f0_hz) == 40
    assert np.median(f0_hz) == pytest.approx(220, abs=2)


def test_crepes_path_follows_a_glide_and_ignores_a_blip_an_octave_away():
    glide = np.arange(100, 160, 3)
    log_chances = np.full((len(glide), 360), -1.0)
    log_chances[np.arange(len(glide)), glide] = 0
    log_chances[10, glide[10] + 60] = 1
    assert likeliest_bins(log_chances).tolist() == glide.tolist()


def test_without_rmvpe_the_next_best_is_used_and_said(runtime):
    events = []
    assert load_tracker(runtime, report=events.append).method == "fcpe"
    assert "followed with fcpe" in notices(events) and "rmvpe.pt" in notices(events)
    with pytest.raises(ModelUnavailableError, match=r"rmvpe\.pt"):
        load_tracker(runtime, "rmvpe")


def test_a_broken_torchaudio_costs_only_its_own_methods(runtime, tmp_path, monkeypatch):
    (tmp_path / "torchaudio.py").write_text("raise OSError('libcudart.so: cannot open')")
    monkeypatch.syspath_prepend(tmp_path)
    for name in [name for name in sys.modules if name.startswith(("torchaudio", "torchfcpe"))]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setattr("rvc_infer.runtime._loaded", {})
    assert load_tracker(runtime).method == "pm"
    with pytest.raises(ModelUnavailableError, match="libcudart"):
        load_tracker(runtime, "fcpe")


@given(st.integers(1, 200_000))
def test_windows_of_pitch_join_without_a_shift(length):
    ramp = Spool.of([np.arange(length)], 16_000)

    def first_samples(audio):
        return audio[: len(audio) // 160 * 160 : 160]

    whole = first_samples(ramp.read_reflected(-16_000, length + 16_000))
    assert np.array_equal(track_recording(ramp, first_samples, Chunking(1, 1, 2, 3), silent), whole)


@pytest.mark.parametrize("semitones", [-5, 12])
def test_transpose_moves_the_pitch(convert, renderer, semitones):
    output = convert(renderer, tone(180, 1), semitones=semitones)
    assert median_pitch_hz(*output) == pytest.approx(180 * 2 ** (semitones / 12), rel=0.02)


def test_formant_shift_keeps_pitch_and_length(convert, renderer):
    plain, shifted = (convert(renderer, tone(180, 1), formant_shift=by) for by in (0, 4))
    assert median_pitch_hz(*shifted) == pytest.approx(180, rel=0.02)
    assert len(plain[0]) == len(shifted[0]) and not np.allclose(plain[0], shifted[0], atol=1e-3)


def test_a_pitch_file_replaces_the_melody_untransposed(convert, renderer, tmp_path):
    (tmp_path / "f0.csv").write_text("0,300\n1,300\n")
    output = convert(renderer, tone(180, 1), pitch_file=tmp_path / "f0.csv", semitones=3)
    assert median_pitch_hz(*output) == pytest.approx(300, rel=0.02)


def test_a_glide_past_the_trackers_range_is_warned_of(convert, renderer):
    events = []
    convert(renderer, tone(np.geomspace(400, 1300, 32_000), 2), report=events.append)
    assert "top of the range" in notices(events)


def test_automatic_pitch_is_exact_for_speech_and_whole_octaves_for_singing(runtime):
    spoken = load_tracker(runtime, "pm")(speech())
    sung = np.repeat([110.0, 123.5, 130.8, 0, 110], 50)
    target = PitchRange(low_hz=100, median_hz=PitchRange.of(spoken).median_hz * 1.25, high_hz=400)
    assert Register.of(spoken).semitones_into(target, "auto") == pytest.approx(12 * np.log2(1.25))
    assert Register.of(sung).semitones_into(target, "auto") == 12


def test_real_singing_is_told_from_real_speech(runtime):
    track = load_tracker(runtime, "pm")
    for folder, expected in (("singing", True), ("speech", False)):
        paths = list(shared(f"audio/{folder}").rglob("*.flac"))
        wrong = [
            path.name for path in paths if is_singing(track(read_mono(path, 16_000))) != expected
        ]
        assert len(wrong) <= len(paths) // 20, wrong


@pytest.mark.parametrize(
    "saved",
    [
        b"0.0,220.5\n0.5,0\n1.25,440",
        b"\xef\xbb\xbfseconds,Hz\r\n0.0, 220.5\r\n\r\n0.5,0\r\n1.25,440\r\n,\r\n",
        "Mélodie\nZeit;Höhe\n0,0;220,5\n0,5;0\n1,25;440\n".encode("cp1252"),
        "time\tf0\r\n0\t220.5\r\n0.5\t0\r\n1.25\t440\r\n".encode("utf-16"),
        b'"0,0","220,5"\r"0,5","0"\r"1,25","440"\r',
        b"frequency,time,confidence\n220.5,0,0.9\n0,0.5,0.1\n440,1.25,0.8\n",
        b"# from an editor\n1.25 440\n0 220.5\n0.5 0\n",
    ],
)
def test_pitch_files_read_alike_however_they_were_saved(saved, tmp_path):
    (tmp_path / "f0.csv").write_bytes(saved)
    assert read_pitch_file(tmp_path / "f0.csv").tolist() == [[0, 220.5], [0.5, 0], [1.25, 440]]


@pytest.mark.parametrize("line", ["1,high", "1,inf", "1,-5", "0,5,220,5", "1", "#REF!,220"])
@pytest.mark.parametrize("before", ["0,220", "seconds,Hz"])
def test_a_bad_pitch_line_is_named(before, line, tmp_path):
    (tmp_path / "f0.csv").write_text(f"{before}\n{line}\n")
    with pytest.raises(SettingsError, match=r"Line 2 of f0\.csv"):
        read_pitch_file(tmp_path / "f0.csv")


@given(st.binary(max_size=60) | st.text('0123456789.,;-e\n"', max_size=60).map(str.encode))
def test_any_bytes_give_a_curve_or_a_clear_error(tmp_path, saved):
    (tmp_path / "f0.csv").write_bytes(saved)
    try:
        assert np.isfinite(read_pitch_file(tmp_path / "f0.csv")).all()
    except SettingsError as error:
        assert "f0.csv" in str(error)
