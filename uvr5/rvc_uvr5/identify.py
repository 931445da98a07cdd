"""What a model that the user brought is for. Its stems say so, and its name is only a hint."""

import hashlib
import json
import zipfile
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote

import yaml

from rvc.core.errors import RvcError
from rvc.core.text import read_text
from rvc.core.workspace import Workspace
from rvc.models.assets import Asset
from rvc_uvr5.settings import Purpose

_HASHED_TAIL_BYTES = 10_000 * 1024
_UVR_DATA = "https://raw.githubusercontent.com/TRvlvr/application_data/main"
# UVR's lists of its models' settings, by their hashes.
UVR_LISTS = {
    ending: Asset(
        name="model_data_new.json",
        purpose="Separation",
        repo=f"{_UVR_DATA}/{kind}_model_data",
        files=("model_data_new.json",),
        path=f"uvr5_weights/{saved_as}",
        megabytes=1,
    )
    for ending, kind, saved_as in (
        (".onnx", "mdx", "model_data_new.json"),
        (".pth", "vr", "vr_model_data_new.json"),
    )
}
_HINTS: dict[str, Purpose] = {
    "kara": "lead", "reverb": "dereverb", "deverb": "dereverb", "echo": "deecho", "noise": "denoise"
}  # fmt: skip
_VOICES = {"vocals", "vocal", "voice", "voices", "speech", "instrumental"}


@dataclass(frozen=True)
class VrModel:
    like: str  # the file name under which pymss knows its network and bands
    stems: tuple[str, ...]
    is_karaoke: bool = False
    voice_stem: str | None = None  # where the stems' names mislead


_ALL_VOCALS = VrModel("2_HP-UVR.pth", ("Instrumental", "Vocals"))
_MAIN_VOCAL = VrModel("2_HP-UVR.pth", ("Instrumental", "Vocals"), is_karaoke=True)
# Those that the RVC WebUI and GPT-SoVITS ship, under names of their own.
_WEBUI_MODELS = {
    "HP2_all_vocals": _ALL_VOCALS,
    "HP2-人声vocals+非人声instrumentals": _ALL_VOCALS,
    # Its mask keeps the voice, where the others' keeps the band.
    "HP3_all_vocals": VrModel("2_HP-UVR.pth", ("Vocals",), voice_stem="Instrumental"),
    "HP5_only_main_vocal": _MAIN_VOCAL,
    "HP5-主旋律人声vocals+其他instrumentals": _MAIN_VOCAL,
    "VR-DeEchoNormal": VrModel("UVR-De-Echo-Normal.pth", ("No Echo",)),
    "VR-DeEchoAggressive": VrModel("UVR-De-Echo-Aggressive.pth", ("No Echo",)),
    "VR-DeEchoDeReverb": VrModel("UVR-DeEcho-DeReverb.pth", ("No Reverb",)),
}


def find_purpose(weights: Path, config: Path, workspace: Workspace) -> Purpose | None:
    """Return None if its stems are not known, or are none that we have a use for."""
    stems: Iterable[str] = ()
    is_karaoke = "kara" in weights.stem.lower()
    if weights.suffix.lower() == ".ckpt":
        with suppress(OSError, RvcError, yaml.YAMLError, LookupError, TypeError, RecursionError):
            training = yaml.load(read_text(config), yaml.BaseLoader)["training"]
            stems = [each for each in training["instruments"] if isinstance(each, str)]
    elif known := identify_vr(weights):
        stems, is_karaoke = known.stems, known.is_karaoke
    elif listed := uvr_settings(weights, config, workspace):
        stems, is_karaoke = [str(listed.get("primary_stem"))], is_karaoke or "is_karaoke" in listed
    words = set(map(plain, stems))
    for hint, purpose in _HINTS.items():
        if any(hint in word for word in words):
            return purpose
    if "dry" in words:  # Models for reverb, echo and noise all call the voice that.
        return hinted_purpose(weights)
    if "lead" in words or (is_karaoke and words & _VOICES):
        return "lead"
    return "vocals" if words & _VOICES and hinted_purpose(weights) is None else None


def hinted_purpose(weights: Path) -> Purpose | None:
    return next((each for hint, each in _HINTS.items() if hint in weights.stem.lower()), None)


def identify_vr(weights: Path) -> VrModel | None:
    """By a known name within its own or the one that it was saved under, else by its size."""
    if weights.suffix.lower() != ".pth":
        return None
    names = [unquote(weights.stem)]  # The WebUI's download script percent-encodes them.
    with suppress(zipfile.BadZipFile, OSError, IndexError), zipfile.ZipFile(weights) as archive:
        names.append(archive.namelist()[0].partition("/")[0])
    published = _published_vr_models()
    known = _WEBUI_MODELS | {Path(each.like).stem: each for each in published}
    for name in map(plain, names):
        if within := [each for each in known if plain(each) in name]:
            return known[max(within, key=len)]
    as_large = [each for each, size in published.items() if size == weights.stat().st_size]
    return as_large[0] if len(as_large) == 1 else None


def uvr_settings(weights: Path, beside: Path, workspace: Workspace) -> dict[str, Any] | None:
    """Read the .json beside a model, else look the model up in UVR's list if that is here."""
    with suppress(OSError, RvcError, ValueError, LookupError, TypeError):
        if beside.is_file():
            return dict(json.loads(read_text(beside)))
        if listing := UVR_LISTS[weights.suffix.lower()].find(workspace):
            with weights.open("rb") as file:
                file.seek(max(weights.stat().st_size - _HASHED_TAIL_BYTES, 0))
                tail = hashlib.md5(file.read(), usedforsecurity=False).hexdigest()
            return dict(json.loads(listing.read_bytes())[tail])
    return None


def plain(text: str) -> str:
    return "".join(filter(str.isalnum, text.lower()))


@cache
def _published_vr_models() -> dict[VrModel, int]:
    """Each with its size in bytes, from pymss's list. Importing pymss would import torch."""
    package = find_spec("pymss")
    assert package and package.origin
    listing = Path(package.origin).with_name("resources") / "model_catalog.json"
    return {
        VrModel(
            PurePosixPath(each["relpath"]).name,
            tuple(each["target_stem"].split("/")),
            each["secondary_category"] in ("vr_karaoke", "vr_backing_vocal"),
        ): each["size_bytes"]
        for each in json.loads(listing.read_bytes())["models"]
        if each["model_type"] == "vr"
    }
