"""A Debian speaker's telephone prompts, divided into a training set and clips to compare with."""

import hashlib
import re
from pathlib import Path

import soundfile

from benchmarks.quality.judges import RATE_HZ
from rvc.core.audio.decode import read_mono
from rvc.core.audio.folders import find_recordings
from rvc.core.audio.spool import Samples

_NOT_SPEECH = re.compile(r"silence/.*|beep.*|.*-2tone|tt-monkeys|confbridge-(join|leave)")
_WORTH_COMPARING_SECONDS = 3
_LONGEST_SENTENCE_SECONDS = 10


def divide_prompts(folder: Path, minutes: float) -> tuple[list[Path], list[Path]]:
    """Take prompts in the order of their names' hashes until they fill `minutes`."""
    names = {
        path.relative_to(folder).with_suffix("").as_posix(): path
        for path in find_recordings(folder)
    }
    training, held_out, room = [], [], 60 * minutes
    for name in sorted(names, key=lambda each: hashlib.sha256(each.encode()).digest()):
        if _NOT_SPEECH.fullmatch(name):
            continue
        seconds = soundfile.info(names[name]).duration
        if seconds <= room:
            training.append(names[name])
            room -= seconds
        elif seconds >= _WORTH_COMPARING_SECONDS:
            held_out.append(names[name])
    if not held_out:
        raise SystemExit(f"{folder} has no speech left to compare with after {minutes:g} minutes.")
    return training, held_out


def sentences(folder: Path, count: int) -> list[Samples]:
    _, paths = divide_prompts(folder, minutes=0)
    short = [path for path in paths if soundfile.info(path).duration < _LONGEST_SENTENCE_SECONDS]
    return [read_mono(path, RATE_HZ) for path in short[:count]]
