import numpy as np
import pytest
from scipy import signal

from rvc.core.audio.decode import Recording, read_mono
from rvc.core.audio.resample import resample
from rvc.core.audio.spool import Spool
from rvc.core.events import silent
from rvc.core.settings.conversion import ConversionSettings
from rvc_infer.engine.chunking import Chunking, find_cuts
from rvc_infer.pitch.signal_methods import praat
from rvc_infer.spectral import world
from rvc_infer.spectral.statistics import mean, speech_weights
from tests.support.reference import shared
from tests.support.signals import level_db, median_pitch_hz, speech, tone
from tests.support.unvoiced import check_unvoiced_sounds_are_kept

RATE = 16_000


def convert(voice, samples, **settings):
    settings = {"pitch_method": "pm", "output_rate": RATE, **settings}
    return voice.convert((samples, RATE), **settings).samples


def envelope_of(samples):
    return world.analyse_envelope(samples, RATE, np.zeros(len(samples) // 160))[:, 8:76]


def average_spectrum(samples):
    envelope = envelope_of(samples)
    spectrum = mean(envelope, speech_weights(envelope))
    return spectrum - spectrum.mean()


def difference_db(one, other):
    return 4.34 * np.abs(envelope_of(one) - envelope_of(other)).mean()


@pytest.fixture(scope="module")
def phrase():
    return speech(seconds=2.5)


@pytest.fixture(scope="module")
def usual(man, phrase):
    return convert(man, phrase)


def test_output_has_the_voices_pitch_and_spectrum_and_the_inputs_words(man, man_speech):
    source = speech(seconds=5)
    target = resample(man_speech.samples, man_speech.rate, RATE)
    output = convert(man, source, auto_pitch="speech")
    assert len(output) == len(source)
    assert median_pitch_hz(output, RATE) == pytest.approx(median_pitch_hz(target, RATE), rel=0.1)

    def distance(samples):
        return np.abs(average_spectrum(samples) - average_spectrum(target)).mean()

    assert distance(output) < 0.5 * distance(source)
    # With each frame's level and the average spectrum removed, what is left is articulation.
    said, heard = (
        each - each.mean(axis=0) - each.mean(axis=1, keepdims=True) + each.mean()
        for each in (envelope_of(source), envelope_of(output))
    )
    assert np.corrcoef(said.ravel(), heard.ravel())[0, 1] > 0.5


def test_a_seed_repeats_exactly_and_another_gives_another_take(man, phrase, usual):
    assert np.array_equal(convert(man, phrase), usual)
    assert not np.allclose(convert(man, phrase, seed=1), usual, atol=1e-3)


@pytest.mark.parametrize(
    ("name", "one", "other", "least_db"),
    [("index_rate", 0, 1, 3), ("neighbours", 1, 8, 0.5), ("protect", 0, 0.5, 0.5)],
)
def test_a_control_changes_the_sound(man, phrase, name, one, other, least_db):
    outputs = (convert(man, phrase, **{name: value}) for value in (one, other))
    assert difference_db(*outputs) > least_db


def test_formant_shift_moves_the_spectrum_and_not_the_pitch(man, phrase, usual):
    shifted = convert(man, phrase, formant_shift=4)
    f0_hz = praat(usual)
    before, after = (world.analyse_envelope(each, RATE, f0_hz) for each in (usual, shifted))
    best = min(range(-6, 7), key=lambda n: np.std(world.warp(before, 2 ** (n / 12)) - after))
    assert best == 4
    assert median_pitch_hz(shifted, RATE) == pytest.approx(median_pitch_hz(usual, RATE), rel=0.03)


@pytest.mark.parametrize("mix", [0, 1])
def test_a_gap_stays_silent_and_a_quiet_phrase_stays_quiet(man, phrase, mix):
    source = np.concatenate([phrase, np.zeros(RATE, np.float32), phrase / 10])
    loud, gap, quiet = np.split(convert(man, source, envelope_mix=mix), [40_000, 56_000])
    assert level_db(gap[1600:-1600]) < -60
    assert level_db(loud) == pytest.approx(level_db(phrase), abs=3)
    assert level_db(loud) - level_db(quiet) == pytest.approx(20, abs=3 if mix == 0 else 8)


@pytest.mark.parametrize(
    "samples",
    [tone(200, 0.01), tone(200, 1 / RATE), np.zeros(8000), np.full(8000, 0.5), np.eye(1, 8000)[0]],
    ids=["10 ms", "one sample", "silence", "constant", "click"],
)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_input_that_is_hardly_a_sound_comes_back_at_its_length(man, samples):
    output = convert(man, samples)
    assert len(output) == len(samples)
    assert np.abs(output).max() <= 4 * np.abs(samples).max()


def test_breaths_whispers_and_s_sounds_are_kept_without_a_pitch(man):
    check_unvoiced_sounds_are_kept(man)


def test_room_noise_is_not_raised_to_speech(man):
    noise = np.random.default_rng(0).normal(0, 1e-3, RATE)
    assert level_db(convert(man, noise, envelope_mix=1)) == pytest.approx(level_db(noise), abs=5)


def test_telephone_input_gets_the_voices_bandwidth(man, phrase, usual):
    narrow = resample(resample(phrase, RATE, 8000), 8000, RATE)
    high_pass = signal.butter(8, 4500, "high", fs=RATE, output="sos")
    found, wanted = (level_db(signal.sosfilt(high_pass, x)) for x in (convert(man, narrow), usual))
    assert found == pytest.approx(wanted, abs=10)


@pytest.mark.parametrize("hz", [110, 880])
def test_a_held_note_stays_in_tune(man, hz):
    output = convert(man, note := tone(hz, 1) / 10, semitones=2)
    assert median_pitch_hz(output, RATE) == pytest.approx(hz * 2 ** (2 / 12), rel=0.01)
    assert level_db(output[4000:-4000]) == pytest.approx(level_db(note), abs=4)


def test_a_cut_in_a_held_note_cannot_be_heard(man):
    settings = ConversionSettings(pitch_method="pm", semitones=-3, output_rate=RATE)
    converter = man.converter(settings, chunking=(chunking := Chunking(1, 1, 2, 2)))
    dip = 1 - 0.5 * signal.windows.gaussian(56_000, 9000)
    note = Spool.of([tone(200, 3.5) * np.float32(dip)], RATE)
    (cut,) = find_cuts(note, chunking)
    output = converter.convert(Recording(note, note.seconds, RATE), silent).audio
    low_pass = signal.butter(6, 1200, fs=RATE, output="sos")
    steps = np.abs(np.diff(signal.sosfilt(low_pass, output.read(cut - 4200, cut + 4202)), 2))
    largest = steps.reshape(21, 400).max(axis=1)
    assert largest[2:].max() < 1.3 * np.median(largest)


def test_real_singing_keeps_its_melody(man):
    song = read_mono(shared("audio/singing/vocadito_10.flac"), RATE)[: 5 * RATE]
    sung, heard = praat(song), praat(convert(man, song))
    cents = 1200 * np.log2(np.maximum(heard, 1)[sung > 0] / sung[sung > 0])
    assert np.mean(np.abs(cents) < 50) > 0.85


def test_an_index_file_is_reported_as_unused(man, tmp_path):
    result = man.convert((tone(200, 0.1), RATE), index_file=tmp_path / "a.index", pitch_method="pm")
    assert any("no index file" in each for each in result.notices)
