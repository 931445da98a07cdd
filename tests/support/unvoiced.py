"""Sounds without a pitch, and the check that a voice keeps them as such."""

import numpy as np
from scipy import signal

from rvc_infer.pitch.signal_methods import praat
from rvc_infer.spectral import world
from rvc_infer.spectral.filters import Filters
from tests.support.signals import level_db, speech


def whispered(audio):
    f0_hz, filters = praat(audio)[: len(audio) // 160], Filters(16_000)
    envelope = world.analyse_envelope(audio, 16_000, f0_hz)
    envelope += np.interp(world.band_hz(16_000), [200, 1000], [-6, 0]).astype(np.float32)
    noise = np.random.default_rng(0).standard_normal(160 * (len(f0_hz) + 1), dtype=np.float32)
    return filters.join(filters.split(noise) * filters.response(envelope))[160:][: len(audio)]


def noise_between(low_hz, high_hz, level):
    band = signal.butter(4, [low_hz, high_hz], "band", fs=16_000, output="sos")
    noise = signal.sosfilt(band, np.random.default_rng(0).standard_normal(6400))
    return (noise * signal.windows.tukey(6400) * level / noise.std()).astype(np.float32)


def check_unvoiced_sounds_are_kept(voice):
    phrase = speech()[8000:40_000]
    sounds = {
        "speech": phrase,
        "breath": noise_between(500, 3000, phrase.std() / 15),
        "s": noise_between(4500, 7500, phrase.std() / 2),
        "whisper": whispered(phrase[:16_000]),
    }
    joined = np.concatenate(list(sounds.values()))
    result = voice.convert((joined, 16_000), pitch_method="pm", output_rate=16_000, semitones=5)
    ends = np.cumsum([len(each) for each in sounds.values()])
    found = dict(zip(sounds, np.split(result.samples, ends), strict=False))
    for name in ("breath", "s", "whisper"):
        assert abs(level_db(found[name]) - level_db(sounds[name])) < 9, name
        assert np.mean(praat(found[name]) > 0) < 0.1, name
    hz, power = signal.welch(found["s"], 16_000)
    assert power[hz > 3000].sum() > 0.7 * power.sum()
