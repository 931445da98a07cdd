"""Tuning a real singer's notes, and finding a band's key: python -m benchmarks.songs.tuning"""

import numpy as np
import parselmouth
import pyworld

import rvc
from benchmarks.quality.corpus import LIBRISPEECH
from rvc.core.audio.decode import read_mono, read_recording
from rvc.core.audio.resample import resample
from rvc.core.audio.spool import Spool
from rvc_infer.pitch.key import band_profile, find_key
from rvc_infer.pitch.notes import midi
from rvc_infer.pitch.track import fill_unvoiced
from tests.support.signals import melody, tone

AUDIO = LIBRISPEECH.parents[1]
RATE_HZ = 16_000


def praat(samples: np.ndarray, rate: int) -> np.ndarray:
    pitch = parselmouth.Sound(samples.astype(np.float64), rate).to_pitch_ac(0.01)
    times = np.arange(len(samples) * 100 // rate) / 100
    return midi(np.nan_to_num([pitch.get_value_at_time(time) for time in times]))


def judge(given: np.ndarray, notes: list[slice], meant: np.ndarray) -> None:
    voice = rvc.load_voice("demo-male")
    for tune, key in ((0, "auto"), (1, "auto")):
        result = voice.convert((given, RATE_HZ), tune=tune, key=key, semitones=0, pitch_method="pm")
        pitch = praat(result.samples, result.sample_rate)
        errors = 100 * abs(np.array([np.nanmedian(pitch[note]) for note in notes]) - meant)
        spread = np.nanmedian([100 * np.nanstd(pitch[note]) for note in notes])
        print(
            f"{len(notes)} notes, tune {tune}, {key}: {np.mean(errors <= 10):.0%} within 10 cents, "
            f"median {np.nanmedian(errors):.1f}; they move by {spread:.0f} cents within a note"
        )


def made_melody() -> None:
    f0_hz, notes, meant = melody(np.random.default_rng(100), 60, vibrato=0.5)
    pitch = np.interp(np.arange(160 * len(f0_hz)) / 160, range(len(f0_hz)), fill_unvoiced(f0_hz))
    judge(tone(pitch, len(f0_hz) / 100) * np.repeat(f0_hz > 0, 160), notes, meant)


def singer() -> None:
    """Each labelled note is put a random amount off its semitone, and sung again by WORLD."""
    song = read_mono(AUDIO / "singing/vocadito_1.flac", RATE_HZ).astype(np.float64)
    labels = np.loadtxt(AUDIO / "singing/vocadito_1_notesA1.csv", delimiter=",")
    notes = [slice(round(100 * at), round(100 * (at + length))) for at, _, length in labels]
    f0_hz, times = pyworld.harvest(song, RATE_HZ, frame_period=10)
    envelope, noise = (f(song, f0_hz, times, RATE_HZ) for f in (pyworld.cheaptrick, pyworld.d4c))
    sung = np.array([np.nanmedian(midi(f0_hz[note])) for note in notes])
    off = np.random.default_rng(0).uniform(-0.4, 0.4, len(notes))
    edges = np.ravel([(note.start + 1, note.stop - 2) for note in notes])
    shift = np.interp(range(len(f0_hz)), edges, np.repeat(sung.round() + off - sung, 2))
    given = pyworld.synthesize(f0_hz * 2 ** (shift / 12), envelope, noise, RATE_HZ, 10)
    judge(given, notes, sung.round())


def bands() -> None:
    """Each is also played faster or slower, by which its key and tuning must move."""
    for path in (*sorted(AUDIO.glob("songs/*/accompaniment.flac")), *AUDIO.glob("songs/*.ogg")):
        band, found = read_recording(path, RATE_HZ).audio.read(), []
        for semitones in (0, 0.3, -2.2, 5):
            moved = Spool.of([resample(band, 2 ** (semitones / 12), 1)], RATE_HZ)
            key = find_key("auto", np.zeros(0), band_profile(moved)).moved(-semitones)
            found.append(f"{key.name} {100 * key.tuning:+.0f}")
        print(path.relative_to(AUDIO), found)


if __name__ == "__main__":
    bands()
    made_melody()
    singer()
