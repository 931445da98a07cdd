"""A network and its optimiser as RVC's G and D files hold them."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from rvc.core.errors import VoiceError
from rvc_infer.weights import State, classic_spelling

_SPEAKER_TABLE = "emb_g.weight"


def parameters_by_name(network: nn.Module) -> State:
    """In the optimiser's order, and spelled as in RVC's files."""
    return classic_spelling(dict(network.named_parameters()))


def load_weights(network: nn.Module, checkpoint: Mapping[str, Any], file_name: str) -> None:
    """Copy every tensor, or none. Only the speaker table may differ in its number of rows."""
    stored = checkpoint.get("model")
    if not isinstance(stored, dict):
        raise VoiceError(
            "{name} is not a training checkpoint. Choose a pretrained G or D file, not a "
            "finished voice.",
            name=file_name,
        )
    stored, parameters = classic_spelling(stored), parameters_by_name(network)
    for name in (*parameters, *stored):
        found, wanted, first = stored.get(name), parameters.get(name), int(name == _SPEAKER_TABLE)
        if (
            wanted is None
            or not isinstance(found, Tensor)
            or found.shape[first:] != wanted.shape[first:]
        ):
            raise VoiceError(
                "{name} was made for another network (see {tensor}). Check that G and D are not "
                "swapped, and that the version, sample rate, pitch setting and size are its own.",
                name=file_name,
                tensor=name,
            )
        if not found.isfinite().all():
            raise VoiceError(
                "{name} holds values that are not numbers. Use another.", name=file_name
            )
    with torch.no_grad():
        for name, parameter in parameters.items():
            _copy_rows(parameter, stored[name])


def load_moments(
    optimizer: torch.optim.Optimizer, network: nn.Module, checkpoint: Mapping[str, Any]
) -> None:
    """Restore AdamW by name: a file numbers its state in the order of its own tensors."""
    names = list(classic_spelling(checkpoint["model"]))
    stored = {names[number]: each for number, each in checkpoint["optimizer"]["state"].items()}
    state = {}
    for number, (name, parameter) in enumerate(parameters_by_name(network).items()):
        if name in stored:
            state[number] = {"step": torch.tensor(float(stored[name]["step"]))}
            for key in ("exp_avg", "exp_avg_sq"):
                if stored[name][key].shape[1:] != parameter.shape[1:]:
                    raise ValueError(name)
                state[number][key] = _copy_rows(torch.zeros_like(parameter), stored[name][key])
    optimizer.load_state_dict({**optimizer.state_dict(), "state": state})


def checkpoint_of(
    network: nn.Module, optimizer: torch.optim.Optimizer, epoch: int, learning_rate: float
) -> dict[str, Any]:
    state = optimizer.state_dict()
    # RVC's scheduler asks for initial_lr, and its optimiser is not fused.
    groups = [
        {**group, "initial_lr": learning_rate, "fused": None} for group in state["param_groups"]
    ]
    return {
        "model": classic_spelling(network.state_dict()),
        "iteration": epoch,
        "optimizer": {**state, "param_groups": groups},
        "learning_rate": learning_rate,
    }


def _copy_rows(target: Tensor, source: Tensor) -> Tensor:
    rows = min(len(target), len(source))
    target[:rows] = source[:rows]
    return target
