"""Length, timing, silence and loudness, with chunks forced short."""

import json
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy import signal

import rvc
from rvc.core.audio.spool import BLOCK_SAMPLES, Spool
from rvc.voices.info import VoiceInfo
from rvc_infer.engine.chunking import Chunking, plan_segments
from tests.support.reference import snr_db
from tests.support.signals import high_passed, level_db, speech, tone


class Echo:
    """A voice that returns its input, so that any shift is the pipeline's own."""

    info = VoiceInfo(
        name="echo", path="echo", kind="test", sample_rate=16_000, encoder="", uses_pitch=False
    )

    def prepare(self, settings, report):
        return lambda segment: segment.audio[segment.keep.start * 160 : segment.keep.stop * 160]


def onsets_s(samples, rate):
    loud = np.flatnonzero(np.abs(samples) > 0.1 * np.abs(samples).max())
    return loud[np.diff(loud, prepend=-rate) > rate // 4] / rate


@given(
    length=st.integers(1, 200_000),
    rate=st.sampled_from([8000, 11_025, 16_000, 44_100, 48_000]),
    output_rate=st.sampled_from([0, 22_050, 44_100, 96_000]),
)
def test_output_is_exactly_as_long_as_the_input(convert, length, rate, output_rate):
    noise = np.random.default_rng(length).normal(0, 0.1, length)
    output, written_rate = convert(Echo(), noise, rate, output_rate=output_rate)
    assert len(output) == max(round(length / rate * written_rate), 1)


@given(st.integers(1, 400_000))
def test_segments_cover_the_input_and_stay_short(length):
    noise = np.random.default_rng(length).normal(0, 0.1, length)
    plan = plan_segments(Spool.of([noise], 16_000), Chunking(1, 1, 2, 3))
    assert plan[0].start == 0 and plan[-1].stop * 160 > length
    assert all(before.stop == after.start for before, after in pairwise(plan))
    assert all(0 < len(frames) <= 402 for frames in plan)


def test_chunks_join_into_the_high_passed_input(convert):
    samples = speech(seconds=2.5 * BLOCK_SAMPLES / 16_000) / 2 + 1e-3 * tone(100, 40.96)
    expected = signal.filtfilt(*signal.butter(5, 48, "high", fs=16_000), samples.astype(float))
    assert snr_db(expected, high_passed(samples).read()) > 100
    assert snr_db(expected, convert(Echo(), samples, envelope_mix=1)[0]) > 60


def test_bursts_do_not_drift_over_a_hundred_cuts(convert, renderer):
    samples = np.zeros(round(213.228 * 44_100), np.float32)
    starts_s = np.arange(1, 213, 40)
    for start in starts_s * 44_100:
        samples[start : start + 8820] = tone(200, 0.2, 44_100)

    output, rate = convert(renderer, samples, 44_100)

    assert abs(len(output) - len(samples) / 44_100 * rate) <= 0.5
    found_s = onsets_s(output, rate)
    # A random network also hums in the 50 ms that the silence gate leaves before each sound.
    lead_s = 0 if renderer.info.kind == "instant" else np.median(starts_s - found_s)
    assert 0 <= lead_s <= 0.06
    assert found_s + lead_s == pytest.approx(starts_s, abs=0.01)


@pytest.mark.parametrize("envelope_mix", [0, 0.3, 1])
def test_silence_stays_silent_and_breath_survives(convert, renderer, envelope_mix):
    breath = np.random.default_rng(0).normal(0, 10 ** (-50 / 20), 8000)
    parts = [np.zeros(16_000), speech(seconds=1), np.zeros(48_000), speech(seconds=1), breath]
    output, rate = convert(
        renderer, np.concatenate([*parts, np.zeros(16_000)]), envelope_mix=envelope_mix
    )

    def level(start_s, stop_s):
        return level_db(output[round(start_s * rate) : round(stop_s * rate)])

    assert max(level(0, 0.9), level(2.1, 4.9), level(6.6, 7.5)) < -60
    assert min(level(1, 2), level(5, 6)) > -45
    assert level(6.1, 6.4) > -65


def test_zeros_give_zeros(convert, renderer):
    output, rate = convert(renderer, np.zeros(80_000))
    assert len(output) == 5 * rate and not output.any()


def test_a_level_difference_survives_at_envelope_mix_0(convert, renderer):
    phrase = speech(seconds=2) / np.abs(speech(seconds=2)).max() * 10 ** (-12 / 20)
    gap = np.zeros(24_000)
    output, rate = convert(renderer, np.concatenate([phrase, gap, phrase / 10]), envelope_mix=0)
    assert level_db(output[: 2 * rate]) - level_db(output[-2 * rate :]) == pytest.approx(20, abs=3)


@pytest.mark.parametrize("voice", ["tiny", "demo"])
def test_audio_at_the_limits_converts(voice, awkward, tiny_home):
    manifest = json.loads((awkward / "manifest.json").read_bytes())
    edges = {name: label for name, label in manifest.items() if label["expect"] == "edge"}
    assert edges
    loaded = rvc.load_voice(voice, workspace=tiny_home)
    for name, label in edges.items():
        result = loaded.convert(awkward / name, auto_pitch=True)
        assert result.seconds == pytest.approx(label["seconds"], abs=0.1), name
        assert (np.abs(result.samples).max() <= 0.9901) == (name != "float-over-1.wav"), name
        assert result.samples.any() == (name != "silence.wav"), name
