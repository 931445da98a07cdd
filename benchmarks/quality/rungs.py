"""Where the quality goes: the vocoder alone, a speaker as themselves, and someone else as them."""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.quality.judges import RATE_HZ, DistillMos
from benchmarks.quality.light import DATASET_MINUTES
from benchmarks.quality.options import add_settings_option, chosen_settings
from benchmarks.quality.prompts import divide_prompts, sentences
from rvc.core.audio.decode import read_mono
from rvc.core.audio.spool import Samples
from rvc.core.workspace import Workspace
from rvc_infer.pitch.methods import load_tracker
from rvc_infer.pitch.track import Track, transpose
from rvc_infer.runtime import Runtime
from rvc_infer.spectral import world
from rvc_infer.spectral.source import Source
from rvc_infer.spectral.vocoder import Vocoder
from rvc_infer.voice import load_voice

_SEMITONES = 3  # at its own pitch, the vocoder would only undo its own analysis


def vocoded(clip: Samples, f0_hz: Track) -> Samples:
    source = Source.analyse(clip, f0_hz, transpose(f0_hz, _SEMITONES), slice(1, len(f0_hz) - 1))
    breath = np.square(world.analyse_aperiodicity(clip, RATE_HZ, f0_hz))
    return Vocoder(RATE_HZ, seed=0)(source, source.envelope, breath)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--voices", nargs="+", required=True, help="made from --prompts")
    parser.add_argument("--prompts", type=Path, required=True, help="the speaker's WAV files")
    parser.add_argument("--other", type=Path, required=True, help="another speaker's")
    parser.add_argument("--clips", type=int, default=8)
    add_settings_option(parser)
    arguments = parser.parse_args()
    settings, judge = chosen_settings(arguments), DistillMos()
    _, held_out = divide_prompts(arguments.prompts, DATASET_MINUTES)
    own = [read_mono(path, RATE_HZ) for path in held_out[: arguments.clips]]
    other = sentences(arguments.other, arguments.clips)
    track = load_tracker(Runtime.of(Workspace.locate()))

    def row(label: str, clips: list[Samples]) -> None:
        print(f"| {label} | {np.mean([judge.score(clip) for clip in clips]):.2f} |", flush=True)

    print("| | Distill-MOS |\n|---|---|")
    row("As recorded", own)
    row("The vocoder alone", [vocoded(clip, track(clip)) for clip in own])
    row("The other speaker, as recorded", other)
    for voice in map(load_voice, arguments.voices):
        for who, clips in {"the speaker": own, "the other speaker": other}.items():
            converted = [voice.convert((clip, RATE_HZ), settings).samples for clip in clips]
            row(f"{voice.info.kind.capitalize()} voice, from {who}", converted)


if __name__ == "__main__":
    main()
