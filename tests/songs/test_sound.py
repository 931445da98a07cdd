"""Loudness, effects, clean-up and placement, on arrays."""

import numpy as np
import pytest
import soxr
from hypothesis import given, strategies as st
from scipy import signal

from rvc.core.audio import effects
from rvc.core.audio.loudness import at_loudness, loudness_lufs
from rvc.core.audio.mixing import spliced, with_gains
from rvc.core.audio.spool import Spool
from rvc.core.events import silent
from rvc.core.settings.effects import BUILT_IN, EffectSettings
from rvc.workflows.cover.mix import MixSettings, placed
from rvc.workflows.cover.placement import Placement
from rvc_infer.denoiser import Denoiser, denoised
from tests.support.reference import snr_db
from tests.support.signals import level_db, speech, tone

RATE = 32_000
SAID = speech(RATE, 4)
lengths = st.sampled_from([1, 127, 129, 262_143, 262_145]) | st.integers(1, 20_000)


def spool(samples, rate=RATE):
    return Spool.of([samples], rate)


def sine(hz, seconds=1, rate=RATE):
    return np.sin(2 * np.pi * hz * np.arange(seconds * rate) / rate).astype(np.float32)


def noise(length):
    return np.random.default_rng(0).standard_normal(length).astype(np.float32)


@pytest.mark.parametrize("rate", [16_000, 44_100, 48_000])
def test_the_meter_reads_the_standards_tone_and_leaves_out_pauses(rate):
    both = np.repeat(sine(1000, 10, rate)[:, None], 2, 1) * 10 ** (-23 / 20)
    assert loudness_lufs(spool(both, rate)) == pytest.approx(-23, abs=0.1)
    assert loudness_lufs(spool(np.vstack([both, both / 100]), rate)) == pytest.approx(-23, abs=0.15)


@pytest.mark.parametrize("lufs", [-30, -14, -12])
def test_a_loudness_is_reached_below_the_true_peak_limit(lufs):
    between_samples = np.sin(np.pi * np.arange(300) / 2 + np.pi / 4) * np.hanning(300)
    loud = at_loudness(spool(np.append(SAID, between_samples)), lufs, silent)
    assert loudness_lufs(loud) == pytest.approx(lufs, abs=0.1)
    assert np.abs(soxr.resample(loud.read(), 1, 8)).max() < 10 ** (-1 / 20)


def test_the_limiter_quickens_for_a_loudness_that_needs_it():
    drums = sine(220, 2) + 8 * (np.arange(2 * RATE) % 1600 == 0)
    loud = at_loudness(spool(drums), -11, silent)
    assert loudness_lufs(loud) == pytest.approx(-11, abs=0.2) and loud.peak < 10 ** (-1 / 20)


def test_silence_stays_and_a_loudness_out_of_reach_is_named():
    said = []
    assert not at_loudness(spool(np.zeros(RATE)), -14, said.append).read().any() and not said
    at_loudness(spool(np.arange(RATE) % 3000 == 0), -5, said.append)
    assert "would distort" in str(said[0])


@given(lengths, st.sampled_from([1, 2]), st.sampled_from(list(BUILT_IN.values())))
def test_every_step_keeps_any_length(length, channels, preset):
    audio = spool(noise((length, 2) if channels == 2 else length), 8000)
    wet = effects.with_space(effects.with_tone(audio, preset), preset)
    done = at_loudness(effects.with_limiter(wet, preset), -14, silent).read()
    assert len(done) == length and np.abs(done).max() < 1


@given(lengths, st.integers(1, 3000))
def test_gains_slide_from_point_to_point(length, hop):
    gains = np.abs(noise((length // hop + 1, 2)))
    wanted = [np.interp(np.arange(length) / hop, range(len(gains)), side) for side in gains.T]
    assert np.allclose(with_gains(spool(np.ones(length)), gains, hop).read().T, wanted, atol=1e-5)


@given(st.floats(0, 9), st.floats(0.1, 9))
def test_a_splice_changes_only_its_stretch(start, seconds):
    times, stop = np.arange(10 * RATE) / RATE, start + seconds
    at = max(int(start) - 1, 0)
    done = spliced(spool(0 * times), spool(1 + times[at * RATE :]), start, stop, at).read()
    inside = (times > start + 0.021) & (times < stop - 0.021)
    assert np.allclose(done[inside], 1 + times[inside]) and np.abs(np.diff(done)).max() < 0.01
    assert not done[(times < start - 0.021) | (times > stop + 0.021)].any()


@given(st.lists(st.integers(1, RATE - 1), max_size=4, unique=True))
def test_effects_sound_the_same_in_any_blocks(cuts):
    preset = BUILT_IN["echo"].changed(bass_db=3, limiter_db=-20)

    def played(blocks):
        shape = effects.Filters(effects.tone_filters(preset, RATE), RATE)
        space, limit = effects.Space(preset, RATE), effects.Limiter(preset, RATE)
        return np.concatenate([limit(space(shape(block))) for block in blocks])

    assert snr_db(played([SAID[:RATE]]), played(np.split(SAID[:RATE], sorted(cuts)))) > 60


@pytest.mark.parametrize(
    ("changes", "hz", "change_db"),
    [
        ({"high_pass_hz": 200}, 50, -24),
        ({"bass_db": 6}, 40, 6),
        ({"middle_db": -6}, 1500, -6),
        ({"treble_db": 6}, 12_000, 6),
    ],
)
def test_each_filter_changes_its_own_band(changes, hz, change_db):
    filters = effects.Filters(effects.tone_filters(EffectSettings(**changes), RATE), RATE)
    found = level_db(filters(sine(hz))[RATE // 2 :]) - level_db(sine(hz))
    assert found == pytest.approx(change_db, abs=0.5)


@pytest.mark.parametrize("gain", [1, 0.01])
def test_the_dynamics_work_at_any_level(gain):
    def contrast_db(first, second, **changes):
        given = spool(gain * np.append(first, second))
        done = effects.with_tone(given, EffectSettings(**changes)).read()
        return level_db(done[RATE + 8000 :]) - level_db(done[8000:RATE])

    vowel = tone(200, 1, RATE)
    hiss = signal.sosfilt(signal.butter(4, 6000, "high", fs=RATE, output="sos"), noise(RATE)) / 5
    assert contrast_db(vowel / 4, vowel, compressor=1) < contrast_db(vowel / 4, vowel) - 5
    assert contrast_db(vowel, hiss, de_esser=1) < contrast_db(vowel, hiss) - 3


def test_the_limiter_holds_its_peak_and_its_time():
    done = effects.with_limiter(spool(SAID / SAID.max()), EffectSettings(limiter_db=-6)).read()
    assert np.abs(done).max() < 0.502 and signal.correlate(done, SAID).argmax() == len(SAID) - 1


def test_reverb_rings_on_across_blocks_and_echoes_change_ears():
    click = np.arange(300_000) == 260_000
    wet = effects.with_space(spool(click), EffectSettings(reverb=1)).read()
    assert level_db(wet[:259_000]) < -150 and level_db(wet[265_000:270_000]) > -60
    assert abs(np.corrcoef(wet[261_000:].T)[0, 1]) < 0.2
    echoes = effects.with_space(spool(click), EffectSettings(delay=0.5)).read()[260_001:]
    assert list(echoes.argmax(axis=0) + 1) == [RATE // 4, RATE // 2]


def cleaned(samples, strength=1):
    return np.concatenate(list(denoised(spool(samples), strength)))


def test_clean_up_takes_noise_out_and_spares_speech_and_held_notes():
    hiss = noise(len(SAID)) * SAID.std() / 10**0.5
    gains = [snr_db(SAID, cleaned(SAID + hiss, strength)) - 10 for strength in (0.1, 1)]
    assert 0 < gains[0] < gains[1] > 3
    assert snr_db(SAID, cleaned(SAID)) > 20
    note = np.append(np.zeros(RATE // 2), tone(110, 3.5, RATE))
    assert snr_db(note, cleaned(note)) > 40
    assert level_db(cleaned(note + hiss)[-RATE:]) == pytest.approx(level_db(note[-RATE:]), abs=0.5)


def test_clean_up_sounds_the_same_in_any_blocks():
    given, live = SAID[:RATE] + noise(RATE) / 100, Denoiser(RATE)
    blocks = [live(block, 1) for block in np.split(given, [640, 1920, 12_800])]
    assert snr_db(Denoiser(RATE)(given, 1), np.concatenate(blocks)) > 40


def test_a_new_vocal_takes_the_old_ones_swell_place_and_room():
    swelling = SAID * np.geomspace(0.4, 1, len(SAID))
    old = with_gains(spool(swelling), np.sqrt([[1.6, 0.4]]), 100)
    old = effects.with_space(old, EffectSettings(reverb=0.3))
    found, flat = Placement.of(old, old), spool(SAID)
    assert found.reverb == pytest.approx(0.3, abs=0.08)

    def off_db(**mix):
        (new,) = placed(flat, None, found, EffectSettings(), MixSettings(**mix), 0)
        seconds = [np.square(each.read()).reshape(4, -1, 2).mean(axis=1) for each in (old, new)]
        return np.abs(10 * np.log10(seconds[0] / seconds[1])).max(), Placement.of(new, new).reverb

    (matched, room), (plain, no_room) = off_db(), off_db(match_vocal=False)
    assert matched < 1.5 < 4 < plain and room == pytest.approx(0.3, abs=0.1) and no_room == 0
