"""RVC Studio beside rvc-next: the same files and threads, v2 40k, rmvpe and an index.

pip install --no-deps --target PEER rvc-next==0.2.16
python -m benchmarks.speed --peer PEER
"""

import argparse
import tempfile
import timeit
from pathlib import Path
from typing import Any

import torch
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.speed import material
from benchmarks.speed.measuring import measure
from rvc.core.workspace import Workspace
from rvc_infer.kinds.rvc.config import SynthesizerConfig
from rvc_infer.kinds.rvc.vocoders.hifigan import Generator

SECONDS = 60


def matrix_peak_gflops() -> float:
    square = torch.randn(2048, 2048)
    return 2 * 2048**3 / min(timeit.repeat(lambda: square @ square, number=1, repeat=8)) / 1e9


def decoder_gflop_per_second() -> float:
    """Of direct convolution, which is what the peer computes."""
    with torch.device("meta"), FlopCounterMode(display=False) as counter:
        generator = Generator(SynthesizerConfig.standard("v2", 40_000))
        generator(torch.empty(1, 192, 100), torch.empty(1, 1, 40_000), torch.empty(1, 256, 1))
    return counter.get_total_flops() / 1e9


def compare(peer_folder: Path, folder: Path, only_cold: bool) -> None:
    home = material.stand_in_workspace(folder).root
    short = material.saved(folder / "short.wav", material.speech(5))
    speech = material.saved(folder / "speech.wav", material.speech(SECONDS))
    stem = material.saved(folder / "stem.wav", material.vocal_stem())

    def peer(*recordings: Path) -> dict[str, Any]:
        script = Path(__file__).with_name("peer.py")
        return measure(["-P", script, home, *recordings], {"PYTHONPATH": str(peer_folder)})

    def ours(precision: str, recording: Path) -> dict[str, Any]:
        return measure(["-m", "benchmarks.speed.ours", home, "voice", precision, short, recording])

    command = ["-m", "rvc", "infer", "-m", "voice", "-i", short, "-o", folder / "out.wav"]
    measure([*command, "--workspace", home, "--json"])  # reads the files, and times the back ends
    cold = measure([*command, "--workspace", home, "--json"])["whole_seconds"]
    their_cold = peer(short)["whole_seconds"]
    print(f"cold, 5 s clip: {cold:.1f} s against {their_cold:.1f} s ({cold / their_cold:.2f}x)")
    if only_cold:
        return

    theirs = peer(short, speech)
    print(f"{torch.get_num_threads()} threads, {torch.backends.cpu.get_cpu_capability()}")
    print(f"peer: {theirs['seconds']:.1f} s, {theirs['peak_mb']:.0f} MB", flush=True)
    for precision in ("exact", "auto"):
        run = ours(precision, speech)
        print(
            f"ours, {precision}: {run['seconds']:.1f} s ({theirs['seconds'] / run['seconds']:.2f}x "
            f"the peer, {SECONDS / run['seconds']:.2f}x real time), {run['peak_mb']:.0f} MB "
            f"({run['peak_mb'] / theirs['peak_mb']:.2f}x)"
        )
    print(
        ", ".join(f"{stage} {took / run['seconds']:.1%}" for stage, took in run["stages"].items())
    )
    rate, peak = (
        decoder_gflop_per_second() * SECONDS / run["stages"]["decoder"],
        matrix_peak_gflops(),
    )
    print(f"decoder: {rate:.0f} direct GFLOP/s, {rate / peak:.2f}x the peak of {peak:.0f}")
    sung = ours("auto", stem)
    print(
        f"vocal stem: {sung['seconds']:.1f} s, decoder {sung['stages']['decoder']:.1f} s",
        flush=True,
    )

    # In the user's own workspace, since the stand-in RMVPE would make an instant voice buzz.
    usual = [Workspace.locate().root, "demo", "auto", short, speech]
    instant = measure(["-m", "benchmarks.speed.ours", *usual])["seconds"]
    print(f"instant voice: {instant:.1f} s ({SECONDS / instant:.1f}x real time)", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", type=Path, required=True, help="where rvc-next is installed")
    parser.add_argument("--keep", type=Path, help="a folder to keep the stand-in weights in")
    parser.add_argument("--only-cold", action="store_true", help="time only the cold start")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        compare(options.peer.absolute(), options.keep or Path(scratch), options.only_cold)
