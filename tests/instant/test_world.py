import numpy as np
import pytest

from rvc_infer.kinds.instant.voice_file import SAMPLE_RATES
from rvc_infer.spectral import world
from rvc_infer.spectral.statistics import Gaussian, transport
from tests.support.signals import level_db, median_pitch_hz, tone


@pytest.mark.parametrize("rate", SAMPLE_RATES)
def test_resynthesis_keeps_length_and_level_at_a_new_pitch(rate):
    audio, f0_hz = tone(200, 0.5, rate), np.full(50, 200.0)
    envelope = world.analyse_envelope(audio, rate, f0_hz)
    aperiodicity = world.analyse_aperiodicity(audio, rate, f0_hz)
    output = world.synthesize(f0_hz * 0.75, envelope, aperiodicity, rate)
    assert len(output) == len(audio)
    assert median_pitch_hz(output, rate) == pytest.approx(150, rel=0.01)
    assert level_db(output) == pytest.approx(level_db(audio), abs=3)


@pytest.mark.parametrize("seed", [0, 41])
def test_a_burst_keeps_its_place_whatever_the_seed(seed):
    envelope = np.full((100, 80), -30, np.float32)
    envelope[59:62] = 0
    output = world.synthesize(np.zeros(100), envelope, np.ones_like(envelope), 16_000, seed)
    centre = np.average(np.arange(len(output)), weights=output**2) / 16_000
    assert centre == pytest.approx(0.6, abs=0.008)


def test_warping_moves_a_formant():
    centres_hz = world.band_hz(16_000)
    envelope = -np.abs(centres_hz - 1000).astype(np.float32)[None] / 100
    assert centres_hz[world.warp(envelope, 1.5).argmax()] == pytest.approx(1500, rel=0.04)


def test_transport_gives_the_targets_mean_and_covariance():
    random, weights = np.random.default_rng(0), np.ones(20_000, np.float32)
    frames = random.normal(size=(20_000, 2)) * [2, 3] + 5
    target = Gaussian(np.array([1.0, -1.0]), np.array([[9.0, 4.0], [4.0, 6.0]]), 20_000)
    moved = transport(frames, Gaussian.of(frames, weights), target)
    assert moved.mean(axis=0) == pytest.approx(target.mean, abs=0.01)
    assert np.cov(moved.T) == pytest.approx(target.covariance, abs=0.15)
