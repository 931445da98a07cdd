"""Where recordings are cut, and what happens to the clips of an earlier run."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, strategies as st

import rvc
from rvc.cli import main
from rvc.core.audio.decode import read_recording
from rvc.core.audio.spool import Spool
from rvc_train.dataset.cut_points import find_slices
from rvc_train.settings import SlicerSettings
from tests.support.signals import speech, tone, write_wav

RATE = 16_000


def slices(samples, **settings):
    return np.array(find_slices(Spool.of([samples], RATE), SlicerSettings(**settings))) / RATE


@given(
    st.lists(st.tuples(st.integers(1, 15_000), st.booleans()), min_size=1, max_size=8),
    st.sampled_from([8000, 11_025, 44_100]),
    st.integers(60, 1000),
    st.integers(30, 1000),
    st.integers(1000, 5000),
)
def test_slices_are_in_order_and_lose_no_sound(runs, rate, gap, kept, longest):
    samples = np.concatenate([np.tile([0.5, -0.5], length) * loud for length, loud in runs])
    settings = SlicerSettings(
        shortest_gap_ms=gap, kept_silence_ms=kept, shortest_clip_ms=300, longest_clip_ms=longest
    )
    spans = find_slices(Spool.of([samples], rate), settings)
    edges = [0, *np.ravel(spans), len(samples)]
    assert edges == sorted(edges)
    assert all(0 < stop - start <= longest * rate / 1000 for start, stop in spans)
    assert sum(np.count_nonzero(samples[a:b]) for a, b in spans) == np.count_nonzero(samples)


@pytest.mark.parametrize(
    ("gain", "offset", "hiss", "hum"),
    [(1, 0, 0, 0), (0.02, 0, 0, 0), (1, 0.05, 0, 0), (1, 0, 0.015, 0), (1, 0, 0, 0.02),
     (0.02, 0.01, 0.0003, 0)],
)  # fmt: skip
def test_four_phrases_give_four_whole_clips_at_any_level_and_noise(gain, offset, hiss, hum):
    clean = np.tile(np.r_[speech()[8000:40_000], np.zeros(2 * RATE)], 4)
    noise = np.random.default_rng(0).normal(0, hiss, len(clean))
    mains = hum * np.sin(2 * np.pi * 100 * np.arange(len(clean)) / RATE)
    found = slices(gain * clean + offset + noise + mains)
    assert len(found) == 4
    for number, (start, stop) in enumerate(found):
        assert -0.6 < start - 4 * number < 0.1 and 1.9 < stop - 4 * number < 2.6


def test_a_soft_note_is_not_taken_for_noise():
    song = np.r_[tone(220, 3), tone(330, 3) / 10, tone(220, 3)]
    assert slices(song).tolist() == [[0, 9]]


def test_a_long_phrase_is_cut_at_its_quietest_place():
    phrase = tone(200, 40)
    for second in (11, 24, 33):
        phrase[second * RATE :][:1600] *= 0.3
    assert slices(phrase)[:, 1] == pytest.approx([11.05, 24.05, 33.05, 40], abs=0.05)


def test_slicing_again_replaces_only_its_own_clips(tmp_path, capsys):
    phrases = np.concatenate([tone(200, 2), np.zeros(12_000)] * 3)
    write_wav(tmp_path / "in/deep/-take [1].wav", phrases)
    (tmp_path / "in/broken.wav").write_bytes(b"nothing")
    mine = write_wav(tmp_path / "out/deep/-take [1]_002.wav", tone(100, 1))
    assert main(["slice", "-i", str(tmp_path / "in"), "-o", str(tmp_path / "out"), "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert len(result["outputs"]) == 3 and "Skipped broken.wav" in result["notices"][0]
    assert all(2 <= read_recording(Path(clip)).seconds < 3 for clip in result["outputs"])

    edited = write_wav(Path(result["outputs"][2]), tone(200, 1))
    (whole,) = rvc.slice_audio(tmp_path / "in", tmp_path / "out", shortest_gap_ms=2000)
    assert set((tmp_path / "out/deep").glob("*.wav")) == {mine, edited, whole}
    assert read_recording(mine).seconds == read_recording(edited).seconds == 1
    assert len(list(tmp_path.glob("out/deep/.earlier-takes/*.wav"))) == 2


def test_a_deleted_clip_stays_deleted_wherever_its_recording_goes(tmp_path):
    write_wav(tmp_path / "in/talk.wav", np.concatenate([speech(seconds=2), np.zeros(RATE)] * 2))
    bad, good = rvc.slice_audio(tmp_path / "in", tmp_path / "out")
    bad.unlink()
    archive = shutil.make_archive(tmp_path / "talks", "zip", tmp_path / "in")
    for source in (tmp_path / "in", (tmp_path / "in").with_name("moved"), archive):
        if not Path(source).exists():
            (tmp_path / "in").rename(source)
        assert rvc.slice_audio(source, tmp_path / "out") == [good]


def test_earlier_clips_are_not_sliced_again(tmp_path):
    write_wav(tmp_path / "in/talk.wav", np.concatenate([speech(seconds=2), np.zeros(RATE)] * 2))
    rvc.slice_audio(tmp_path / "in", tmp_path / "in/clips")
    events = []
    assert len(rvc.slice_audio(tmp_path / "in", tmp_path / "out", report=events.append)) == 2
    assert "Skipped clips/talk_001.wav: It was made from talk.wav" in str(events[0])
