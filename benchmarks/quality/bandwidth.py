"""Whether a voice keeps the balance of its recordings, octave by octave.

It is made from the start of a song, and sings the rest. The input is heard at 16 kHz, so all that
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
from rvc_infer.kinds.instant.clone import clone_voice
from rvc_infer.voice import load_voice

EDGES_HZ = (125, 250, 500, 1000, 2000, 4000, 8000, 16_000)
LEARNT_SHARE = 0.75


def octave_levels_db(samples: np.ndarray, rate: int) -> np.ndarray:
    hz, power = signal.welch(samples, rate, window="blackman", nperseg=4096)
    bands = [power[(hz >= low) & (hz < high)].sum() * hz[1] for low, high in pairwise(EDGES_HZ)]
    return 10 * np.log10(np.add(bands, 1e-20))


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
        training = Training("light", workspace=workspace)
        paths = {
            "Instant voice": clone_voice("instant", dataset, workspace=workspace),
            "Light voice": training.train(dataset=dataset, kind="light", minutes=options.minutes),
        }
        print(f"In dB over the singer's own, between {EDGES_HZ} Hz:")
        for label, path in paths.items():
            result = load_voice(path, workspace=workspace).convert((rest, rate))
            levels = octave_levels_db(result.samples, result.sample_rate)
            excess = (f"{each:+.1f}" for each in levels - octave_levels_db(rest, rate))
            print(f"| {label} | {' | '.join(excess)} |")


if __name__ == "__main__":
    main()
