"""Analysed references, kept on disk because the encoder takes seconds over each."""

import contextlib
import hashlib
import zipfile
from pathlib import Path

import numpy as np

from rvc.core.events import Report
from rvc.core.files import atomic_write
from rvc.infer.instant.features import matching_layer
from rvc.infer.instant.reference import ANALYSIS_VERSION, Reference
from rvc.infer.instant.voice_file import VoiceFile
from rvc.infer.runtime import Runtime

_VOICES_KEPT = 20


def load_reference(voice: VoiceFile, runtime: Runtime, report: Report) -> Reference:
    if not voice.has_recording:
        return Reference.exported_in(voice)
    layer = matching_layer(voice.info.encoder)
    encoder = runtime.encoder(voice.info.encoder, layer, report=report)
    key = hashlib.sha256(ascii((voice.checksum, layer, ANALYSIS_VERSION)).encode())
    # Its biases tell this encoder from another that has since been saved under its name.
    for name, tensor in encoder.model.named_parameters():
        if name.endswith(".bias"):
            key.update(tensor.detach().cpu().half().numpy().tobytes())
    path = runtime.workspace.cache / "instant" / f"{key.hexdigest()[:32]}.npz"
    if cached := _read(path):
        return cached
    reference = Reference.analyse(voice.speech(), encoder, layer, report)
    # A workspace that is full or read-only costs time, but must not stop a conversion.
    with contextlib.suppress(OSError):
        _write(path, reference)
    return reference


def write_without_recording(source: Path, target: Path, runtime: Runtime, report: Report) -> None:
    """Write what playing needs, for handing on."""
    voice = VoiceFile.read(source)
    voice.holding(vars(load_reference(voice, runtime, report).unordered()), target).write()


def _read(path: Path) -> Reference | None:
    try:
        with path.open("rb") as file, np.load(file) as arrays:
            return Reference(**arrays)
    except (OSError, ValueError, TypeError, EOFError, zipfile.BadZipFile):
        return None


def _write(path: Path, reference: Reference) -> None:
    with atomic_write(path) as file:
        np.savez(file, **vars(reference))
    oldest_first = sorted(path.parent.glob("[!.]*.npz"), key=lambda each: each.stat().st_mtime)
    for stale in oldest_first[:-_VOICES_KEPT]:
        stale.unlink()
