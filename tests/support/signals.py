"""Making test sounds, and measuring what comes back."""

import numpy as np
import parselmouth
import soundfile
from scipy import ndimage

from rvc.core.audio.decode import read_mono
from rvc.voices.library import EXAMPLE_CLIP


def speech(rate=16_000, seconds=None):
    """The bundled example clip."""
    samples = read_mono(EXAMPLE_CLIP, rate)
    return samples if seconds is None else np.resize(samples, round(seconds * rate))


def tone(hz, seconds, rate=16_000):
    """A buzz with falling harmonics. `hz` is a number, or one value per sample."""
    phase = 2 * np.pi * np.cumsum(np.broadcast_to(hz, round(seconds * rate))) / rate
    return (0.2 * sum(np.sin(k * phase) / k for k in range(1, 6))).astype(np.float32)


def melody(random, count, vibrato):
    """In A minor, up to 40 cents off. Return its pitch, its notes and their MIDI numbers."""
    scale, at, pieces, notes, meant = [45, 47, 48, 50, 52, 53, 55, 57], 0, [], [], []
    for _ in range(count):
        at = random.choice([each for each in range(at - 2, at + 3) if each != at and 0 <= each < 8])
        pieces.append(np.full(12 * (random.random() < 0.25), np.nan))
        start, length = sum(map(len, pieces)), random.integers(20, 80)
        pieces.append(np.full(length, scale[at] + random.uniform(-0.4, 0.4)))
        notes.append(slice(start + 3, start + length - 3))
        meant.append(scale[at])
    steps = np.concatenate(pieces)
    frames, is_sung = np.arange(len(steps)), ~np.isnan(steps)
    pitch = ndimage.uniform_filter1d(np.interp(frames, frames[is_sung], steps[is_sung]), 6)
    pitch += vibrato * np.sin(2 * np.pi * 5.5 * frames / 100)
    return is_sung * 440 * 2 ** ((pitch - 69) / 12), notes, np.array(meant)


def write_wav(path, samples, rate=16_000, subtype="PCM_16"):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        soundfile.write(file, samples, rate, subtype, format="WAV")
    return path


def level_db(samples):
    return 10 * np.log10(np.mean(np.square(samples, dtype=np.float64)) + 1e-20)


def median_pitch_hz(samples, rate):
    pitch = parselmouth.Sound(samples.astype(np.float64), rate).to_pitch_ac(pitch_ceiling=1100)
    f0_hz = pitch.selected_array["frequency"]
    return float(np.median(f0_hz[f0_hz > 0]))


def high_passed(samples):
    """As a conversion hears 16 kHz samples."""
    from rvc.core.audio.spool import Spool
    from rvc_infer.stages.high_pass import HighPass
    from rvc_infer.stages.stage import Run

    return HighPass(Run(None, None, None), 16_000).whole(Spool.of([samples], 16_000), None, None)
