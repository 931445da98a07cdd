"""An RVC voice live: time per block and sound, cached against the original's method.

The limit on their mel distance is the distance that users of the original already accept: that
between its own live and offline output.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

import rvc
from benchmarks.live.original_method import original_stream
from benchmarks.speed import material
from rvc.core.settings.live import LiveSettings
from rvc_infer.bands import mel_filters, slaney_edges_hz

RATE_HZ = 40_000


def log_mel(samples: np.ndarray) -> np.ndarray:
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(samples, 1024), 2048)[::400]
    magnitudes = np.abs(np.fft.rfft(frames * np.hanning(2049)[:-1]))
    filters = mel_filters(slaney_edges_hz(RATE_HZ / 2, 125), RATE_HZ, 2048, same_area=True)
    return np.log(np.maximum(filters @ magnitudes.T, 1e-5))


def compare(folder: Path, seconds: float, block_ms: int, pitch_method: str) -> None:
    voice = rvc.load_voice("voice", workspace=material.stand_in_workspace(folder))
    size = 16 * block_ms
    speech = material.speech(seconds)
    speech = speech[: len(speech) // size * size]
    # The original has no protect when live.
    shared = {"pitch_method": pitch_method, "noise_scale": 0, "envelope_mix": 1, "protect": 0.5}
    settings = LiveSettings.of(gate_db=-90, **shared)
    streams = {
        "original": original_stream(voice, settings, RATE_HZ),
        "cached": voice.stream(16_000, RATE_HZ, gate_db=-90, **shared),
    }
    times: dict[str, list[float]] = {name: [] for name in streams}
    outputs: dict[str, list[np.ndarray]] = {name: [] for name in streams}
    for block in speech.reshape(-1, size):
        for name, stream in streams.items():
            start = time.perf_counter()
            outputs[name].append(stream.push(block))
            times[name].append(time.perf_counter() - start)
    original, cached = (1000 * np.median(times[name]) for name in streams)
    print(
        f"per block: original {original:.0f} ms, cached {cached:.0f} ms ({original / cached:.2f}x)"
    )

    # The first seconds are left out, while the context fills.
    kept = slice(250, len(speech) // 160 - 20)
    mels = {"offline": log_mel(voice.convert((speech, 16_000), **shared).samples)[:, kept]}
    for name, stream in streams.items():
        mels[name] = log_mel(
            np.concatenate(outputs[name])[round((stream.delay_seconds - 0.005) * RATE_HZ) :]
        )[:, kept]
    for one, other in (("cached", "original"), ("original", "offline"), ("cached", "offline")):
        print(f"mel distance, {one} to {other}: {np.abs(mels[one] - mels[other]).mean():.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--block-ms", type=int, default=260, help="a multiple of 20")
    parser.add_argument("--pitch-method", default="pm")
    parser.add_argument("--keep", type=Path, help="a folder to keep the stand-in weights in")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        compare(
            options.keep or Path(scratch), options.seconds, options.block_ms, options.pitch_method
        )
