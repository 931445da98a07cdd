import json
import os
import subprocess
import sys

import av
import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.signal import correlate

from rvc.core.audio import program
from rvc.core.audio.decode import read_mono, read_recording, recording_from_samples
from rvc.core.audio.encode import CONVERTED_TAG, FORMATS, write_audio
from rvc.core.audio.folders import find_recordings
from rvc.core.audio.spool import Spool
from rvc.core.errors import AudioError, MissingProgramError
from tests.support.reference import shared, snr_db
from tests.support.signals import speech, tone, write_wav


def likeness(expected, actual):
    """The best correlation at any shift, whatever the level, offset and polarity."""
    expected, actual = expected - expected.mean(), actual - actual.mean()
    peak = np.abs(correlate(actual, expected)).max()
    return peak / np.linalg.norm(expected) / np.linalg.norm(actual)


@pytest.mark.parametrize("decoder", ["system", "bundled"])
def test_awkward_files_behave_as_labelled(decoder, awkward, monkeypatch):
    manifest = json.loads((awkward / "manifest.json").read_bytes())
    assert len(manifest) >= 60
    clean = read_mono(awkward / "rate-48000.wav", 8000)
    monkeypatch.chdir(awkward)
    if decoder == "bundled":
        monkeypatch.setenv("PATH", "")
    for name, label in manifest.items():
        path = type(awkward)(name) if decoder == "bundled" else awkward / name
        if label["expect"] == "refuse":
            with pytest.raises(AudioError) as refusal:
                read_recording(path, 8000)
            assert name in str(refusal.value)
            continue
        recording = read_recording(path, 8000)
        assert recording.seconds == pytest.approx(label["seconds"], abs=0.15), name
        if label["expect"] == "same":
            assert likeness(clean, recording.audio.read()) > 0.9, name


@pytest.mark.parametrize(
    ("name", "seconds"),
    [
        ("12-bit.flac", 5.0),
        ("surround-5.1.flac", 8.1),
        ("unknown-length.flac", 7.0),
        ("avif-cover.flac", 5.0),
        ("gs-16b-1c-44100hz.m4a", 15.8),
        ("gs-16b-1c-44100hz.aac", 15.9),
        ("gs-16b-1c-16000hz.opus", 15.8),
        ("gs-16b-1c-8000hz.amr", 15.8),
    ],
)
def test_odd_containers_are_read_whole(name, seconds):
    recording = read_recording(shared(f"audio/formats/{name}"), 16_000)
    assert recording.seconds == pytest.approx(seconds, abs=0.06)
    assert recording.audio.peak > 0.01


def test_a_silent_film_is_named_as_such():
    with pytest.raises(AudioError, match=r"video\.mp4 has no sound track"):
        read_recording(shared("audio/formats/video.mp4"))


def test_missing_file_folder_and_missing_decoder_each_name_their_cause(tmp_path, monkeypatch):
    with pytest.raises(AudioError, match=r"gone\.wav does not exist"):
        read_recording(tmp_path / "gone.wav")
    with pytest.raises(AudioError, match="is a folder"):
        read_recording(tmp_path)
    monkeypatch.setenv("PATH", "")
    monkeypatch.setitem(sys.modules, "imageio_ffmpeg", None)
    with pytest.raises(MissingProgramError, match="ffmpeg"):
        program.find_ffmpeg()


@pytest.mark.parametrize("audio_format", FORMATS)
def test_every_format_round_trips_and_is_tagged(audio_format, tmp_path):
    samples, path = speech(40_000, 2), tmp_path / f"-take: 100%d.{audio_format}"
    write_audio(path, Spool.of([samples], 40_000), comment=CONVERTED_TAG)
    assert likeness(samples, read_mono(path, 40_000)) > 0.98
    with path.open("rb") as file, av.open(file) as media:
        assert CONVERTED_TAG in (media.metadata | media.streams.audio[0].metadata).values()
    assert list(tmp_path.iterdir()) == [path]


def test_a_write_that_hits_a_size_limit_keeps_the_old_file(tmp_path):
    resource = pytest.importorskip("resource")
    path = write_wav(tmp_path / "old.wav", tone(220, 0.1))
    before = path.read_bytes()
    code = (
        "import sys, numpy, pathlib; from rvc.core.audio import encode, spool;"
        "encode.write_audio(pathlib.Path(sys.argv[1]), spool.Spool.of([numpy.ones(99999)], 16000))"
    )
    done = subprocess.run(
        [sys.executable, "-B", "-c", code, path],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000)),
        capture_output=True,
        text=True,
    )
    assert "old.wav could not be written" in done.stderr
    assert path.read_bytes() == before and os.listdir(tmp_path) == ["old.wav"]


def test_ordinary_stereo_is_averaged():
    left, right = tone(220, 1), tone(331, 1)
    mixed = recording_from_samples(np.stack([left, right], axis=1), 16_000)
    assert snr_db((left + right) / 2, mixed.audio.read()) > 100


@given(st.lists(st.integers(1, 40), min_size=1, max_size=5), st.integers(0, 300))
def test_a_spool_mirrors_as_numpy_does(sizes, margin):
    whole = np.arange(sum(sizes), dtype=np.float32)
    spool = Spool.of(np.split(whole, np.cumsum(sizes)), 16_000)
    mirrored = spool.read_reflected(-margin, len(whole) + margin)
    assert np.array_equal(mirrored, np.pad(whole, margin, mode="reflect"))


def test_a_folder_lists_recordings_under_any_name_but_no_clutter(tmp_path):
    wanted = [tmp_path / name for name in ("a.WAV", "no-extension", "sub/b.mp3")]
    for path in (*wanted, *(tmp_path / name for name in ("._a.wav", "a.txt", "out/a.wav"))):
        write_wav(path, tone(220, 0.01))
    assert find_recordings(tmp_path, tmp_path / "out") == wanted
