"""The separation models: those that download on first use, and those in `assets/uvr5_weights/`.

To add a model, add a line to CATALOGUE. Paths and sizes are those of pymss's catalogue, and the
MDX-Net settings those of UVR's.
"""

from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Literal

from rvc.core.confinement import allowed_beside, is_allowed
from rvc.core.devices import list_devices
from rvc.core.environment import SEPARATOR_FOLDERS, named_places
from rvc.core.errors import SettingsError
from rvc.core.events import Report
from rvc.core.paths import expand_home, natural_key
from rvc.core.workspace import Workspace
from rvc.models.assets import Asset
from rvc_i18n import mark
from rvc_uvr5.identify import find_purpose, hinted_purpose
from rvc_uvr5.settings import REMOVED, Purpose

Architecture = Literal["RoFormer", "VR", "MDX-Net"]

FOLDERS = ("uvr5_weights", "pymss_weights")
_ARCHITECTURES: dict[str, Architecture] = {".ckpt": "RoFormer", ".pth": "VR", ".onnx": "MDX-Net"}
_PYMSS = "baicai1145/pymss"
_UVR = "https://github.com/TRvlvr/model_repo/releases/download/all_public_uvr_models"
_UVR_LICENCE = mark("MIT, with credit to UVR and its developers")


@dataclass(frozen=True)
class MdxSettings:
    """The sizes of its input are read from the model itself."""

    fft_size: int
    compensation: float
    stem: str  # the one that the network gives


@dataclass(frozen=True)
class Model:
    name: str
    purpose: Purpose
    architecture: Architecture
    files: tuple[Asset, ...] | Path  # its weights first; a path for a model that the user brought
    published_sdr_db: float | None = None
    licence: str | None = None
    mdx: MdxSettings | None = None
    is_candidate: bool = True  # Else it is used only when asked for: its purpose may be a guess.

    def is_here(self, workspace: Workspace) -> bool:
        return isinstance(self.files, Path) or all(file.find(workspace) for file in self.files)

    @property
    def megabytes(self) -> int:
        if isinstance(self.files, Path):
            return round(self.files.stat().st_size / 1e6)
        return self.files[0].megabytes

    def fetch(self, workspace: Workspace, report: Report) -> tuple[Path, Path]:
        """Return its weights, and where its configuration is if it has one."""
        if not isinstance(self.files, Path):
            paths = [file.fetch(workspace, report) for file in self.files]
            return paths[0], paths[-1]
        return self.files, allowed_beside(_config_of(self.files), self.files)


def _entry(
    purpose: Purpose,
    source: str,
    file: str,
    megabytes: int,
    sdr_db: float | None = None,
    licence: str | None = None,
    mdx: MdxSettings | None = None,
    saved_as: str | None = None,
) -> Model:
    weights = PurePosixPath(file)
    name = weights.stem if saved_as is None else PurePosixPath(saved_as).parent.name
    architecture = _ARCHITECTURES[weights.suffix]

    def asset(remote: PurePosixPath) -> Asset:
        home, *others = (f"{folder}/{saved_as or remote.name}" for folder in FOLDERS)
        elsewhere = (*others, f"{FOLDERS[1]}/{remote}")
        named = tuple((setting, saved_as or remote.name) for setting in SEPARATOR_FOLDERS)
        return Asset(name, "Separation", source, (str(remote),), home, megabytes, elsewhere, named)

    remotes = [weights, weights.with_suffix(".yaml")] if architecture == "RoFormer" else [weights]
    return Model(name, purpose, architecture, tuple(map(asset, remotes)), sdr_db, licence, mdx)


# For each purpose, the best comes first.
CATALOGUE = (
    _entry(
        "vocals",
        _PYMSS,
        "vocal/vocal_extraction/model_bs_roformer_ep_368_sdr_12.9628.ckpt",
        639,
        12.10,
    ),
    _entry("vocals", _PYMSS, "vocal/vocal_extraction/Kim_MelBandRoformer.ckpt", 913, 10.98, "MIT"),
    _entry(
        "vocals",
        _UVR,
        "UVR-MDX-NET-Voc_FT.onnx",
        67,
        10.15,
        _UVR_LICENCE,
        MdxSettings(7680, 1.021, "Vocals"),
    ),
    _entry(
        "vocals",
        _PYMSS,
        "legacy_vr/vr_vocal_extraction/4_HP-Vocal-UVR.pth",
        127,
        8.35,
        _UVR_LICENCE,
    ),
    _entry(
        "lead",
        _PYMSS,
        "karaoke/model_mel_band_roformer_karaoke_aufr33_viperx_sdr_10.1956.ckpt",
        913,
        8.45,
    ),
    _entry(
        "lead",
        _UVR,
        "UVR_MDXNET_KARA_2.onnx",
        53,
        5.43,
        _UVR_LICENCE,
        MdxSettings(5120, 1.065, "Instrumental"),
    ),
    _entry("lead", _PYMSS, "legacy_vr/vr_karaoke/5_HP-Karaoke-UVR.pth", 127, 5.20, _UVR_LICENCE),
    _entry(
        "dereverb",
        _PYMSS,
        "reverb_echo_control/dereverb/dereverb_mel_band_roformer_anvuew_sdr_19.1729.ckpt",
        913,
        licence="GPL-3.0",
    ),
    _entry("dereverb", _PYMSS, "legacy_vr/vr_deecho_dereverb/UVR-DeEcho-DeReverb.pth", 224),
    _entry(
        "dereverb",
        "lj1995/VoiceConversionWebUI",
        "uvr5_weights/onnx_dereverb_By_FoxJoy/vocals.onnx",
        67,
        mdx=MdxSettings(6144, 1.035, "Reverb"),
        saved_as="onnx_dereverb_By_FoxJoy/vocals.onnx",
    ),
    _entry("deecho", _PYMSS, "legacy_vr/vr_deecho/UVR-De-Echo-Normal.pth", 127),
    _entry("denoise", _PYMSS, "legacy_vr/vr_denoise/UVR-DeNoise.pth", 127),
)


def list_models(workspace: Workspace) -> dict[str, Model]:
    models = {model.name: model for model in CATALOGUE}
    for folder in (*named_places(*SEPARATOR_FOLDERS), *(workspace.assets / f for f in FOLDERS)):
        for path in sorted(folder.glob("[!.]*"), key=natural_key):
            if path.suffix.lower() in _ARCHITECTURES and path.is_file() and path.stem not in models:
                models[path.stem] = _brought(path, workspace)
    return models


def choose_model(step: str, workspace: Workspace, device: str = "auto") -> Model:
    """Resolve a purpose, a model's name or a path."""
    models = list_models(workspace)
    if step in REMOVED:
        # RoFormers take many times a song's length on a CPU. What is here beats a download.
        slow = "RoFormer" if is_cpu(device) else None
        suitable = (m for m in models.values() if m.purpose == step and m.is_candidate)
        return min(suitable, key=lambda m: (not m.is_here(workspace), m.architecture == slow))
    path = expand_home(step)
    if path.suffix.lower() in _ARCHITECTURES and is_allowed(path) and path.is_file():
        return _brought(path.absolute(), workspace, models.get(path.stem))
    if found := models.get(step) or models.get(path.stem):
        return found
    raise SettingsError(
        "There is no separation model called {name}. Choose a purpose ({purposes}), a model that "
        "rvc uvr --list shows, or a .ckpt, .pth or .onnx file.",
        name=step,
        purposes=", ".join(REMOVED),
    )


def is_cpu(device: str) -> bool:
    return (list_devices()[0] if device == "auto" else device) == "cpu"


def _brought(path: Path, workspace: Workspace, namesake: Model | None = None) -> Model:
    mdx = namesake.mdx if namesake else None
    purpose = namesake.purpose if namesake and mdx else None
    purpose = purpose or find_purpose(path, _config_of(path), workspace)
    architecture = _ARCHITECTURES[path.suffix.lower()]
    guess = purpose or hinted_purpose(path) or "vocals"
    # The RVC WebUI leaves its VR models in this folder, and a download does better than those.
    is_candidate = bool(purpose) and architecture != "VR"
    return Model(path.stem, guess, architecture, path, mdx=mdx, is_candidate=is_candidate)


def _config_of(weights: Path) -> Path:
    endings = (".yaml", ".yml", ".ckpt.yaml") if weights.suffix.lower() == ".ckpt" else (".json",)
    beside = [weights.with_name(weights.stem + ending) for ending in endings]
    return next(filter(Path.is_file, beside), beside[0])
