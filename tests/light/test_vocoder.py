import numpy as np
import pytest
import torch
from scipy import signal

from rvc_infer.kinds.light.post_filter import PostFilter
from rvc_infer.kinds.light.synthesis import Synthesis
from rvc_infer.kinds.light.vocoder import Vocoder
from rvc_infer.kinds.light.voice_file import SAMPLE_RATES
from rvc_infer.spectral import world
from rvc_infer.spectral.statistics import Gaussian
from tests.support.signals import level_db, median_pitch_hz


def steady(rate, hz, breath, frames=60):
    bands = np.zeros((frames, len(world.band_hz(rate))), np.float32)
    return np.full(frames + 1, float(hz)), bands, bands + breath


@pytest.mark.parametrize("rate", SAMPLE_RATES)
@pytest.mark.parametrize("hz", [70, 880])
def test_a_note_has_its_pitch_and_the_envelopes_power(rate, hz):
    f0_hz, envelope, breath = steady(rate, hz, -12)
    samples = Synthesis(rate, 0)(f0_hz, envelope - np.float32(np.log(100)), breath)
    assert len(samples) == 60 * rate // 100
    assert level_db(samples[rate // 20 :]) == pytest.approx(-20, abs=0.7)
    hz_of_bin, power = signal.periodogram(samples[-rate // 2 :], rate, "hann")
    off_harmonic = np.abs((hz_of_bin + hz / 2) % hz - hz / 2) > 5
    assert power[off_harmonic].sum() < 0.001 * power.sum()
    assert power[np.abs(hz_of_bin - hz) < 5].sum() > 0.5 * power.sum() * hz / (rate / 2)


def test_noise_takes_the_shape_of_the_envelope():
    f0_hz, envelope, breath = steady(48_000, 200, 12, frames=200)
    envelope[:, world.band_hz(48_000) > 10_000] = -np.log(1000)
    hz, power = signal.welch(Synthesis(48_000, 0)(f0_hz, envelope, breath), 48_000)
    high, low = power[(hz > 13_000) & (hz < 23_000)].mean(), power[(hz > 500) & (hz < 8000)].mean()
    assert 10 * np.log10(high / low) == pytest.approx(-30, abs=1)


def test_pieces_join_into_what_training_renders():
    random = np.random.default_rng(0)
    f0_hz = np.linspace(150, 300, 41)
    envelope = random.normal(0, 1, (40, 1)).astype(np.float32) - np.arange(80, dtype="f4") / 10
    breath = np.full_like(envelope, -30)
    synthesis = Synthesis(16_000, 0)
    cuts = [(0, 2), (2, 9), (9, 40)]
    joined = np.concatenate(
        [synthesis(f0_hz[a : b + 1], envelope[a:b], breath[a:b]) for a, b in cuts]
    )
    np.testing.assert_allclose(joined, Synthesis(16_000, 0)(f0_hz, envelope, breath), atol=1e-3)
    inputs = (torch.tensor(each[None, :40]) for each in (f0_hz, envelope, breath))
    trained = Vocoder(16_000)(*inputs, torch.zeros(1, 41 * 160))[0].numpy()
    assert level_db(trained[800:6000]) == pytest.approx(level_db(joined[960:6160]), abs=0.5)
    assert median_pitch_hz(trained, 16_000) == pytest.approx(225, rel=0.05)


def vowels(random, spread, frames=600):
    shapes = np.cos(np.outer(np.arange(1, 7), np.linspace(0, np.pi, 80)))
    return (random.normal(0, spread, (frames, 6)) @ shapes).astype(np.float32)


@pytest.mark.parametrize("block", [600, 6])
def test_post_filter_restores_the_voices_spread_whole_or_block_by_block(block):
    random = np.random.default_rng(0)
    finish = PostFilter(Gaussian.of(vowels(random, 1), np.ones(600, np.float32)), 16_000)
    blurred = vowels(random, 0.6) + np.linspace(1, -1, 80, dtype=np.float32)
    parts = [finish(part, np.ones(block, np.float32)) for part in np.split(blurred, 600 // block)]
    settled = np.concatenate(parts)[300:]
    assert settled.std(axis=0).mean() == pytest.approx(np.sqrt(3), rel=0.15)
    assert np.abs(settled.mean(axis=0)).mean() < 0.25


def test_post_filter_keeps_the_vowel_of_a_held_note():
    random = np.random.default_rng(0)
    finish = PostFilter(Gaussian.of(vowels(random, 1), np.ones(600, np.float32)), 16_000)
    held = vowels(random, 1, 1) + vowels(random, 0.03)
    assert np.abs(finish(held, np.ones(600, np.float32)) - held).max() < 0.1
