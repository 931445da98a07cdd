"""Whether a light voice keeps the treble of its recordings.

It is trained on the start of a song, and sings the rest. The input is heard at 16 kHz, so all that
lies above 8 kHz comes from the voice.
"""

import argparse
import tempfile
from itertools import pairwise
from pathlib import Path

import numpy as np
import soundfile
from scipy import signal

from benchmarks.quality.light import SONG
from rvc.core.workspace import SharingModels, Workspace
from rvc.workflows.training.experiment import Training
from rvc_infer.voice import load_voice

EDGES_HZ = (0, 4000, 8000, 12_000, 16_000, 20_000)
LEARNT_SHARE = 0.75


def band_levels(samples: np.ndarray, rate: int) -> str:
    hz, power = signal.welch(samples, rate, window="blackman", nperseg=2048)
    shares = [
        power[(hz >= low) & (hz < high)].sum() / power.sum() for low, high in pairwise(EDGES_HZ)
    ]
    return " | ".join(f"{10 * np.log10(share + 1e-20):.1f}" for share in shares)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--song", type=Path, default=SONG, help="one singer, in mono")
    parser.add_argument("--minutes", type=float, default=1.5)
    options = parser.parse_args()
    song, rate = soundfile.read(options.song, dtype="float32")
    learnt, rest = np.split(song, [round(LEARNT_SHARE * len(song))])
    with tempfile.TemporaryDirectory() as scratch:
        workspace = SharingModels(Path(scratch), Workspace.locate())
        (dataset := workspace.root / "dataset").mkdir()
        soundfile.write(dataset / "song.wav", learnt, rate, "FLOAT")
        path = Training("singer", workspace=workspace).train(
            dataset=dataset, kind="light", minutes=options.minutes
        )
        result = load_voice(path, workspace=workspace).convert((rest, rate))
    print(f"The voice plays at {result.sample_rate} Hz. In dB of the whole, between {EDGES_HZ} Hz:")
    print(f"| Singer | {band_levels(rest, rate)} |")
    print(f"| Voice | {band_levels(result.samples, result.sample_rate)} |")


if __name__ == "__main__":
    main()
