"""Putting conversions before the judges, and their scores into a table."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.quality.corpus import Speaker
from benchmarks.quality.judges import RATE_HZ, DistillMos, DnsMos, Likeness, Words, word_error_rate
from rvc.core.audio.spool import Samples
from rvc.core.settings.conversion import ConversionSettings
from rvc_infer.voice import Voice

HEADING = "| | Similarity | Word errors | Distill-MOS | DNSMOS | Speed |\n" + "|---" * 6 + "|"
_OWN_CLIPS = 30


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
    distill_mos: float
    dnsmos: float
    audio_seconds: float
    work_seconds: float


class Panel:
    def __init__(self, speakers: list[Speaker], held_out_after: float, cache: Path) -> None:
        self._likeness, self._words = Likeness(), Words(cache)
        self._distill_mos, self._dnsmos = DistillMos(), DnsMos()
        self._targets, self._own = {}, []
        for speaker in speakers:
            if not (clips := speaker.clips_after(held_out_after)):
                raise SystemExit(f"{speaker.name} has no clip left after {held_out_after} s.")
            self._targets[speaker.name] = self._likeness.of_speaker(clips)
            self._own += clips[:_OWN_CLIPS]

    def judge(self, trial: Trial, output: Samples, work_seconds: float = 0) -> Score:
        return Score(
            source=trial.source,
            target=trial.target,
            similarity=float(self._likeness.of_clip(output) @ self._targets[trial.target]),
            said=self._words.transcribe(trial.audio),
            heard=self._words.transcribe(output),
            distill_mos=self._distill_mos.score(output),
            dnsmos=self._dnsmos.score(output),
            audio_seconds=len(trial.audio) / RATE_HZ,
            work_seconds=work_seconds,
        )

    def own_row(self) -> str:
        """How the target speakers' own held-out clips are rated."""
        judges = self._distill_mos, self._dnsmos
        ratings = (f"{np.mean([judge.score(clip) for clip in self._own]):.2f}" for judge in judges)
        return f"| The target's own recordings | | | {' | '.join(ratings)} | |"


def score_voice(
    voice: Voice, trials: Sequence[Trial], settings: ConversionSettings, panel: Panel
) -> Iterator[Score]:
    voice.converter(settings)  # so that loading the models is not timed
    for trial in trials:
        started = time.perf_counter()
        output = voice.convert((trial.audio, RATE_HZ), settings).samples
        yield panel.judge(trial, output, time.perf_counter() - started)


def table_row(label: str, scores: Sequence[Score]) -> str:
    errors = word_error_rate([each.said for each in scores], [each.heard for each in scores])
    work = sum(each.work_seconds for each in scores)
    speed = f"{sum(each.audio_seconds for each in scores) / work:.1f}×" if work else ""
    similarity, distill_mos, dnsmos = np.mean(
        [(each.similarity, each.distill_mos, each.dnsmos) for each in scores], axis=0
    )
    return (
        f"| {label} | {similarity:.3f} | {errors:.1%} | {distill_mos:.2f} | {dnsmos:.2f} "
        f"| {speed} |"
    )
