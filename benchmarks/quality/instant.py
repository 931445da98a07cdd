"""Measure instant voices over every ordered pair of speakers.

Each speaker's clips are dealt out among the other speakers, so every clip is converted once.
A voice is made from the start of its speaker's audio, and compared with that speaker's later clips.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
import torch

from benchmarks.quality.corpus import LIBRISPEECH, Speaker, read_speakers
from benchmarks.quality.judges import RATE_HZ, Likeness, Naturalness, Words, word_error_rate
from benchmarks.quality.options import add_shared_options, chosen_settings, write_scores
from rvc.core.audio.spool import Samples
from rvc.core.settings.conversion import ConversionSettings
from rvc.core.workspace import SharingModels, Workspace
from rvc_infer.kinds.instant.clone import clone_voice
from rvc_infer.pitch.methods import load_tracker
from rvc_infer.runtime import Runtime
from rvc_infer.voice import Voice, load_voice

HELD_OUT_AFTER_SECONDS = 50


@dataclass(frozen=True)
class Trial:
    source: str
    target: str
    audio: Samples


@dataclass(frozen=True)
class Score:
    source: str
    target: str
    similarity: float
    said: str
    heard: str
    dnsmos: float
    audio_seconds: float
    work_seconds: float


class Panel:
    def __init__(self, speakers: list[Speaker], held_out_after: float, cache: Path) -> None:
        self._likeness, self._words, self._naturalness = Likeness(), Words(cache), Naturalness()
        self._targets = {}
        for speaker in speakers:
            if not (clips := speaker.clips_after(held_out_after)):
                raise SystemExit(f"{speaker.name} has no clip left after {held_out_after} s.")
            self._targets[speaker.name] = self._likeness.of_speaker(clips)

    def judge(self, trial: Trial, output: Samples, work_seconds: float = 0) -> Score:
        return Score(
            source=trial.source,
            target=trial.target,
            similarity=float(self._likeness.of_clip(output) @ self._targets[trial.target]),
            said=self._words.transcribe(trial.audio),
            heard=self._words.transcribe(output),
            dnsmos=self._naturalness.score(output),
            audio_seconds=len(trial.audio) / RATE_HZ,
            work_seconds=work_seconds,
        )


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


def score_voice(
    voice: Voice, trials: list[Trial], settings: ConversionSettings, panel: Panel
) -> Iterator[Score]:
    for trial in trials:
        started = time.perf_counter()
        output = voice.convert((trial.audio, RATE_HZ), settings).samples
        yield panel.judge(trial, output, time.perf_counter() - started)


def table_row(label: str, scores: list[Score]) -> str:
    errors = word_error_rate([each.said for each in scores], [each.heard for each in scores])
    work = sum(each.work_seconds for each in scores)
    speed = f"{sum(each.audio_seconds for each in scores) / work:.1f}×" if work else ""
    return (
        f"| {label} | {np.mean([each.similarity for each in scores]):.3f} | {errors:.1%} "
        f"| {np.mean([each.dnsmos for each in scores]):.2f} | {speed} |"
    )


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

    print("| | Similarity | Word errors | DNSMOS | Speed |\n|---|---|---|---|---|")
    for label, scores in results.items():
        print(table_row(label, scores))
    write_scores(arguments, results)


if __name__ == "__main__":
    main()
