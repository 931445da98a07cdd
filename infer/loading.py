"""Opening a voice of any kind."""

from importlib import import_module
from pathlib import Path

from rvc.core.checkpoints import KIND_KEY, safetensors_metadata
from rvc.core.errors import VoiceError
from rvc.core.files import StrPath
from rvc.core.voice_library import find_voice
from rvc.core.workspace import Workspace
from rvc.infer.rendering import Renderer
from rvc.infer.runtime import Runtime
from rvc.infer.voice import Voice

# Each module has `load_renderer(path, runtime)`, which is quick and loads no base model.
_RENDERERS = {
    "rvc": "rvc.infer.classic.renderer",
    "onnx": "rvc.infer.onnx.renderer",
    "instant": "rvc.infer.instant.renderer",
    "light": "rvc.infer.light.renderer",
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
