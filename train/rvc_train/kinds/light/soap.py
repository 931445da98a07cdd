"""SOAP (Vyas et al., 2024): Adam in the eigenbasis of each matrix's gradient covariance.

A CPU allows only a few thousand steps, in which plain Adam never reaches the faint directions that
hold a spectrum's detail.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM = 0.9
_SQUARES_DECAY = 0.98
_COVARIANCE_DECAY = 0.95
_LONGEST_SIDE = 512  # a longer one keeps its own axes
_STEPS_PER_COVARIANCE = 3
_STEPS_PER_BASIS = 30
_EARLY_BASES = (0, 3, 9, 18)


class Soap(torch.optim.Optimizer):
    def __init__(self, groups: Iterable[dict[str, Any]]) -> None:
        super().__init__(groups, {"lr": 0.0, "weight_decay": 0.0})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                direction = _direction(self.state[weight], weight.grad)
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.sub_(direction, alpha=group["lr"])


def _direction(state: dict[str, Any], gradient: Tensor) -> Tensor:
    if not state:
        _begin(state, gradient)
    steps = state["steps"]
    if steps % _STEPS_PER_COVARIANCE == 0:
        for axis, covariance in state["covariances"].items():
            rows = gradient.T if axis else gradient
            covariance.addmm_(rows, rows.T, beta=_COVARIANCE_DECAY)
    if state["bases"] and (steps in _EARLY_BASES or steps % _STEPS_PER_BASIS == 0):
        _renew_bases(state)
    state["steps"] = steps = steps + 1
    turned = _turn(gradient, state["bases"])
    mean = state["mean"].lerp_(turned, 1 - _MOMENTUM)
    squares = state["squares"].lerp_(turned.square(), 1 - _SQUARES_DECAY)
    unbias = (1 - _SQUARES_DECAY**steps) ** 0.5 / (1 - _MOMENTUM**steps)
    return _turn(mean * unbias / squares.sqrt().add_(1e-9), state["bases"], back=True)


def _begin(state: dict[str, Any], gradient: Tensor) -> None:
    sides = enumerate(gradient.shape if gradient.ndim == 2 else ())
    eyes = {axis: torch.eye(size).to(gradient) for axis, size in sides if size <= _LONGEST_SIDE}
    state.update(
        steps=0,
        mean=torch.zeros_like(gradient),
        squares=torch.zeros_like(gradient),
        bases=eyes,
        covariances={axis: 1e-12 * eye for axis, eye in eyes.items()},
    )


def _eigenvectors(matrix: Tensor) -> Tensor:
    """Apple's GPUs have no kernel for this."""
    return torch.as_tensor(torch.linalg.eigh(matrix.cpu() if matrix.is_mps else matrix)[1]).to(
        matrix
    )


def _renew_bases(state: dict[str, Any]) -> None:
    """Take the new eigenvectors, and carry both of Adam's moments over to them."""
    bases = {
        axis: _eigenvectors(each / each.trace() + 1e-8 * torch.eye(len(each)).to(each))
        for axis, each in state["covariances"].items()
    }
    changes = {axis: state["bases"][axis].T @ basis for axis, basis in bases.items()}
    shares = {axis: change.square() for axis, change in changes.items()}
    state.update(
        bases=bases, mean=_turn(state["mean"], changes), squares=_turn(state["squares"], shares)
    )


def _turn(matrix: Tensor, bases: dict[int, Tensor], back: bool = False) -> Tensor:
    if 0 in bases:
        matrix = (bases[0] if back else bases[0].T) @ matrix
    if 1 in bases:
        matrix = matrix @ (bases[1].T if back else bases[1])
    return matrix
