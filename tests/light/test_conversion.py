import json

import numpy as np
import pytest
import safetensors.torch
import torch

from rvc.core.errors import VoiceError
from rvc.models.checkpoints import safetensors_metadata
from rvc_infer.kinds.light.network import Network, Past, Shape
from rvc_infer.pitch.signal_methods import praat
from rvc_infer.voice import load_voice
from tests.support.signals import level_db, speech
from tests.support.unvoiced import check_unvoiced_sounds_are_kept

CLIP = speech()[8000:32_000]


def convert(voice, samples=CLIP, **settings):
    return voice.convert((samples, 16_000), pitch_method="pm", envelope_mix=1, **settings).samples


def loudness(samples):
    return np.log(samples.reshape(-1, 160).std(axis=1) + 0.02 * samples.std())


def best_lag(found, wanted):
    """In frames, and the correlation there."""
    found, wanted = loudness(found), loudness(wanted)
    fits = {lag: np.corrcoef(np.roll(found, -lag), wanted)[0, 1] for lag in range(-12, 13)}
    return max(fits.items(), key=lambda each: each[1])


def pitch_ratio(found, wanted):
    """Frame by frame, since so young a voice leaves out frames, and that would move a median."""
    found, wanted = praat(found), praat(wanted)
    both = (found > 0) & (wanted > 0)
    assert both.sum() > 20
    return np.median(found[both] / wanted[both])


@pytest.fixture(scope="module")
def plain(voice):
    return convert(voice)


def test_it_follows_the_timing_level_and_pitch_of_the_input(voice, plain):
    lag, fit = best_lag(plain, CLIP)
    assert (len(plain), lag) == (len(CLIP), 0)
    assert fit > 0.6
    quiet_and_low = convert(voice, CLIP / 30, semitones=-7)
    assert level_db(quiet_and_low) == pytest.approx(level_db(CLIP / 30), abs=6)
    assert 12 * np.log2(pitch_ratio(quiet_and_low, CLIP)) == pytest.approx(-7, abs=0.3)


def test_each_control_is_heard_and_nothing_else_varies(voice, plain):
    np.testing.assert_array_equal(convert(voice), plain)
    for change in ({"seed": 1}, {"index_rate": 0}, {"protect": 0}, {"formant_shift": 3}):
        assert np.abs(convert(voice, **change) - plain).max() > 1e-4, change


def test_breaths_whispers_and_s_sounds_are_kept_without_a_pitch(voice):
    check_unvoiced_sounds_are_kept(voice)


def test_a_pitch_file_keeps_its_gaps(voice, tmp_path):
    def sung(gap):
        rows = (f"{frame / 100},{0 if frame in gap else 600}" for frame in range(151))
        (path := tmp_path / "pitch.csv").write_text("\n".join(rows))
        return praat(convert(voice, pitch_file=path))

    whole = sung(())
    start = int(np.convolve(whole > 0, np.ones(12), "valid").argmax()) + 3
    assert whole[start : start + 6].all()
    assert not sung(range(start, start + 6))[start + 2 : start + 4].any()


def test_a_speaker_that_it_lacks_is_forgiven_live_too(voice):
    assert voice.stream(16_000, speaker=2).settings.speaker == 0


@pytest.mark.parametrize(
    "samples", [CLIP[4000:4100], np.random.default_rng(0).normal(0, 0.1, 5000)]
)
def test_a_click_or_a_hiss_converts(voice, samples):
    result = convert(voice, samples.astype(np.float32))
    assert len(result) == len(samples)
    assert np.isfinite(result).all()


def test_a_stream_is_as_late_as_it_says_and_keeps_the_pitch(voice, plain):
    stream = voice.stream(16_000, semitones=7, envelope_mix=1, auto_pitch="off")
    blocks = np.split(CLIP, 160 * np.cumsum([6, 10, 4, 30] * 3)[:-1])
    outputs = [stream.push(block) for block in blocks]
    assert list(map(len, outputs)) == list(map(len, blocks))
    played, delay_frames = np.concatenate(outputs), round(100 * stream.delay_seconds)
    assert best_lag(played, plain)[0] == delay_frames <= 8
    assert best_lag(played, CLIP)[1] > 0.5
    in_time = np.roll(played, -160 * delay_frames)
    assert pitch_ratio(in_time, CLIP) == pytest.approx(1.5, rel=0.02)
    # The voice and its encoder are shared, so a stream must leave both as they were.
    np.testing.assert_array_equal(convert(voice), plain)


def test_the_network_gives_the_same_block_by_block():
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.manual_seed(0)
        network, past = Network(Shape(16_000, 8, 16, 4)), Past()
        units, f0_hz = torch.randn(1, 20, 4), 100 + 100 * torch.rand(1, 40)
        prosody = f0_hz, f0_hz > 130, torch.randn(1, 40)
        blocks, past.advance = [], 4
        for start in range(0, 36, 4):
            given = units[:, start // 2 :][:, :3], *(each[:, start:][:, :6] for each in prosody)
            blocks.append(network.decode(*given, past)[0][:, :4])
        torch.testing.assert_close(torch.cat(blocks, 1), network.decode(units, *prosody)[0][:, :36])


def without(name):
    return lambda tensors, _: tensors.pop(name)


def with_shape(**changes):
    return lambda _, facts: facts.update(shape=json.dumps(json.loads(facts["shape"]) | changes))


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        (lambda _, facts: facts.update(format_version="3"), "newer RVC Studio"),
        (lambda _, facts: facts.pop("encoder"), "damaged"),
        (with_shape(width=10**9), "damaged"),
        (with_shape(sample_rate=48_000), "does not fit"),
        (without("unit_in.weight"), "incomplete"),
        (without("units"), "incomplete"),
        (lambda tensors, _: tensors["mel_in.bias"].fill_(np.nan), "not numbers"),
        (lambda tensors, _: tensors["vowel_mean"].fill_(np.nan), "damaged"),
    ],
)
def test_a_harmed_file_is_refused_by_name(home, voice, tmp_path, harm, cause):
    tensors = safetensors.torch.load(voice.info.path.read_bytes())
    facts = safetensors_metadata(voice.info.path)
    assert (facts["format_version"], facts["encoder"]) == ("2", "wav2vec2")
    harm(tensors, facts)
    safetensors.torch.save_file(tensors, tmp_path / "harmed.safetensors", facts)
    with pytest.raises(VoiceError, match=f"harmed.safetensors.*{cause}"):
        load_voice(tmp_path / "harmed.safetensors", workspace=home)
