"""One device, and the base models that are loaded on it."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Hashable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import torch

from rvc.core.confinement import allowed_throughout, is_allowed
from rvc.core.devices import torch_device
from rvc.core.errors import VoiceError
from rvc.core.events import Progress, Report, silent
from rvc.core.files import StrPath, stamp
from rvc.core.processes import release_freed_memory
from rvc.core.settings.conversion import Precision
from rvc.core.workspace import Workspace
from rvc.models.catalogue import ENCODERS
from rvc_infer.accel.compact import store_compactly
from rvc_infer.encoders.hubert import ContentEncoder

T = TypeVar("T")

# For the whole process: transformers fails when two threads import its models at once.
_loading = threading.RLock()


class Runtime:
    def __init__(
        self,
        workspace: Workspace,
        device: torch.device,
        directml: bool = False,
        compact: bool = True,
    ) -> None:
        self._compact = compact and device.type == "cpu"
        self.workspace = workspace
        self.device = device
        self.onnx_device = "auto" if directml else str(device)
        self._loaded: dict[Hashable, tuple[object, Any]] = {}

    @staticmethod
    def shared(workspace: StrPath | Workspace | None = None, device: str = "auto") -> Runtime:
        """Return the process's runtime, so that all voices share their base models."""
        # DirectML serves onnxruntime only, so on Windows "auto" is more than torch's choice.
        directml = device == "auto" and sys.platform == "win32"
        return _shared(Workspace.locate(workspace), torch_device(device), directml)

    def dtype(self, precision: Precision) -> torch.dtype:
        half = precision == "auto" and self.device.type == "cuda" and _is_good_at_half(self.device)
        return torch.float16 if half else torch.float32

    def save_memory(self, network: torch.nn.Module) -> None:
        if self._compact:
            store_compactly(network)
        release_freed_memory()

    def remember(
        self, key: Hashable, load: Callable[[], T], file: Callable[[], Path | None] | None = None
    ) -> T:
        """Load once, and again whenever the `file` that it comes from has changed."""

        def version() -> object:
            path = file and file()
            return path and stamp(path)

        with _loading:
            if key not in self._loaded or self._loaded[key][0] != version():
                self._loaded.pop(key, None)
                loaded = load()
                self._loaded[key] = version(), loaded
            return cast(T, self._loaded[key][1])

    def encoder(
        self, name: str, depth: int, precision: Precision = "auto", report: Report = silent
    ) -> ContentEncoder:
        """Load the first `depth` layers of an encoder, given its name or its path."""
        path = self._encoder_path(name, report)

        def load() -> ContentEncoder:
            report(Progress("Loading the encoder"))
            encoder = ContentEncoder.load(path, depth, self.device, self.dtype(precision))
            self.save_memory(encoder.model.encoder)
            return encoder

        return self.remember(("encoder", name, depth, self.dtype(precision)), load, lambda: path)

    def _encoder_path(self, name: str, report: Report) -> Path:
        if name in ENCODERS:
            return ENCODERS[name].fetch(self.workspace, report)
        if name and is_allowed(Path(name)) and Path(name).exists():
            return allowed_throughout(Path(name))
        raise VoiceError(
            "There is no encoder called {name}. Choose one of {choices}, or a folder.",
            name=name,
            choices=", ".join(ENCODERS),
        )


@cache
def _shared(workspace: Workspace, device: torch.device, directml: bool) -> Runtime:
    return Runtime(workspace, device, directml)


def _is_good_at_half(device: torch.device) -> bool:
    """Cards before Volta are slow in float16, and the GTX 16 series is known to give NaN."""
    recent = torch.cuda.get_device_capability(device) >= (7, 0)
    return recent and "GTX 16" not in torch.cuda.get_device_name(device)
