"""The one loader of weight files. It never runs code from a file."""

import json
import pickle
import re
import sys
import warnings
import zipfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from rvc.core.errors import VoiceError, is_out_of_memory
from rvc.core.files import atomic_write

_MAX_HEADER_BYTES = 100 << 20
# Tied weights and compression let a file hold more than its size, but never many times more.
_MOST_GROWTH, _SPARE_BYTES, _OBJECT_BYTES = 4, 16 << 20, 32
_NAMELESS = ("pytorch_model.bin", "model.safetensors", "config.json")


def safetensors_metadata(path: Path) -> dict[str, str] | None:
    """Return a safetensors file's metadata, or None for any other file, whatever its name."""
    with path.open("rb") as file:
        length = int.from_bytes(file.read(8), "little")
        if length > _MAX_HEADER_BYTES or file.peek(1)[:1] != b"{":
            return None
        try:
            return dict(json.loads(file.read(length)).get("__metadata__") or {})
        except (ValueError, TypeError):
            raise damaged(path) from None


def load_checkpoint(path: Path, stand_ins: Sequence[tuple[type, str]] = ()) -> dict[str, Any]:
    """Read a `torch.save` or safetensors file onto the CPU.

    `stand_ins` pairs an inert class with the pickled name that it may replace.
    """
    import torch
    from safetensors.torch import load_file

    is_safetensors = safetensors_metadata(path) is not None
    most_bytes = _MOST_GROWTH * path.stat().st_size + _SPARE_BYTES
    if _unpacked_bytes(path) > most_bytes:
        raise damaged(path)
    # Windows cannot replace or rename a file while its tensors are mapped.
    can_map = str(path).isascii() and sys.platform != "win32"
    try:
        if is_safetensors:
            return dict(load_file(path) if can_map else _load_bytes(path))
        with (
            path.open("rb") as file,
            torch.serialization.safe_globals(list(stand_ins)),
            warnings.catch_warnings(action="ignore"),
        ):
            contents = torch.load(file, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        if named := re.search(r"GLOBAL (\S+)", str(error)):
            raise VoiceError(
                "{name} holds a program object ({what}) and not only weights, so opening it "
                "could run code. Ask its author for a plain .pth or .safetensors file.",
                name=_findable(path),
                what=named[1],
            ) from None
        raise damaged(path) from None
    except Exception as error:  # A damaged file can make the unpickler raise anything.
        if is_out_of_memory(error):
            raise
        if _is_archive_of_voices(path):
            raise VoiceError(
                "{name} is a zip archive. Add it under Add a voice, or with rvc voice import.",
                name=path.name,
            ) from None
        raise damaged(path) from error
    if not isinstance(contents, dict) or _holds_more(contents, most_bytes):
        raise damaged(path)
    return contents


def save_checkpoint(path: Path, contents: dict[str, Any]) -> None:
    import torch

    with atomic_write(path) as file:
        try:
            torch.save(contents, file)
        except RuntimeError as error:
            # torch hides a full disk behind a complaint from its zip writer.
            if isinstance(error.__context__, OSError):
                raise error.__context__ from None
            raise


def damaged(path: Path) -> VoiceError:
    return VoiceError(
        "{name} is damaged, cut short or not a model file. Download or copy it again.",
        name=_findable(path),
    )


def _findable(path: Path) -> str:
    """The user never chose a base model's file, and so has to be told where it is."""
    if "assets" in path.parts and ".cache" not in path.parts:
        return str(path)
    return str(Path(*path.parts[-2:])) if path.name in _NAMELESS else path.name


def _unpacked_bytes(path: Path) -> int:
    with suppress(Exception), zipfile.ZipFile(path) as archive:  # Loading says what is wrong.
        return sum(member.file_size for member in archive.filelist)
    return 0


def _holds_more(contents: object, most_bytes: int) -> bool:
    """A tensor can repeat one number a billion times, and a list can hold itself."""
    import torch

    waiting, held = [contents], 0
    while waiting and held <= most_bytes:
        part = waiting.pop()
        if isinstance(part, torch.Tensor):
            held += part.numel() * part.element_size()
        elif isinstance(part, str | bytes | bytearray):
            held += len(part)
        elif isinstance(part, Mapping | list | tuple | set):
            waiting += [*part, *part.values()] if isinstance(part, Mapping) else part
            held += _OBJECT_BYTES * len(part)
    return held > most_bytes


def _load_bytes(path: Path) -> dict[str, Any]:
    """safetensors cannot open every name that the system can."""
    from safetensors.torch import load

    return load(path.read_bytes())


def _is_archive_of_voices(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return any(name.endswith((".pth", ".safetensors")) for name in archive.namelist())
    except Exception:
        return False
