"""Resuming experiments of format version 1, which also trained an input layer for live use."""

from typing import Any

import numpy as np

from rvc_infer.kinds.light.migration import from_version_1

# The optimiser knows parameters by number: the matrices first, and then the others. In each group
# the live input layer's comes second.
_LIVE_PLACE = 1
# Each augmentation was followed by a view for that layer.
_VERSION_1_VIEWS = 5
_KEPT_VIEWS = [0, 1, 3]


def without_live_views(stored: np.ndarray) -> np.ndarray:
    """Take (vectors, views, width) features of either version."""
    return stored[:, _KEPT_VIEWS] if stored.shape[1] == _VERSION_1_VIEWS else stored


def checkpoint_from_version_1(state: dict[str, Any]) -> dict[str, Any]:
    groups = [
        {**group, "params": group["params"][:_LIVE_PLACE] + group["params"][_LIVE_PLACE + 1 :]}
        for group in state["optimizer"]["param_groups"]
    ]
    kept = {number for group in groups for number in group["params"]}
    moments = {key: each for key, each in state["optimizer"]["state"].items() if key in kept}
    optimizer = {"state": moments, "param_groups": groups}
    return {**state, "model": from_version_1(state["model"]), "optimizer": optimizer}
