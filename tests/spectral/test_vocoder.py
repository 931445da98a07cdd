from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy import signal

from rvc_infer.pitch.signal_methods import praat
from rvc_infer.spectral import world
from rvc_infer.spectral.source import Source
from rvc_infer.spectral.vocoder import Vocoder
from tests.support.reference import snr_db
from tests.support.signals import level_db, speech

RATES = (16_000, 24_000, 32_000, 40_000, 44_100, 48_000)
FRAMES = 62


def buzz(hz):
    phase = 2 * np.pi * hz * np.arange(FRAMES * 160) / 16_000
    return (0.1 * sum(np.cos(k * phase) / k for k in range(1, 7900 // hz))).astype(np.float32)


def hiss():
    return np.random.default_rng(0).normal(0, 0.1, FRAMES * 160).astype(np.float32)


def source_of(audio, heard_hz, wanted_hz, **more):
    frames = len(audio) // 160
    tracks = (np.broadcast_to(hz, frames).astype(float) for hz in (heard_hz, wanted_hz))
    return Source.analyse(audio, *tracks, slice(1, frames - 1), **more)


def flat(source, rate=16_000, envelope=0):
    shape = len(source.f0_hz), len(world.band_hz(rate))
    nothing = np.zeros(shape, np.float32)
    return Vocoder(rate, 0)(source, nothing + np.float32(envelope), nothing) / source.gain


def share_off_harmonics(samples, rate, hz):
    bins_hz, power = signal.periodogram(samples[-rate // 2 : -rate // 20], rate, "hann")
    return power[np.abs((bins_hz + hz / 2) % hz - hz / 2) > 7].sum() / power.sum()


@pytest.mark.parametrize("rate", RATES)
@pytest.mark.parametrize(("heard_hz", "hz"), [(110, 231), (220, 70), (440, 880)])
def test_a_note_gets_the_wanted_pitch_and_the_envelopes_power(rate, heard_hz, hz):
    samples = flat(source_of(buzz(heard_hz), heard_hz, hz), rate)
    assert len(samples) == (FRAMES - 2) * rate // 100
    assert level_db(samples[rate // 20 :]) == pytest.approx(0, abs=1)
    assert share_off_harmonics(samples, rate, hz) < 0.02


def test_a_rough_voice_stays_rough():
    shimmer = np.random.default_rng(0).uniform(0.3, 1.7, FRAMES * 2).repeat(80).astype(np.float32)
    smooth, rough = (
        share_off_harmonics(flat(source_of(audio, 200, 300)), 16_000, 300)
        for audio in (buzz(200), buzz(200) * np.roll(shimmer, 40))
    )
    assert rough > 0.03 > 10 * smooth


def test_a_pitch_file_can_voice_noise():
    assert not praat(flat(source_of(hiss(), 0, 300))).any()
    sung = flat(source_of(hiss(), 0, 300, has_pitch_file=True))
    assert share_off_harmonics(sung, 16_000, 300) < 0.01


def test_a_pitch_that_the_tracker_missed_does_not_come_through():
    assert share_off_harmonics(flat(source_of(buzz(200), 0, 0)), 16_000, 200) > 0.7


def test_noise_takes_the_shape_of_the_envelope():
    envelope = -np.log(1000) * (world.band_hz(48_000) > 10_000)
    hz, power = signal.welch(flat(source_of(hiss(), 0, 0), 48_000, envelope), 48_000)
    high, low = power[(hz > 13_000) & (hz < 23_000)].mean(), power[(hz > 500) & (hz < 7000)].mean()
    assert 10 * np.log10(high / low) == pytest.approx(-30, abs=1)


def test_a_burst_keeps_its_place_within_a_frame():
    audio = hiss() / 1000
    audio[4840:4856] *= 1000
    source = source_of(audio, 0, 0)
    samples = Vocoder(16_000, 0)(source, source.envelope, np.ones_like(source.envelope))
    assert np.average(np.arange(len(samples)), weights=samples**2) == pytest.approx(4848, abs=24)


@pytest.fixture(scope="module")
def phrase():
    audio = speech()[8000:][: FRAMES * 160]
    f0_hz = praat(audio)[:FRAMES]
    source = source_of(audio, f0_hz, 0.7 * f0_hz)
    breath = np.full_like(source.envelope, 0.1)
    return source, breath, Vocoder(16_000, 0)(source, source.envelope, breath)


@given(cuts=st.sets(st.integers(2, FRAMES - 2), max_size=8))
def test_blocks_of_any_length_join_into_the_whole(phrase, cuts):
    (source, breath, whole), vocoder = phrase, Vocoder(16_000, 0)
    edges = [1, *sorted(cuts), FRAMES - 1]
    blocks = [
        vocoder(replace(source, played=played), source.envelope, breath)
        for played in map(slice, edges, edges[1:])
    ]
    assert snr_db(whole, np.concatenate(blocks)) > 20
