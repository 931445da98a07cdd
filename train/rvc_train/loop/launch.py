"""Training on several devices of this machine: one process each.

The members meet through a file, since torchrun's server needs libuv, which torch lacks on Windows.
They write JSON lines to their standard output, and stop when another file appears.
"""

import json
import os
import subprocess
import sys
import tempfile
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any, BinaryIO

from rvc.core.errors import RvcError, Stopped, explain
from rvc.core.events import Event, Notice, Progress, Report
from rvc.core.processes import ProcessId, collect_garbage_rarely, end_with, start_module
from rvc.core.workspace import Workspace
from rvc_i18n import Message
from rvc_train.errors import TrainingError
from rvc_train.experiment.folder import Experiment
from rvc_train.loop import termination
from rvc_train.loop.estimate import Estimate

_PLAN_VARIABLE = "RVC_TRAINING_PLAN"
_MARK = "rvc-event "
_LOOPBACK = {"linux": "lo", "darwin": "lo0"}


def run_process_group(
    experiment: Experiment, devices: list[str], report: Report, dry_run: bool = False
) -> Estimate | None:
    """Train, or only time a few steps. The caller holds the experiment's lock."""
    with tempfile.TemporaryDirectory() as scratch:
        stop_file = Path(scratch, "stop")
        plan = {
            "name": experiment.name,
            "workspace": str(experiment.workspace.root),
            "devices": devices,
            "dry_run": dry_run,
            "stop_file": str(stop_file),
            "parent": asdict(ProcessId.of()),
        }
        with _started(plan, Path(scratch, "meeting")) as lines:
            endings = _relay(lines, report, stop_file)
    if "error" in endings:
        cause = Message.from_json(endings["error"])
        raise TrainingError(cause.template, **cause.values)
    if "stopped" in endings:
        raise Stopped
    if "finished" not in endings:
        raise TrainingError(
            "A training process ended unexpectedly, perhaps for lack of memory. Train again to "
            "go on from the last save; the log may say more."
        )
    return Estimate(**endings["finished"]) if endings["finished"] else None


@contextmanager
def _started(plan: dict[str, Any], meeting_file: Path) -> Iterator[BinaryIO]:
    """Start the members and yield what they say. None outlives the block, or another's failure."""
    size = len(plan["devices"])
    environment = {
        _PLAN_VARIABLE: json.dumps({**plan, "meeting_file": str(meeting_file)}),
        "WORLD_SIZE": str(size),
        "OMP_NUM_THREADS": os.environ.get("OMP_NUM_THREADS", "1"),
    }
    if sys.platform in _LOOPBACK:
        environment["GLOO_SOCKET_IFNAME"] = _LOOPBACK[sys.platform]
    members: dict[subprocess.Popen[bytes], ProcessId] = {}

    def end_all() -> None:
        for identity in members.values():
            identity.kill_tree()

    def watch(member: subprocess.Popen[bytes]) -> None:
        if member.wait():  # Under NCCL the others would wait for it for hours.
            end_all()

    reading, writing = os.pipe()
    with os.fdopen(reading, "rb") as lines:
        try:
            with os.fdopen(writing, "wb") as output:
                for rank in map(str, range(size)):
                    own = {**environment, "RANK": rank, "LOCAL_RANK": rank}
                    member = start_module(
                        __name__, [], own, stdin=subprocess.DEVNULL, stdout=output
                    )
                    members[member] = ProcessId.of(member.pid)
            for member in members:
                threading.Thread(target=watch, args=[member], daemon=True).start()
            yield lines
        finally:
            end_all()
            for member in members:
                member.wait()


def _relay(lines: BinaryIO, report: Report, stop_file: Path) -> dict[str, Any]:
    """Pass events on until the group ends, and return the first ending of each sort."""
    endings: dict[str, Any] = {}
    for line in lines:
        _, marked, text = line.decode(errors="replace").partition(_MARK)
        if not marked:
            continue
        sort, value = json.loads(text)
        try:
            if sort == "progress":
                report(Progress(**value))
            elif sort == "notice":
                report(Notice(Message.from_json(value)))
            else:
                endings.setdefault(sort, value)
        except Stopped:
            stop_file.touch()
    return endings


def _send(sort: str, value: object = None) -> None:
    os.write(1, f"{_MARK}{json.dumps([sort, value])}\n".encode())


def _be_member(plan: dict[str, Any]) -> None:
    from rvc_train.loop import run as loop
    from rvc_train.loop.process_group import process_group

    def report(event: Event) -> None:
        if isinstance(event, Notice):
            _send("notice", event.message.to_json())
        elif isinstance(event, Progress):
            _send("progress", asdict(event))
            if Path(plan["stop_file"]).exists():
                raise Stopped

    with process_group(plan["devices"], plan["meeting_file"]) as group:
        try:
            experiment = Experiment(plan["name"], Workspace(Path(plan["workspace"])))
            estimate = None
            if plan["dry_run"]:
                estimate = asdict(loop.dry_run(experiment, group, report))
            else:
                loop.train(experiment, group, report)
            group.gather(None)  # the leader may still be saving
            _send("finished", estimate)
        except Stopped:
            _send("stopped")
        except Exception as error:
            # Said before leaving the group, so that it precedes the others' complaints.
            _send("error", explain(error).to_json())
            if not isinstance(error, RvcError):
                traceback.print_exc()
            os._exit(1)


if __name__ == "__main__":
    collect_garbage_rarely()
    _plan = json.loads(os.environ[_PLAN_VARIABLE])
    end_with(ProcessId(**_plan["parent"]))
    # A member that died of the signal would take the others along before they had saved.
    with termination.deferred(then_end=False):
        _be_member(_plan)
