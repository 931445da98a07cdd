"""The file of a light voice: its network, its units to retrieve from, and its statistics."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor

from rvc.core.files import atomic_write
from rvc.core.records import check_not_newer
from rvc.models.checkpoints import damaged, load_checkpoint, safetensors_metadata
from rvc.voices.header import header, read_info
from rvc.voices.info import VoiceInfo
from rvc_infer.kinds.light.migration import from_version_1
from rvc_infer.kinds.light.network import Network, Shape
from rvc_infer.spectral.statistics import Gaussian
from rvc_infer.weights import check_fits, missing_tensor

FORMAT_VERSION = 2
SAMPLE_RATES = (16_000, 24_000, 32_000, 40_000, 48_000)

_WIDEST = 4096


@dataclass(frozen=True)
class VoiceFile:
    info: VoiceInfo
    network: Network
    units: Tensor  # (vectors, unit width), of the recordings that it learnt from
    vowels: Gaussian  # of those recordings' envelopes

    @classmethod
    def read(cls, path: Path) -> VoiceFile:
        metadata = safetensors_metadata(path) or {}
        info, shape = _read_header(path, metadata)
        tensors = {name: tensor.float() for name, tensor in load_checkpoint(path).items()}
        if int(metadata["format_version"]) == 1:
            tensors = from_version_1(tensors)
        # The header is believed only as far as the file is large enough for such a network.
        widest = max(shape.width, shape.content_width, shape.unit_width)
        if shape.width * widest > sum(tensor.numel() for tensor in tensors.values()):
            raise damaged(path)
        # Building a network draws random weights, which must not disturb the caller's generator.
        with torch.random.fork_rng(devices=[]):
            network = Network(shape)
        check_fits(network, tensors, path.name)
        network.load_state_dict(tensors, strict=False)
        bands = len(network.envelope_centre)
        units = _checked(path, tensors, "units", (None, shape.unit_width))
        vowels = Gaussian(
            _checked(path, tensors, "vowel_mean", (bands,)).double().numpy(),
            _checked(path, tensors, "vowel_covariance", (bands, bands)).double().numpy(),
            float(_checked(path, tensors, "vowel_frames", ())),
        )
        return cls(info, network.eval().requires_grad_(False), units, vowels)

    def write(self) -> None:
        info = self.info
        tensors = {**self.network.state_dict(), "units": self.units}
        metadata = header(info.kind, info.encoder, info.pitch_range, info.notes) | {
            "format_version": str(FORMAT_VERSION),
            "shape": json.dumps(asdict(self.network.shape)),
        }
        narrow = {name: each.detach().cpu().half().contiguous() for name, each in tensors.items()}
        statistics = {
            f"vowel_{name}": torch.tensor(value, dtype=torch.float32).contiguous()
            for name, value in vars(self.vowels).items()
        }
        with atomic_write(info.path) as file:
            file.write(safetensors.torch.save(narrow | statistics, metadata))


def _checked(
    path: Path, tensors: dict[str, Tensor], name: str, sizes: tuple[int | None, ...]
) -> Tensor:
    if (tensor := tensors.get(name)) is None:
        raise missing_tensor(path.name, name)
    fits = tensor.ndim == len(sizes) and all(
        size in (None, found) for size, found in zip(sizes, tensor.shape, strict=True)
    )
    if not (fits and tensor.numel() and tensor.isfinite().all()):
        raise damaged(path)
    return tensor


def _read_header(path: Path, metadata: dict[str, str]) -> tuple[VoiceInfo, Shape]:
    try:
        check_not_newer(path, int(metadata["format_version"]), FORMAT_VERSION)
        shape = Shape(**json.loads(metadata["shape"]))
        widths = shape.content_width, shape.width, shape.unit_width
        is_whole = all(type(number) is int for number in (shape.sample_rate, *widths))
        is_sane = shape.sample_rate in SAMPLE_RATES and 0 < min(widths) <= max(widths) <= _WIDEST
        if not (is_whole and is_sane):
            raise damaged(path)
        return read_info(path, metadata, shape.sample_rate), shape
    except (KeyError, ValueError, TypeError):
        raise damaged(path) from None
