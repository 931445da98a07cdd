"""The kinds of voice. To add one, write its renderer and add a line to KINDS."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rvc.core.errors import VoiceError
from rvc.models.assets import Asset
from rvc.models.catalogue import CONTENTVEC, WAV2VEC2
from rvc.models.checkpoints import safetensors_metadata
from rvc_i18n import mark

# Our own voices are safetensors whose metadata has this key, beside "format_version".
KIND_KEY = "rvc_studio_kind"


@dataclass(frozen=True)
class VoiceKind:
    name: str
    label: str
    suffix: str
    # A module with `load_renderer(path, runtime)`, which is quick and loads no base model, and
    # `shareable(path, scratch, runtime, report)`, which gives the file that an export holds.
    renderer: str
    encoder: Asset = WAV2VEC2  # unless the voice names another
    is_rvc: bool = False  # Other programs play it, and its index is a file of its own.
    has_weights: bool = False  # It can be merged, and exported to ONNX.
    ignores: tuple[str, ...] = ("index_file", "encoder")  # settings that do not apply
    enough_seconds: int = 300  # of speech to make it from; with less, the report card asks for more
    # If it can be trained: a module with `load_encoder(settings, runtime, report)` and
    # `make_trainer(experiment, group)`. The rest is for those kinds only.
    trainer: str = ""
    state_files: tuple[str, ...] = ()  # A checkpoint is PREFIX_<step>.pth for each, the main first.
    curves: Mapping[str, str] = field(default_factory=dict)  # the scalars to draw, with labels
    usual: Mapping[str, Any] = field(default_factory=dict)  # training settings of its own
    feature_megabytes: int = 10  # for each minute of sound
    # What is said when a new experiment, {name}, becomes this kind without an NVIDIA card.
    without_card: str = ""
    # Set if it is one speaker and follows pitch: how an experiment that asks otherwise is refused.
    one_speaker_only: str = ""

    @property
    def goes_by_the_clock(self) -> bool:
        """Its training usually ends at a time limit, and not at a number of epochs."""
        return bool(self.usual.get("minutes"))


KINDS = {
    kind.name: kind
    for kind in (
        VoiceKind(
            "rvc", "RVC", ".pth", "rvc_infer.kinds.rvc.renderer",
            encoder=CONTENTVEC, is_rvc=True, has_weights=True, ignores=(),
            trainer="rvc_train.kinds.rvc.trainer", state_files=("G", "D"),
            curves={
                "loss/g/mel": mark("Spectrum (mel)"),
                "loss/g/kl": mark("Content (KL)"),
                "loss/g/fm": mark("Detail (features)"),
                "loss/d/total": mark("Critic (discriminator)"),
            },
            without_card=mark(
                "{name} will be an RVC voice, which takes days without an NVIDIA card. The kind "
                "light takes minutes."
            ),
        ),
        VoiceKind(
            "onnx", "RVC", ".onnx", "rvc_infer.kinds.rvc.onnx.renderer",
            encoder=CONTENTVEC, is_rvc=True, ignores=(),
        ),
        VoiceKind(
            "light", mark("Light"), ".safetensors", "rvc_infer.kinds.light.renderer",
            trainer="rvc_train.kinds.light.trainer", state_files=("L",), feature_megabytes=40,
            curves={"loss/envelope": mark("Envelope")},
            usual={"minutes": 20, "epochs": 20_000},
            without_card=mark(
                "{name} will be a light voice, which trains without an NVIDIA card. For an RVC "
                "voice, choose the kind rvc."
            ),
            one_speaker_only=mark(
                'A light voice is one speaker, and follows pitch. For {name}, turn "One speaker '
                'per subfolder" off and "Follow pitch" on, or choose the kind rvc.'
            ),
        ),
        VoiceKind(
            "instant", mark("Instant"), ".safetensors", "rvc_infer.kinds.instant.renderer",
            enough_seconds=45,
        ),
    )
}  # fmt: skip
TRAINABLE = {name: kind for name, kind in KINDS.items() if kind.trainer}


def kind_of(path: Path) -> VoiceKind:
    """The community's files do not say what they are, and ours do."""
    community_kind = "onnx" if path.suffix.lower() == KINDS["onnx"].suffix else "rvc"
    name = (safetensors_metadata(path) or {}).get(KIND_KEY, community_kind)
    if name not in KINDS:
        raise VoiceError(
            "{name} is a kind of voice ({kind}) that this version does not know. Update RVC "
            "Studio.",
            name=path.name,
            kind=name,
        )
    return KINDS[name]
