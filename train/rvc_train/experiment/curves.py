"""The curves of a run: JSON lines for the app, and TensorBoard events."""

import json
from collections.abc import Mapping
from pathlib import Path

from rvc.core.text import write_text
from rvc_train.experiment.progress import TrainingProgress

FORMAT_VERSION = 1

VALIDATION = "validation/mel_distance"


def metrics_path(folder: Path) -> Path:
    return folder / "metrics.jsonl"


def read_metrics(folder: Path) -> list[dict[str, float]]:
    """Each row has `step`, `epoch` and some scalars. A line that a crash cut short is left out."""
    path, rows = metrics_path(folder), []
    for line in path.read_bytes().splitlines() if path.is_file() else ():
        try:
            rows.append(json.loads(line))
        except ValueError:
            continue
    return [row for row in rows if "step" in row]


class MetricsWriter:
    def __init__(self, folder: Path, start: TrainingProgress) -> None:
        """Drops what was recorded after `start`, since those steps are about to be taken again.

        The curves also begin anew when the count of epochs does.
        """
        from torch.utils.tensorboard import SummaryWriter

        self._path = metrics_path(folder)
        kept = [row for row in read_metrics(folder) if row["step"] <= start.step and start.epochs]
        rows = [{"format_version": FORMAT_VERSION}, *kept]
        write_text(self._path, "".join(f"{json.dumps(row)}\n" for row in rows))
        self._board = SummaryWriter(str(folder), purge_step=start.step + 1, flush_secs=10)

    def add(self, progress: TrainingProgress, scalars: Mapping[str, float]) -> None:
        rounded = {name: float(f"{value:.5g}") for name, value in scalars.items()}
        row = {"step": progress.step, "epoch": round(progress.epochs, 4), **rounded}
        with self._path.open("a", encoding="ascii") as file:
            file.write(f"{json.dumps(row)}\n")
        for name, value in scalars.items():
            self._board.add_scalar(name, value, progress.step)

    def close(self) -> None:
        self._board.close()
