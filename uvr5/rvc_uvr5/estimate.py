"""How long a separation will take: as measured on this machine, else a rough figure."""

from collections.abc import Sequence
from contextlib import suppress

from rvc.core.events import clock
from rvc.core.records import Record
from rvc.core.workspace import Workspace
from rvc_i18n import Message, message
from rvc_uvr5.catalogue import Model, is_cpu

# Seconds of work per second of audio, on a modest machine.
_ROUGH_ON_CPU = {"RoFormer": 12.0, "VR": 3.0, "MDX-Net": 1.5}
_ROUGH_ON_GPU = 0.25
_SHORTEST_MEASURED_SECONDS = 10
_RECORD_NAME = "separation-speed.json"


class _Speeds(Record):
    rates: dict[str, float] = {}


def estimate(models: Sequence[Model], seconds: float, workspace: Workspace, device: str) -> Message:
    measured = [_measured(workspace).get(_key(model, device)) for model in models]
    rough = [_ROUGH_ON_CPU[m.architecture] if is_cpu(device) else _ROUGH_ON_GPU for m in models]
    time = clock(seconds * sum(rate or guess for rate, guess in zip(measured, rough, strict=True)))
    if all(measured):
        return message(
            "Separating {length} of audio will take about {time}.", length=clock(seconds), time=time
        )
    return message(
        "Separating {length} of audio may take about {time}: a rough guess until the first run.",
        length=clock(seconds),
        time=time,
    )


def remember_speed(
    model: Model, seconds: float, work_seconds: float, workspace: Workspace, device: str
) -> None:
    if seconds >= _SHORTEST_MEASURED_SECONDS:
        rates = _measured(workspace) | {_key(model, device): work_seconds / seconds}
        with suppress(OSError):
            _Speeds(rates=rates).write(workspace.cache / _RECORD_NAME)


def _measured(workspace: Workspace) -> dict[str, float]:
    return _Speeds.read_or_new(workspace.cache / _RECORD_NAME).rates


def _key(model: Model, device: str) -> str:
    return f"{model.name} on {'cpu' if is_cpu(device) else 'gpu'}"
