"""Opening networks of format version 1, which had a second input layer for live use."""

from rvc_infer.weights import State

_LIVE_LAYER = "content_in.1."
_KEPT_LAYER = "content_in.0."
_PER_LAYER = ("content_centre", "content_spread")


def from_version_1(tensors: State) -> State:
    """Keep the layer that plays recordings, which is the clearer one live too."""
    return {
        name.replace(_KEPT_LAYER, "content_in."): (
            tensor[0] if name in _PER_LAYER and tensor.ndim == 2 and len(tensor) else tensor
        )
        for name, tensor in tensors.items()
        if not name.startswith(_LIVE_LAYER)
    }
