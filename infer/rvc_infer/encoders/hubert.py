"""Content encoders: HuBERT and wav2vec 2.0, from a transformers folder or a fairseq file."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from rvc.core.audio.spool import Samples
from rvc.core.errors import VoiceError
from rvc.models.assets import folder_weights
from rvc.models.checkpoints import damaged, load_checkpoint
from rvc_infer.encoders.front_end import FrontEnd
from rvc_infer.weights import State, fill, fold_weight_norm

# The last layer that each version of RVC voice reads.
RVC_DEPTH = {"v1": 9, "v2": 12}

_FAIRSEQ_TO_TRANSFORMERS = (
    (r"^(feature_extractor\.conv_layers\.\d)\.0\.", r"\1.conv."),
    (r"^(feature_extractor\.conv_layers\.0)\.2\.", r"\1.layer_norm."),
    (r"^layer_norm\.", "feature_projection.layer_norm."),
    (r"^post_extract_proj\.", "feature_projection.projection."),
    (r"^encoder\.pos_conv\.0\.", "encoder.pos_conv_embed.conv."),
    (r"\.self_attn\.", ".attention."),
    (r"\.self_attn_layer_norm\.", ".layer_norm."),
    (r"\.fc1\.", ".feed_forward.intermediate_dense."),
    (r"\.fc2\.", ".feed_forward.output_dense."),
)


class _FairseqDictionary:
    """Takes the place of the one object that hubert_base.pt pickles, and does nothing."""


class ContentEncoder:
    """Gives one vector per 20 ms. It sees the waveform as it is, without normalisation."""

    def __init__(self, model: Any, projection: nn.Linear | None) -> None:
        self.model = model
        self.projection = projection
        self.front_end = FrontEnd(model.feature_extractor)

    @classmethod
    def load(
        cls, path: Path, depth: int, device: torch.device, dtype: torch.dtype = torch.float32
    ) -> ContentEncoder:
        """Load the first `depth` transformer layers."""
        options, state = _read_folder(path) if path.is_dir() else ({}, _read_fairseq(path))
        with torch.device("meta"):
            model = _build(options, depth)
            projection = nn.Linear(model.config.hidden_size, 256)
        fill(model, state, path.name)
        if "final_proj.weight" not in state:
            return cls(model.to(device, dtype), None)
        fill(nn.ModuleDict({"final_proj": projection}), state, path.name)
        return cls(model.to(device, dtype), projection.to(device, dtype))

    @torch.inference_mode()
    def layers(self, audio: Samples, numbers: Sequence[int]) -> list[Tensor]:
        """Return (frames, width) float32 outputs of layers counted from 1; 0 is their input.

        The audio is at 16 kHz and has at least 400 samples.
        """
        model = self.model
        wave = torch.tensor(audio, device=model.device, dtype=torch.float32)
        projected = model.feature_projection(self.front_end(wave)[None])
        x = projected[0] if isinstance(projected, tuple) else projected
        x = model.encoder.layer_norm(x + model.encoder.pos_conv_embed(x))
        outputs = {0: x}
        for number in range(1, max(numbers) + 1):
            x = model.encoder.layers[number - 1](x)
            if number in numbers:
                outputs[number] = x
        return [outputs[number][0].float() for number in numbers]

    @torch.inference_mode()
    def rvc_features(self, audio: Samples, version: str) -> Tensor:
        """Return the (frames, 256 or 768) features that an RVC voice of this version takes."""
        return self.for_version(self.layers(audio, [RVC_DEPTH[version]])[0], version)

    def for_version(self, features: Tensor, version: str) -> Tensor:
        """Project the output of the version's last layer, if the version wants that."""
        if version == "v2":
            return features
        if self.projection is None:
            raise VoiceError(
                "This encoder has no final_proj layer, which v1 voices need. Use the official "
                "hubert_base: rvc models shows where it goes."
            )
        return self.projection(features.to(self.projection.weight.dtype)).float()


def _build(options: dict[str, Any], depth: int) -> Any:
    from transformers import HubertConfig, HubertModel

    # wav2vec 2.0 base is the same network, so one class serves both. Masking is for training.
    shared = {key: value for key, value in options.items() if key != "model_type"}
    shared.update(num_hidden_layers=depth, mask_time_prob=0.0, mask_feature_prob=0.0)
    model = HubertModel(HubertConfig(**shared))
    nn.utils.parametrize.remove_parametrizations(model.encoder.pos_conv_embed.conv, "weight")
    return model


def _read_folder(folder: Path) -> tuple[dict[str, Any], State]:
    config, weights = folder / "config.json", folder_weights(folder)
    if weights is None or not config.is_file():
        raise VoiceError(
            "{path} is not an encoder. It needs config.json, and model.safetensors or "
            "pytorch_model.bin.",
            path=folder,
        )
    try:
        options = dict(json.loads(config.read_bytes()))
    except (ValueError, TypeError):
        raise damaged(config) from None
    like_base = options.get("feat_extract_norm", "group") == "group" and not (
        options.get("do_stable_layer_norm") or options.get("conv_bias")
    )
    if options.get("model_type") not in ("hubert", "wav2vec2") or not like_base:
        raise VoiceError(
            "{path} is not built like HuBERT base, so no voice can use it. Choose another encoder.",
            path=folder,
        )
    state = {
        re.sub(r"^(hubert|wav2vec2)\.", "", name): tensor
        for name, tensor in load_checkpoint(weights).items()
    }
    return options, fold_weight_norm(state)


def _read_fairseq(path: Path) -> State:
    stand_in = (_FairseqDictionary, "fairseq.data.dictionary.Dictionary")
    tensors = load_checkpoint(path, [stand_in]).get("model")
    if not isinstance(tensors, dict):
        raise damaged(path)
    state = {}
    for name, tensor in tensors.items():
        for pattern, replacement in _FAIRSEQ_TO_TRANSFORMERS:
            name = re.sub(pattern, replacement, name)
        state[name] = tensor
    return fold_weight_norm(state)
