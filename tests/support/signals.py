"""Making test sounds, and measuring what comes back."""

import numpy as np
import parselmouth
import soundfile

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
