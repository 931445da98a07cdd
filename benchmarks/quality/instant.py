"""Measure instant voices over every ordered pair of speakers.

Each speaker's clips are dealt out among the other speakers, so every clip is converted once.
A voice is made from the start of its speaker's audio, and compared with that speaker's later clips.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import soundfile
import torch

from benchmarks.quality.corpus import LIBRISPEECH, Speaker, read_speakers
from benchmarks.quality.judges import RATE_HZ
from benchmarks.quality.options import add_shared_options, chosen_settings, write_scores
from benchmarks.quality.panel import HEADING, Panel, Score, Trial, score_voice, table_row
from rvc.core.workspace import SharingModels, Workspace
from rvc_infer.kinds.instant.clone import clone_voice
from rvc_infer.pitch.methods import load_tracker
from rvc_infer.runtime import Runtime
from rvc_infer.voice import Voice, load_voice

HELD_OUT_AFTER_SECONDS = 50


def deal_trials(speakers: list[Speaker]) -> list[Trial]:
    trials = []
    for position, source in enumerate(speakers):
        targets = speakers[position + 1 :] + speakers[:position]
        for number, clip in enumerate(source.clips):
            trials.append(Trial(source.name, targets[number % len(targets)].name, clip))
    return trials


def make_voice(speaker: Speaker, seconds: float, encoder: str, workspace: Workspace) -> Voice:
    recording = workspace.root / "reference.wav"
    soundfile.write(recording, speaker.opening(seconds), RATE_HZ)
    path = clone_voice("target", [recording], encoder=encoder, workspace=workspace, overwrite=True)
    return load_voice(path, workspace=workspace)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=LIBRISPEECH, help="a subfolder per speaker")
    parser.add_argument("--seconds", type=float, nargs="+", default=[50, 10], help="of reference")
    parser.add_argument("--encoder", default="wav2vec2", help="or contentvec")
    add_shared_options(parser)
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    settings = chosen_settings(arguments)
    speakers = read_speakers(arguments.data)
    trials = deal_trials(speakers)
    home = Workspace.locate()
    held_out_after = max(HELD_OUT_AFTER_SECONDS, *arguments.seconds)
    panel = Panel(speakers, held_out_after, home.cache / "transcripts")

    results: dict[str, list[Score]] = {}
    with tempfile.TemporaryDirectory() as scratch:
        workspace = SharingModels(Path(scratch), home)
        runtime = Runtime.of(workspace)
        print(
            f"{len(trials)} clips, {len({(each.source, each.target) for each in trials})} pairs; "
            f"{arguments.encoder}, {load_tracker(runtime, settings.pitch_method).method}, "
            f"{runtime.device}, {torch.get_num_threads()} threads\n"
        )
        for seconds in arguments.seconds:
            scores = results[f"{seconds:g} s of reference"] = []
            for speaker in speakers:
                voice = make_voice(speaker, seconds, arguments.encoder, workspace)
                own = [trial for trial in trials if trial.target == speaker.name]
                scores += score_voice(voice, own, settings, panel)
                progress = table_row(f"{seconds:g} s of {speaker.name}", scores[-len(own) :])
                print(progress, file=sys.stderr, flush=True)
    results = {"Unconverted": [panel.judge(trial, trial.audio) for trial in trials], **results}

    print(HEADING, panel.own_row(), sep="\n")
    for label, scores in results.items():
        print(table_row(label, scores))
    write_scores(arguments, results)


if __name__ == "__main__":
    main()
