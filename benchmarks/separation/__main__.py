"""Measure a model's SDR on songs with stems: folders that hold `mixture.*` and `vocals.*`.

SDR is over each whole song, 10 log10(stem's energy / error's energy), as in the MDX challenges. It
does not compare with medians over one-second windows, which museval reports.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.speed.material import DATA
from rvc.core.audio.decode import read_recording
from rvc.core.audio.mixing import difference, rms
from rvc.core.audio.spool import Spool
from rvc.workflows.separation import separate


def read(path: Path) -> Spool:
    return read_recording(path, stereo=True).audio


def sdr_db(true: Spool, found: Spool) -> float:
    return float(20 * np.log10(rms(true) / max(rms(difference(true, found)), 1e-10)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="vocals", help="a name from rvc uvr --list, or a file")
    parser.add_argument(
        "--songs", type=Path, default=DATA / "audio/songs", help="such as MUSDB18-HQ's test set"
    )
    parser.add_argument("--device", default="auto")
    options = parser.parse_args()
    rows = []
    for mixture in sorted(options.songs.glob("*/mixture.*")):
        mix, vocals = read(mixture), read(next(mixture.parent.glob("vocals.*")))
        with tempfile.TemporaryDirectory() as scratch:
            start = time.perf_counter()
            found = read(
                separate(mixture, scratch, steps=options.model, device=options.device)["vocals"]
            )
        rows.append(
            (
                sdr_db(vocals, found),
                sdr_db(difference(mix, vocals), difference(mix, found)),
                sdr_db(vocals, mix),
            )
        )
        took = time.perf_counter() - start
        print(
            "{}: vocals {:.2f} dB, instrumental {:.2f} dB, unseparated {:.2f} dB, {:.0f} s".format(
                mixture.parent.name, *rows[-1], took
            )
        )
    if not rows:
        parser.error(f"{options.songs} has no folder with a mixture")
    print(
        "median: vocals {:.2f} dB, instrumental {:.2f} dB, unseparated {:.2f} dB".format(
            *np.median(rows, axis=0)
        )
    )


if __name__ == "__main__":
    main()
