"""Keys, tuning and intervals on pitch tracks, and the texts that name keys and stretches."""

import numpy as np
import pytest
from hypothesis import given, strategies as st

from rvc.core.audio.spool import Spool
from rvc.core.errors import SettingsError
from rvc.core.events import clock, silent
from rvc.core.settings.conversion import ConversionSettings
from rvc.core.settings.song_texts import Stretch
from rvc.voices.info import PitchRange
from rvc_infer.engine.arrangement import arrange
from rvc_infer.engine.parts import Conversion
from rvc_infer.pitch.automatic import Register
from rvc_infer.pitch.key import Key, band_profile, find_key
from rvc_infer.pitch.notes import midi, note_shifts
from tests.support.signals import melody, tone


def hz(pitch):
    return 440 * 2 ** ((np.asarray(pitch) - 69) / 12)


@pytest.mark.parametrize("key", ["auto", "A minor", "chromatic"])
def test_notes_land_in_tune_and_keep_their_vibrato(key):
    f0_hz, notes, meant = melody(np.random.default_rng(0), 100, vibrato=0.4)
    plain_hz = melody(np.random.default_rng(0), 100, vibrato=0)[0]
    shifts = note_shifts(f0_hz, find_key(key, f0_hz).correction)
    errors = [np.median((midi(plain_hz) + shifts)[note]) for note in notes] - meant
    assert np.mean(np.abs(errors) <= 0.1) >= 0.95
    assert np.median([np.ptp(shifts[note]) for note in notes]) < 0.02


def test_a_slide_stays_a_slide():
    pitch = np.concatenate([np.full(50, 57.3), np.linspace(57.3, 63.8, 80), np.full(50, 63.8)])
    tuned = pitch + note_shifts(hz(pitch), Key(9, "minor").correction)
    assert tuned[[20, -20]] == pytest.approx([57, 64], abs=0.03)
    assert np.diff(tuned[55:125]) == pytest.approx(7 / 80, abs=0.02)


@pytest.mark.parametrize(("moved", "name"), [(0, "A minor"), (3.3, "C minor"), (-1.2, "Ab minor")])
def test_the_band_gives_the_key_and_the_tuning(moved, name):
    chords = [(57, 60, 64), (50, 53, 57), (52, 55, 59), (45, 60, 64)]
    band = np.concatenate([sum(tone(hz(note + moved), 1) for note in each) for each in chords])
    key = find_key("auto", np.zeros(100), band_profile(Spool.of([band], 16_000)))
    assert str(key.name) == name and key.tuning == pytest.approx(moved - round(moved), abs=0.03)
    assert key.correction(57 + moved + 0.3) == pytest.approx(-0.3, abs=0.03)


def test_only_a_named_key_moves_an_accidental():
    f0_hz = melody(np.random.default_rng(0), 30, vibrato=0)[0]
    found = [find_key(key, f0_hz).correction(56.1) for key in ("auto", "chromatic", "A minor")]
    assert found == pytest.approx([-0.1, -0.1, 0.9])


def test_a_harmony_stays_in_the_scale():
    major, scale = Key(0, "major"), (60, 62, 64, 65, 67, 69, 71)
    assert [major.interval(note + 0.2, 3) for note in scale] == [4, 3, 3, 4, 4, 3, 3]
    assert [major.interval(note, -4) for note in scale] == [-5, -5, -5, -5, -5, -5, -6]
    assert [major.interval(61, step) for step in (1, 0, 8, -8)] == [0, 0, 12, -12]


def test_a_duet_stays_in_key_where_the_song_sounds_like_speech():
    f0_hz = hz(np.append(np.full(600, 57), 57 + 4 * np.sin(np.arange(600) / 10)))
    sung, parts = Conversion(Spool.of([tone(220, 12)], 16_000), 0, f0_hz, f0_hz), []
    settings = ConversionSettings.of(stretches="9-10 bob")
    arrange(settings, 12, lambda part: parts.append(part) or sung, silent)
    register, bob = Register.of(parts[1].melody()[1]), PitchRange.of(hz(np.full(100, 48)))
    assert not register.is_sung
    assert register.semitones_into(bob, parts[1].settings.pitch_mode) == -12


@given(st.lists(st.sampled_from([0, 0, 50, 220, 221.5, 2000]), max_size=60))
def test_any_track_can_be_tuned(values):
    f0_hz = np.array(values, float)
    shifts = note_shifts(f0_hz, find_key("auto", f0_hz).correction)
    assert len(shifts) == len(f0_hz) and np.all(np.abs(shifts) <= 1.5)


@pytest.mark.parametrize(
    ("typed", "name"),
    [("Am", "A minor"), (" bb ", "Bb major"), ("G♭ Minor", "F# minor"), ("bm", "B minor"),
     ("C sharp maj", "C# major"), ("AM", "A major"), ("Auto", "auto")],
)  # fmt: skip
def test_a_key_is_read_as_people_write_it(typed, name):
    assert ConversionSettings.of(key=typed).key == name


@given(
    st.integers(0, 9000), st.integers(1, 900), st.integers(-36, 36), st.sampled_from(["", "a 1"])
)
def test_a_stretch_is_read(start, seconds, semitones, voice):
    text = f"{clock(start)} - {start + seconds},5 {semitones:+} {voice}"
    assert Stretch.of(text) == Stretch(start, start + seconds + 0.5, semitones, voice)


@given(
    st.text("0123456789:.,-+ abm#original\n", max_size=20), st.sampled_from(["key", "stretches"])
)
def test_any_text_is_taken_or_refused_with_a_sentence(text, name):
    try:
        assert all(
            each.start < each.stop for each in ConversionSettings.of(**{name: text}).each_stretch
        )
    except SettingsError as error:
        assert f"{name} cannot be" in str(error)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"key": "H dorian"}, "such as A minor"),
        ({"tune": 2}, "at most 1"),
        ({"loudness": 14}, "at most -5"),
        ({"harmony": [3, 40]}, "harmony cannot be 40"),
        ({"harmony": [3] * 5}, "at most 4"),
        ({"stretches": "5-3 original"}, "end after it starts"),
        ({"stretches": ["0:30-0:45"]}, "write a stretch as"),
    ],
)
def test_a_wrong_setting_is_named(values, cause):
    with pytest.raises(SettingsError, match=cause):
        ConversionSettings.of(**values)
