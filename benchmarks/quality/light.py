"""Measure a light voice of a Debian speaker, beside an instant voice made from the same audio.

Every LibriSpeech clip is converted, and compared with prompts that neither voice was made from.
A second run in the same --home finds the voices made, and only measures.
"""

import argparse
import shutil
import sys
import time
from pathlib import Path

import numpy as np
import parselmouth
import torch

from benchmarks.quality.corpus import LIBRISPEECH, Speaker, read_speakers
from benchmarks.quality.judges import RATE_HZ
from benchmarks.quality.options import add_shared_options, chosen_settings, write_scores
from benchmarks.quality.panel import HEADING, Panel, Score, Trial, score_voice, table_row
from benchmarks.quality.prompts import divide_prompts
from rvc.cli import main as rvc
from rvc.core.audio.decode import read_mono
from rvc.core.settings.conversion import ConversionSettings
from rvc.core.workspace import Workspace
from rvc_infer.kinds.instant.clone import clone_voice
from rvc_infer.voice import Voice, load_voice

SONG = LIBRISPEECH.parents[1] / "singing/vocadito_1.flac"
DATASET_MINUTES = 10
IN_TUNE_CENTS = 50
_NAME = "target"


def copy_dataset(prompts: Path, chosen: list[Path], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for path in chosen:
        shutil.copy2(path, folder / "-".join(path.relative_to(prompts).parts))


def make_voice(kind: str, dataset: Path, minutes: float, workspace: Workspace) -> Voice:
    name = _NAME if kind == "light" else f"{_NAME}-instant"
    if not (workspace.weights / f"{name}.safetensors").exists():
        began, used = time.perf_counter(), time.process_time()
        if kind == "instant":
            clone_voice(name, dataset, workspace=workspace)
        else:
            flags = ["--dataset", dataset, "--minutes", minutes, "--workspace", workspace.root]
            if rvc(["train", name, "--kind", "light", *map(str, flags)]):
                raise SystemExit(1)
        wall, cpu = time.perf_counter() - began, time.process_time() - used
        print(f"Making the {kind} voice took {wall:.0f} s, with {cpu:.0f} s of CPU time.")
    return load_voice(name, workspace=workspace)


def share_in_tune(voice: Voice, song: Path, settings: ConversionSettings) -> float:
    """Of the frames annotated as voiced, the share that Praat hears on the transposed note."""
    result = voice.convert(song, settings, auto_pitch="singing")
    times, sung_hz = np.loadtxt(song.with_name(f"{song.stem}_f0.csv"), delimiter=",").T
    sound = parselmouth.Sound(result.samples.astype(np.float64), result.sample_rate)
    pitch = sound.to_pitch_ac(0.005, 60, pitch_ceiling=1100)
    found_hz = np.array([pitch.get_value_at_time(each) for each in times[sung_hz > 0]])
    cents = 1200 * np.log2(found_hz / sung_hz[sung_hz > 0]) - 100 * result.semitones
    return float(np.mean(np.abs(cents) <= IN_TUNE_CENTS))  # an unvoiced frame is NaN, and a miss


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--prompts", type=Path, required=True, help="the speaker's WAV files")
    parser.add_argument("--home", type=Path, required=True, help="a workspace for the two voices")
    parser.add_argument("--minutes", type=float, default=20, help="of training")
    parser.add_argument("--data", type=Path, default=LIBRISPEECH, help="a subfolder per speaker")
    parser.add_argument("--song", type=Path, default=SONG, help="with NAME_f0.csv beside it")
    rows = ["input", "instant", "light"]
    parser.add_argument("--rows", nargs="+", choices=rows, default=rows)
    add_shared_options(parser)
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    settings = chosen_settings(arguments)
    workspace = Workspace.locate(arguments.home)
    chosen, held_out = divide_prompts(arguments.prompts, DATASET_MINUTES)
    copy_dataset(arguments.prompts, chosen, dataset := workspace.root / "dataset")
    voices = {
        kind: make_voice(kind, dataset, arguments.minutes, workspace)
        for kind in arguments.rows
        if kind != "input"
    }
    target = Speaker(_NAME, [read_mono(path, RATE_HZ) for path in held_out])
    panel = Panel([target], 0, workspace.cache / "transcripts")
    speakers = read_speakers(arguments.data)
    trials = [Trial(each.name, _NAME, clip) for each in speakers for clip in each.clips]

    print(f"{len(trials)} clips; {torch.get_num_threads()} threads\n")
    print(HEADING, panel.own_row(), sep="\n", flush=True)
    results: dict[str, list[Score]] = {}
    for row in arguments.rows:
        if row == "input":
            results[row] = [panel.judge(trial, trial.audio) for trial in trials]
        else:
            results[row] = []
            for speaker in speakers:
                own = [trial for trial in trials if trial.source == speaker.name]
                results[row] += score_voice(voices[row], own, settings, panel)
                progress = table_row(f"{row}, {speaker.name}", results[row][-len(own) :])
                print(progress, file=sys.stderr)
        print(table_row(row.capitalize(), results[row]), flush=True)
    for kind, voice in voices.items():
        sung = share_in_tune(voice, arguments.song, settings)
        print(f"The {kind} voice sings {sung:.1%} in tune.")
    write_scores(arguments, results)


if __name__ == "__main__":
    main()
