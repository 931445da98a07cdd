from dataclasses import replace

import numpy as np
import pytest

from rvc_infer.pitch.signal_methods import praat
from rvc_infer.spectral import world
from rvc_infer.spectral.normaliser import Normaliser
from rvc_infer.spectral.post_filter import PostFilter
from rvc_infer.spectral.source import Source
from rvc_infer.spectral.statistics import Gaussian, RunningMean, transport
from tests.support.signals import speech

ONES = np.ones(600, np.float32)


def vowels(random, spread, frames=600):
    shapes = np.cos(np.outer(np.arange(1, 7), np.linspace(0, np.pi, 80)))
    return (random.normal(0, spread, (frames, 6)) @ shapes).astype(np.float32)


def voiced(envelope, played=slice(0, 600)):
    """A syllable begins every ten frames."""
    level, weights = world.level(envelope, 16_000), ONES * (np.arange(600) % 10 > 0)
    return Source(None, 1, envelope, level, 200 * ONES, 200 * ONES, ONES, weights, played)


def shapes(envelope):
    return envelope - envelope.mean(axis=1, keepdims=True)


def test_warping_moves_a_formant():
    centres_hz = world.band_hz(16_000)
    envelope = -np.abs(centres_hz - 1000).astype(np.float32)[None] / 100
    assert centres_hz[world.warp(envelope, 1.5).argmax()] == pytest.approx(1500, rel=0.04)


def test_transport_gives_the_targets_covariance():
    frames = np.random.default_rng(0).normal(size=(500, 2)) * [2, 3] + 5
    wanted = np.array([[9.0, 4.0], [4.0, 6.0]])
    moved = frames @ transport(np.cov(frames.T), wanted)
    assert np.cov(moved.T) == pytest.approx(wanted, abs=0.05)


def test_the_room_is_forgotten_when_the_speech_begins():
    running = RunningMean()
    running.add(np.array(500 * 9.0), 500, gain=0.001)
    assert running.add(np.array(100 * 1.0), 100, gain=0.3) == pytest.approx(1, abs=0.2)


def test_another_vocal_tract_and_microphone_are_undone():
    audio = speech()
    f0_hz = praat(audio)[: len(audio) // 160]
    own = Source.analyse(audio, f0_hz, f0_hz, slice(0, len(f0_hz)))
    colour = np.cos(np.linspace(0, 9, 80), dtype=np.float32)
    other = replace(own, envelope=world.warp(own.envelope, 0.85) + colour)
    normalise = Normaliser(Gaussian.of(own.envelope, own.vowel_weights))
    before, after = (
        np.abs(each - own.envelope)[own.weights == 1, :70].mean()
        for each in (other.envelope, normalise(other, own.envelope))
    )
    assert after < before / 5


@pytest.mark.parametrize("block", [600, 6])
def test_post_filter_restores_the_voices_spread_whole_or_block_by_block(block):
    random = np.random.default_rng(0)
    finish = PostFilter(Gaussian.of(vowels(random, 1), ONES))
    blurred = vowels(random, 0.6) + np.linspace(1, -1, 80, dtype=np.float32)
    blocks = [slice(start, start + block) for start in range(0, 600, block)]
    parts = [finish(voiced(blurred, played), blurred)[played] for played in blocks]
    settled = shapes(np.concatenate(parts)[300:])
    assert settled.std(axis=0).mean() == pytest.approx(np.sqrt(3), rel=0.15)
    assert np.abs(settled.mean(axis=0)).mean() < 0.25


def test_post_filter_keeps_the_vowel_of_a_held_note():
    random = np.random.default_rng(0)
    finish = PostFilter(Gaussian.of(vowels(random, 1), ONES))
    held = vowels(random, 1, 1) + vowels(random, 0.03)
    assert np.abs(finish(voiced(held), held) - held).max() < 0.1
