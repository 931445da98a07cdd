"""Which kind of voice an experiment trains, and how, when nobody has said."""

from collections.abc import Mapping
from typing import Any

from rvc.core.devices import list_gpus
from rvc.voices.kinds import KINDS
from rvc_i18n import Message, message
from rvc_train.settings import TrainingSettings, device_names

_RVC_ONLY = (
    "version", "encoder", "speaker_folders", "from_scratch", "pretrained_generator",
    "pretrained_discriminator",
)  # fmt: skip


def suited_kind(device: str = "auto") -> str:
    first = device_names(device)[0]
    return "rvc" if first.startswith("cuda") or (first == "auto" and list_gpus()) else "light"


def usual_settings(kind: str) -> dict[str, Any]:
    """This kind's value of each setting whose default depends on the kind."""
    plain, keys = TrainingSettings(), {key for each in KINDS.values() for key in each.usual}
    return {key: KINDS[kind].usual.get(key, getattr(plain, key)) for key in sorted(keys)}


def implies_rvc(changes: Mapping[str, Any]) -> bool:
    return any(changes.get(name) for name in _RVC_ONLY) or changes.get("uses_pitch") is False


def reason_for(kind: str, device: str, name: str) -> Message:
    if kind == suited_kind(device) == "rvc":
        return message("An NVIDIA card was found, so rvc suits: it works in every RVC program.")
    return Message(KINDS[kind].without_card, {"name": name})
