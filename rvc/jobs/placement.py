"""Which processors a task gets, and so which other tasks it must wait for."""

from __future__ import annotations

import sys
from dataclasses import dataclass

from rvc.core.devices import list_devices, list_gpus, unavailable
from rvc.core.task import Task
from rvc.core.workspace import Workspace


@dataclass(frozen=True)
class Placement:
    queues: frozenset[str]
    visible_gpus: str | None  # for CUDA_VISIBLE_DEVICES; None leaves it as it is
    device: str  # as the worker must name it

    @classmethod
    def of(cls, task: Task) -> Placement:
        return cls.on(task.device, task.lane)

    @classmethod
    def on(cls, wanted: str, lane: str) -> Placement:
        # On Windows, auto also lets onnxruntime take any card through DirectML.
        if wanted == "cpu" and list_devices() == ["cpu"] and sys.platform != "win32":
            wanted = "auto"  # the same thing here, so that both share the warm worker
        gpus = {gpu.device: gpu.uuid for gpu in list_gpus()}
        if wanted in ("cpu", "mps") or (wanted == "auto" and not gpus):
            hidden = None if wanted == "auto" else "-1"
            return cls(frozenset([lane]), hidden, wanted)
        names = ["cuda:0"] if wanted in ("auto", "cuda") else wanted.split(",")
        if not all(name in gpus for name in names):
            raise unavailable(wanted)
        chosen = [gpus[name] for name in names]
        renumbered = ",".join(f"cuda:{number}" for number in range(len(chosen)))
        # Staying automatic lets a torch that was built without CUDA fall back to the CPU.
        device = "auto" if wanted == "auto" else renumbered
        return cls(frozenset(chosen), ",".join(chosen), device)

    def environment(self, workspace: Workspace) -> dict[str, str]:
        """What a worker's environment needs, to see this workspace and only these GPUs."""
        gpus = {} if self.visible_gpus is None else {"CUDA_VISIBLE_DEVICES": self.visible_gpus}
        return {"RVC_HOME": str(workspace.root), **gpus}
