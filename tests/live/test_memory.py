import numpy as np
import pytest
import torch
from hypothesis import given, strategies as st

from rvc_infer.encoders.history import History
from rvc_infer.engine.listener import Listener
from rvc_infer.engine.rendering import Window
from rvc_infer.pitch.signal_methods import praat
from rvc_infer.runtime import Runtime
from tests.support.signals import level_db, speech, tone
from tests.support.unvoiced import whispered

BLOCK_FRAMES = 40
counts = st.integers(0, 12)


@given(st.integers(1, 20), st.lists(st.tuples(counts, counts, counts, counts), max_size=25))
def test_a_history_is_a_list_cut_to_its_length(length, steps):
    history, kept, rows = History(length), [], iter(range(10_000))
    for settled, provisional, cut, spared in steps:
        fresh = [next(rows) for _ in range(1 + settled + provisional)]
        known = history.add(torch.tensor(fresh)[None, :, None].expand(2, -1, 3), provisional)
        assert known[1, :, 2].tolist() == kept + fresh
        kept = (kept + fresh[: 1 + settled])[-length:]
        history.forget(cut, spared)
        if cut + spared <= len(kept):
            del kept[len(kept) - spared - cut : len(kept) - spared]


def heard_after(pause, home, gain=1):
    """Give the vectors of a phrase that follows some speech and this pause, and its level."""
    listener = Listener(Runtime.of(home).encoder("wav2vec2", 2), [2], 2, "auto")
    said = gain * speech()
    audio = np.concatenate([said[:64_000], pause, said[64_000:76_800]], dtype=np.float32)
    vectors = []
    for block in audio.reshape(-1, 160 * BLOCK_FRAMES):
        f0_hz = praat(block)
        vectors.append(listener.hear(Window(block, f0_hz, f0_hz, BLOCK_FRAMES)))
    return torch.cat(vectors[-2:]), listener.speech_power


@pytest.mark.parametrize(
    "room",
    [np.random.default_rng(0).normal(0, 1e-3, 6400), tone(100, 0.4) / 300],
    ids=["hiss", "hum"],
)
def test_the_first_words_after_a_long_pause_are_heard_as_after_a_short_one(tiny_home, room):
    (short, power), (long, later) = (heard_after(np.tile(room, n), tiny_home) for n in (5, 30))
    assert torch.cosine_similarity(short, long).min() > 0.99
    assert later == pytest.approx(power, rel=0.01)


def test_a_long_whisper_is_speech_and_no_pause(tiny_home):
    whisper = whispered(speech()[8000:40_000])
    (_, usual), (_, later) = (
        heard_after(np.tile(whisper, n) * speech().std() / whisper.std() / 4, tiny_home)
        for n in (1, 6)
    )
    assert later < usual / 4


def test_a_quiet_speaker_outlasts_a_bump_of_the_microphone(tiny_home):
    quiet = np.tile(speech()[:64_000], 4)
    quiet *= 10 ** ((-45 - level_db(quiet)) / 20)
    (_, usual), (_, bumped) = (
        heard_after(np.append(first, quiet), tiny_home, gain=0.01)
        for first in (np.zeros(6400), np.sin(2 * np.pi * 120 * np.arange(6400) / 16_000))
    )
    assert bumped == pytest.approx(usual, rel=0.2)
