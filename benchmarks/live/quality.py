"""A voice live against the same voice offline, with the judges of `benchmarks.quality`.

Each speaker's clips go through one stream in a row, as one person's talk would. Pauses between
them, if asked for, hold the faint hiss of a room.
"""

import argparse
import time
from pathlib import Path

import numpy as np

import rvc
from benchmarks.quality.corpus import LIBRISPEECH, Speaker, read_speakers
from benchmarks.quality.judges import RATE_HZ
from benchmarks.quality.options import write_scores
from benchmarks.quality.panel import HEADING, Panel, Score, Trial, score_voice, table_row
from rvc.core.audio.decode import read_mono
from rvc.core.audio.folders import find_recordings
from rvc.core.workspace import Workspace

_TARGET_CLIPS = 30
_ROOM_AMPLITUDE = 5e-4


def score_live(
    voice: rvc.Voice, trials: list[Trial], options: argparse.Namespace, panel: Panel
) -> list[Score]:
    stream = voice.stream(RATE_HZ, auto_pitch="speech", pitch_method=options.pitch_method)
    size, scores = RATE_HZ * options.block_ms // 1000, []
    pause_blocks = round(options.pause * RATE_HZ / size)
    pause = np.random.default_rng(0).normal(0, _ROOM_AMPLITUDE, (pause_blocks, size))
    for trial in trials:
        for block in pause:
            stream.push(block)
        delay = round(stream.delay_seconds * RATE_HZ)
        padded = np.pad(trial.audio, (0, delay + -(len(trial.audio) + delay) % size))
        started = time.perf_counter()
        output = np.concatenate([stream.push(block) for block in padded.reshape(-1, size)])
        scores.append(
            panel.judge(trial, output[delay:][: len(trial.audio)], time.perf_counter() - started)
        )
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--voice", required=True)
    parser.add_argument(
        "--target", type=Path, required=True, help="a folder of the real speaker's clips"
    )
    parser.add_argument("--clips", type=int, default=4, help="of each LibriSpeech speaker")
    parser.add_argument("--block-ms", type=int, default=80)
    parser.add_argument("--pause", type=float, default=0, help="seconds before each clip")
    parser.add_argument("--pitch-method", default="auto", help="of the live stream")
    parser.add_argument("--json", type=Path, help="write every clip's scores here")
    options = parser.parse_args()
    longest = sorted(find_recordings(options.target), key=lambda path: -path.stat().st_size)
    target = Speaker(
        "target", [read_mono(path, RATE_HZ)[: 10 * RATE_HZ] for path in longest[:_TARGET_CLIPS]]
    )
    panel = Panel([target], 0, Workspace.locate().cache / "transcripts")
    voice, settings = (
        rvc.load_voice(options.voice),
        rvc.ConversionSettings(auto_pitch="speech", output_rate=RATE_HZ),
    )
    offline, live = [], []
    for speaker in read_speakers(LIBRISPEECH):
        trials = [Trial(speaker.name, "target", clip) for clip in speaker.clips[: options.clips]]
        offline += score_voice(voice, trials, settings, panel)
        live += score_live(voice, trials, options, panel)
    print(HEADING, table_row("Offline", offline), table_row("Live", live), sep="\n")
    write_scores(options, {"offline": offline, "live": live})


if __name__ == "__main__":
    main()
