"""Making a clip sound like another person in another room, with its timing unchanged."""

import warnings

import numpy as np
import parselmouth
from scipy import signal

from rvc.core.audio.resample import fit_length
from rvc.core.audio.spool import Samples
from rvc_infer.frames import CONTENT_RATE_HZ
from rvc_infer.pitch.signal_methods import PRAAT_LOCK

_PITCH_HZ = (80, 270)
_TRACKED_HZ = (60, 900)
_TRACT_PER_PITCH = 0.25  # formants move by about the fourth root of the pitch ratio
_TRACT_SCATTER = 0.06
_COLOUR_DB = 5
_ROOM_SECONDS = (0.1, 0.5)
_ECHO_DB = (-28, -6)
_NOISE_DB = (-50, -18)


def augment(audio: Samples, random: np.random.Generator) -> Samples:
    """Change the pitch, formants, colour, room and noise of 16 kHz audio."""
    sound = _in_room(_coloured(_as_another_speaker(audio, random), random), random)
    noise = _coloured(random.standard_normal(len(sound)), random, tilt=random.uniform(0, 1))
    level = sound.std() / noise.std() * 10 ** (random.uniform(*_NOISE_DB) / 20)
    return np.asarray(sound + level * noise, dtype=np.float32)


def _as_another_speaker(audio: Samples, random: np.random.Generator) -> np.ndarray:
    wanted_hz = np.exp(random.uniform(*np.log(_PITCH_HZ)))
    scatter, liveliness = np.exp(random.normal(0, _TRACT_SCATTER)), random.uniform(0.5, 1.1)
    with PRAAT_LOCK, warnings.catch_warnings(action="ignore"):
        sound = parselmouth.Sound(audio.astype(np.float64), CONTENT_RATE_HZ)
        pitch = sound.to_pitch_ac(0.01, _TRACKED_HZ[0], pitch_ceiling=_TRACKED_HZ[1])
        found_hz = pitch.selected_array["frequency"]
        if not found_hz.any():
            return audio
        tract = (wanted_hz / np.median(found_hz[found_hz > 0])) ** _TRACT_PER_PITCH * scatter
        seed = random.integers(2**31)
        parselmouth.praat.run(f"random_initializeWithSeedUnsafelyButPredictably ({seed})")
        try:
            changed = parselmouth.praat.call(
                [sound, pitch], "Change gender", tract, wanted_hz, liveliness, 1.0
            )
        except parselmouth.PraatError:  # a wide melody, moved down, can reach 0 Hz
            return audio
    return fit_length(changed.values[0], len(audio))


def _coloured(sound: np.ndarray, random: np.random.Generator, tilt: float = 0) -> np.ndarray:
    octaves = np.log2(1 + np.fft.rfftfreq(2 * len(sound), 1 / CONTENT_RATE_HZ) / 200)
    knots = np.linspace(0, octaves[-1], 9)
    gain_db = np.interp(octaves, knots, random.normal(0, _COLOUR_DB, len(knots)) - 6 * tilt * knots)
    return np.fft.irfft(np.fft.rfft(sound, 2 * len(sound)) * 10 ** (gain_db / 20))[: len(sound)]


def _in_room(sound: np.ndarray, random: np.random.Generator) -> np.ndarray:
    length = int(random.uniform(*_ROOM_SECONDS) * CONTENT_RATE_HZ)
    response = random.standard_normal(length) * np.logspace(0, -3, length)
    response *= 10 ** (random.uniform(*_ECHO_DB) / 20) / np.linalg.norm(response)
    response[0] = 1
    return np.asarray(signal.fftconvolve(sound, response)[: len(sound)])
