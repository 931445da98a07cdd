"""An ONNX voice, ours or the original's: what it is, and running it with noise that we choose."""

from __future__ import annotations

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError

from rvc.core.errors import VoiceError
from rvc.core.records import check_not_newer
from rvc.models.checkpoints import damaged
from rvc.models.onnx_sessions import open_session
from rvc.voices.info import PitchRange, VoiceInfo, fills_unvoiced
from rvc.voices.library import find_index
from rvc_infer.kinds.rvc.architecture import LONGEST_HOP
from rvc_infer.kinds.rvc.config import FEATURE_WIDTHS
from rvc_infer.kinds.rvc.voice_file import FORMAT_VERSION, OUR_KEY, STANDARD_ENCODER
from rvc_infer.pitch.track import Track, coarse_pitch

# Other players bind these by position. A voice without pitch lacks the two in the middle.
INPUTS = ("phone", "phone_lengths", "pitch", "pitchf", "ds", "rnd")
INPUTS_WITHOUT_PITCH = ("phone", "phone_lengths", "ds", "rnd")
_WIDEST_LATENT = 1024
_NOISE_INPUT = "rvc_studio_excitation_noise"


@dataclass(frozen=True)
class VoiceModel:
    info: VoiceInfo
    latent_channels: int
    _session: Any

    @classmethod
    def read(cls, path: Path, device: str) -> VoiceModel:
        try:
            model = onnx.load_from_string(path.read_bytes())
        except DecodeError:
            raise damaged(path) from None
        try:
            info = _describe(model, path)
        except (LookupError, TypeError, ValueError, StopIteration) as error:
            raise VoiceError(
                "{name} is not an RVC voice: an ONNX voice has the inputs {inputs}. Export the "
                "voice's .pth file again.",
                name=path.name,
                inputs=", ".join(INPUTS),
            ) from error
        latent_channels = _size(model.graph.input[-1], 1)
        _expose_noise(model.graph)
        return cls(
            info, latent_channels, open_session(model.SerializeToString(), path.name, device)
        )

    def synthesize(
        self,
        features: np.ndarray,
        f0_hz: Track,
        speaker: int,
        latent_noise: np.ndarray,
        excitation_noise: np.ndarray,
    ) -> np.ndarray:
        """Turn (frames, width) features into (samples,). The latent noise is used as it is."""
        feed = {
            "phone": features[None].astype(np.float32),
            "phone_lengths": np.array([len(features)], np.int64),
            "pitch": coarse_pitch(f0_hz)[None],
            "pitchf": f0_hz[None].astype(np.float32),
            "ds": np.array([speaker], np.int64),
            "rnd": latent_noise[None].astype(np.float32),
            _NOISE_INPUT: excitation_noise.astype(np.float32),
        }
        taken = {each.name: feed[each.name] for each in self._session.get_inputs()}
        return np.asarray(self._session.run(None, taken)[0]).reshape(-1)


def _describe(model: Any, path: Path) -> VoiceInfo:
    """The original records nothing about a voice, so its graph is asked instead."""
    graph = model.graph
    names = tuple(each.name for each in graph.input)
    if names not in (INPUTS, INPUTS_WITHOUT_PITCH):
        raise ValueError(names)
    strides = [
        attribute.ints[-1]
        for node in graph.node
        for attribute in node.attribute
        if node.op_type == "ConvTranspose" and attribute.name == "strides"
    ]
    table = next((each for each in graph.initializer if each.name.endswith("emb_g.weight")), None)
    ours = json.loads({each.key: each.value for each in model.metadata_props}.get(OUR_KEY, "{}"))
    check_not_newer(path, ours.get("format_version", 1), FORMAT_VERSION)
    width = _size(graph.input[0], 2)
    if not 0 < math.prod(strides) <= LONGEST_HOP or _size(graph.input[-1], 1) > _WIDEST_LATENT:
        raise ValueError(strides)
    return VoiceInfo(
        name=path.stem,
        path=path,
        kind="rvc",
        sample_rate=100 * math.prod(strides),
        encoder=ours.get("encoder", STANDARD_ENCODER),
        uses_pitch=names == INPUTS,
        speakers=table.dims[0] if table else 1,
        version=next(version for version, known in FEATURE_WIDTHS.items() if known == width),
        fills_unvoiced=fills_unvoiced(ours, ours.get("notes")),
        pitch_range=ours.get("pitch_range") and PitchRange.model_validate(ours["pitch_range"]),
        index=find_index(path),
        notes=ours.get("notes", ""),
    )


def _size(value: Any, axis: int) -> int:
    return int(value.type.tensor_type.shape.dim[axis].dim_value)


def _expose_noise(graph: Any) -> None:
    """Make an input of the noise that the graph draws itself, so that seed and scale reach it."""
    drawn = [at for at, node in enumerate(graph.node) if node.op_type == "RandomNormalLike"]
    if len(drawn) != 1:
        return
    node, make = graph.node[drawn[0]], onnx.helper.make_node
    shape = make("Shape", node.input, [f"{_NOISE_INPUT}_shape"])
    node.CopyFrom(make("Reshape", [_NOISE_INPUT, *shape.output], node.output))
    graph.node.insert(drawn[0], shape)
    graph.input.append(
        onnx.helper.make_tensor_value_info(_NOISE_INPUT, onnx.TensorProto.FLOAT, [None])
    )
