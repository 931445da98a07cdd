"""The picture of a conversion: spectrograms before and after, each with its pitch."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from rvc.core.audio.resample import fit_length
from rvc.core.audio.spool import Spool
from rvc.core.files import atomic_write

_COLUMNS = 900
_ROW_HZ = np.geomspace(60, 8000, 220)
_WINDOW_SECONDS = 0.046
_RANGE_DB = 70


def draw_comparison(
    path: Path, before: Spool, after: Spool, before_f0_hz: np.ndarray, after_f0_hz: np.ndarray
) -> None:
    """It holds no words, so that one picture serves every language and needs no font for any."""
    figure = Figure(figsize=(8, 3.6), dpi=110, layout="constrained")
    panels = figure.subplots(2, sharex=True)
    rows = ((before, before_f0_hz), (after, after_f0_hz))
    for axes, (audio, f0_hz) in zip(panels, rows, strict=True):
        levels = _spectrogram_db(audio)
        extent = (0, audio.seconds, np.log2(_ROW_HZ[0]), np.log2(_ROW_HZ[-1]))
        limits = {"vmin": levels.max() - _RANGE_DB, "vmax": levels.max()}
        axes.imshow(levels, "magma", origin="lower", aspect="auto", extent=extent, **limits)
        frames = np.arange(0, len(f0_hz), len(f0_hz) // (4 * _COLUMNS) + 1)
        octaves = np.log2(np.where(f0_hz[frames] > 0, f0_hz[frames], np.nan))
        axes.plot(frames / 100, octaves, color="#35e0ff", linewidth=1.6)
        axes.set_yticks(np.log2([100, 400, 1600, 6400]), ["100", "400", "1600", "6400"])
        axes.set(ylabel="Hz", xlim=extent[:2], ylim=extent[2:])
    panels[1].xaxis.set_major_formatter("{x:g} s")
    with atomic_write(path) as file:
        figure.savefig(file, format="png")


def _spectrogram_db(audio: Spool) -> np.ndarray:
    """A fixed number of columns, so that an hour costs as much as a second."""
    size = round(audio.rate * _WINDOW_SECONDS)
    starts = np.linspace(0, len(audio), _COLUMNS).astype(int) - size // 2
    windows = np.stack([fit_length(audio.read(start, start + size), size) for start in starts])
    magnitudes = np.abs(np.fft.rfft(windows * np.hanning(size), 4 * size))
    bins = np.minimum(np.rint(_ROW_HZ * 4 * size / audio.rate).astype(int), 2 * size)
    return 20 * np.log10(magnitudes[:, bins].T + 1e-6)
