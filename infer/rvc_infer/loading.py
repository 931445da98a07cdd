"""Opening a voice of any kind."""

from importlib import import_module
from pathlib import Path

from rvc.core.errors import VoiceError
from rvc.core.files import StrPath
from rvc.core.workspace import Workspace
from rvc.models.checkpoints import KIND_KEY, safetensors_metadata
from rvc.voices.library import find_voice
from rvc_infer.engine.rendering import Renderer
from rvc_infer.runtime import Runtime
from rvc_infer.voice import Voice

# Each module has `load_renderer(path, runtime)`, which is quick and loads no base model.
_RENDERERS = {
    "rvc": "rvc_infer.kinds.rvc.renderer",
    "onnx": "rvc_infer.kinds.rvc.onnx.renderer",
    "instant": "rvc_infer.kinds.instant.renderer",
    "light": "rvc_infer.kinds.light.renderer",
}


def load_voice(
    voice: StrPath, *, device: str = "auto", workspace: StrPath | Workspace | None = None
) -> Voice:
    """Open a voice by its name in `weights/`, or by its path."""
    runtime = Runtime.shared(workspace, device)
    return Voice(load_renderer(find_voice(voice, runtime.workspace), runtime), runtime)


def load_renderer(path: Path, runtime: Runtime) -> Renderer:
    community_kind = "onnx" if path.suffix.lower() == ".onnx" else "rvc"
    kind = (safetensors_metadata(path) or {}).get(KIND_KEY, community_kind)
    if kind not in _RENDERERS:
        raise VoiceError(
            "{name} is a kind of voice ({kind}) that this version does not know. Update RVC "
            "Studio.",
            name=path.name,
            kind=kind,
        )
    renderer: Renderer = import_module(_RENDERERS[kind]).load_renderer(path, runtime)
    return renderer
