"""Pitch files: lines of `seconds,Hz`, as editors, spreadsheets and Praat save them."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rvc.core.errors import SettingsError
from rvc.core.events import Report, silent
from rvc.core.text import read_text
from rvc_infer.frames import FRAMES_PER_SECOND
from rvc_infer.pitch.track import Track

_DENSE_FRAMES = 15
_HIGHEST_HZ = 8000
_LATEST_SECONDS = 1e7
_LONGEST_LINE = 10_000
_NO_PITCH = ("--undefined--", "nan", "na", "?")


@dataclass(frozen=True)
class _Columns:
    seconds: int = 0
    hz: int = 1
    count: int = 2

    def read(self, cells: list[str]) -> tuple[float, float] | None:
        # More cells than columns may be decimal commas between commas, which no rule can read.
        if not max(self.seconds, self.hz) < len(cells) <= self.count:
            return None
        seconds = _number(cells[self.seconds])
        hz = 0 if cells[self.hz].lower() in _NO_PITCH else _number(cells[self.hz])
        if seconds is None or hz is None:
            return None
        return (seconds, hz) if 0 <= seconds <= _LATEST_SECONDS and 0 <= hz <= _HIGHEST_HZ else None


def read_pitch_file(path: Path, report: Report = silent) -> np.ndarray:
    """Return (points, 2) seconds and Hz. A header may name the two among other columns."""
    text = read_text(path, report)
    lines = [line.strip("\ufeff ")[:_LONGEST_LINE] for line in text.splitlines()]
    if '"PitchTier"' in text[:100]:
        lines = _pitch_tier_lines(text)
    points: list[tuple[float, float]] = []
    columns = _Columns()
    for number, cells in _rows(lines):
        if not points and all(_number(cell) is None for cell in cells[:2]):
            columns = _named_columns(cells) or columns
        elif point := columns.read(cells):
            points.append(point)
        else:
            raise SettingsError(
                'Line {number} of {name} reads "{line}". Write each line as seconds,Hz, such as '
                "1.25,220, with 0 Hz where there is no pitch.",
                number=number,
                name=path.name,
                line=lines[number - 1][:60],
            )
    if not points:
        raise SettingsError(
            "{name} holds no pitch. Write each line as seconds,Hz, such as 1.25,220.",
            name=path.name,
        )
    return np.array(sorted(points, key=lambda point: point[0]))


def overwrite_pitch(f0_hz: Track, points: np.ndarray, first_frame: int) -> Track:
    """Lay the curve over a track in which second 0 is `first_frame`, from its first point to its
    last."""
    times, hz = points[:, 0] * FRAMES_PER_SECOND, points[:, 1]
    frames = np.arange(round(times[0]), min(round(times[-1]) + 1, len(f0_hz) - first_frame))
    curve, voiced = np.interp(frames, times, hz), np.interp(frames, times, hz > 0)
    # In a tracker's dense listing, a note holds and then ends. Points far apart slide, as in RVC.
    is_dense = (
        np.append(np.diff(times), 0)[np.searchsorted(times, frames, "right") - 1] < _DENSE_FRAMES
    )
    held = np.where(voiced >= 0.5, curve / np.maximum(voiced, 0.5), 0)
    result = f0_hz.copy()
    result[first_frame + frames] = np.where(is_dense, held, curve)
    return result


def _rows(lines: list[str]) -> Iterator[tuple[int, list[str]]]:
    """Yield the numbers and cells of the lines that hold any. The first point has the separator."""
    first = next((line for line in lines if re.match(r"\W*\d[^a-zA-Z]{3}", line)), "".join(lines))
    separator = next((each for each in ";\t|," if each in first), " ")
    kept = ("" if line.startswith("# ") else line for line in lines)
    reader = csv.reader(kept, delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield reader.line_num, cells
    except csv.Error:  # a quote that never closes
        yield reader.line_num, ["0"]


def _pitch_tier_lines(text: str) -> list[str]:
    """In each of Praat's layouts, the points follow the tier's start, end and count."""
    numbers = re.findall(r"(?<![\w\[])-?\d[\d.e+-]*", text)[3:]
    return [f"{seconds},{hz}" for seconds, hz in zip(numbers[::2], numbers[1::2], strict=False)]


def _named_columns(cells: list[str]) -> _Columns | None:
    def first(pattern: str) -> int | None:
        return next((at for at, cell in enumerate(cells) if re.search(pattern, cell, re.I)), None)

    seconds, hz = first("time|sec"), first("hz|f0|freq|pitch")
    return (
        None
        if seconds is None or hz is None or seconds == hz
        else _Columns(seconds, hz, len(cells))
    )


def _number(cell: str) -> float | None:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return None
