"""Time and peak memory at the usual size and at ten times that, with small v1 networks.

python -m benchmarks.scale [song files voices dataset]
"""

import argparse
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from benchmarks.speed.measuring import measure
from rvc.core.workspace import Workspace
from tests.support import separators, tiny
from tests.support.signals import speech, write_wav

QUICK = ["--pitch-method", "pm"]


def song(home: Workspace, times: int) -> list[list[Any]]:
    """A cover of 6 minutes."""
    voice = separators.below_split(speech(44_100, 30))
    with soundfile.SoundFile(path := home.root / "song.wav", "w", 44_100, 2) as file:
        for _ in range(12 * times):
            file.write(voice + separators.band(30))
    return [["cover", "-m", "tiny", "-i", path, "-o", home.root / "cover.wav", *QUICK]]


def files(home: Workspace, times: int) -> list[list[Any]]:
    """A batch of 100 files of a second."""
    samples = speech()
    for number in range(100 * times):
        write_wav(home.root / f"in/{number}.wav", samples[8000 + number :][:16_000])
    return [["infer", "-m", "tiny", "-i", home.root / "in", "-o", home.output, *QUICK]]


def voices(home: Workspace, times: int) -> list[list[Any]]:
    """Importing a folder of 50 voices, listing them, and renaming one."""
    for number in range(50 * times):
        (folder := home.root / f"in/{number}").mkdir(parents=True)
        for suffix in (".pth", ".index"):
            shutil.copy(home.weights / f"tiny{suffix}", folder / f"voice {number}{suffix}")
    return [
        ["voice", "import", home.root / "in"],
        ["voice", "list"],
        ["voice", "rename", "tiny", "a"],
    ]


def dataset(home: Workspace, times: int) -> list[list[Any]]:
    """Preprocessing, features and the index for 24 minutes of recordings."""
    samples = speech(32_000, 6 * 60)
    for number in range(4 * times):
        noise = np.random.default_rng(number).normal(0, 1e-3, len(samples))
        write_wav(home.root / f"in/{number}.wav", samples + noise, 32_000)
    return [
        ["preprocess", "me", "--dataset", home.root / "in", "--sample-rate", "32k"],
        ["extract", "me", "--version", "v1", *QUICK],
        ["index", "me"],
    ]


Case = Callable[[Workspace, int], list[list[Any]]]
CASES: dict[str, Case] = {case.__name__: case for case in (song, files, voices, dataset)}


def run(case: Case, times: int) -> dict[str, dict[str, Any]]:
    with tempfile.TemporaryDirectory() as scratch:
        home = Workspace(Path(scratch))
        tiny.write_encoder(home.assets / "hubert_base", width=64)
        tiny.write_voice(home.weights / "tiny.pth", version="v1", decoder_channels=16)
        tiny.write_index(home.weights / "tiny.index", width=256)
        separators.write_mdx(home.assets / "uvr5_weights/filter.onnx")
        return {
            " ".join(command[: 1 + (command[0] == "voice")]): measure(
                ["-m", "rvc", *command, "--json", "--workspace", home.root]
            )
            for command in case(home, times)
        }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    for name in parser.parse_args().cases:
        usual, large = run(CASES[name], 1), run(CASES[name], 10)
        for command, small in usual.items():
            shown = (
                f"{small[key]:.0f} to {large[command][key]:.0f} {unit} "
                f"({large[command][key] / small[key]:.2f}x)"
                for key, unit in (("cpu_seconds", "CPU-s"), ("peak_mb", "MB"))
            )
            print(f"{name}, rvc {command}: {', '.join(shown)}", flush=True)
