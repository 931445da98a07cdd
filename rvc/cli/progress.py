"""Showing progress: one bar on a terminal, and a few plain lines anywhere else."""

import sys
import time

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn
from rich.table import Column

_LINE_EVERY_SECONDS = 30
_SHORTEST_GAP_SECONDS = 1
_STEPS = 4


class Bar:
    def __init__(self) -> None:
        label = Column(no_wrap=True, overflow="ellipsis", ratio=1)
        self._bar = Progress(
            BarColumn(24),
            TaskProgressColumn(),
            TextColumn("{task.fields[left]}", markup=False),
            TextColumn("{task.description}", markup=False, table_column=label),
            console=Console(file=sys.stderr),
            transient=True,
            expand=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self._task = self._bar.add_task("", total=None, left="")

    def show(self, stage: str, detail: str, share: float | None, left: str) -> None:
        # Without a total the bar pulses. `update` cannot take one away.
        self._bar.tasks[0].total = None if share is None else 1
        self._bar.update(
            self._task, description=f"{stage} {detail}", completed=share or 0, left=left
        )
        self._bar.start()

    def clear(self) -> None:
        if self._bar.live.is_started:
            self._bar.stop()


class Lines:
    """Names each stage once, and then says when it has passed another quarter."""

    def __init__(self) -> None:
        self._steps: dict[str, int] = {}
        self._printed_at = 0.0

    def show(self, stage: str, detail: str, share: float | None, left: str) -> None:
        step, waited = int(_STEPS * (share or 0)), time.monotonic() - self._printed_at
        is_further = step > self._steps.get(stage, step)
        is_due = step == _STEPS or waited > _SHORTEST_GAP_SECONDS
        if stage not in self._steps or (is_further and is_due) or waited > _LINE_EVERY_SECONDS:
            done = f"{share:.0%}" if share and share >= 0.01 else ""
            parts = (stage, detail, done, left and f"({left})")
            print(" ".join(filter(None, parts)), file=sys.stderr, flush=True)
            self._steps[stage], self._printed_at = step, time.monotonic()

    def clear(self) -> None:
        """Lines stay."""
