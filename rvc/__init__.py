"""RVC Studio: make a recording sound like another voice.

Only the names in `__all__` are public. They load on first use, so `import rvc` is instant.
"""

import os
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# These libraries report to their makers unless they find this in the environment when they load.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("GRADIO_ANALYTICS_ENABLED", "False")

# In a checkout infer/, train/, uvr5/ and i18n/ lie beside this package; a wheel holds them inside.
if not (Path(__file__).parent / "infer").is_dir():
    __path__.append(str(Path(__file__).parent.parent))

if TYPE_CHECKING:
    from rvc.core.errors import RvcError
    from rvc.core.events import Notice, Progress
    from rvc.core.settings import ConversionSettings
    from rvc.infer.instant.clone import clone_voice
    from rvc.infer.live.stream import Stream
    from rvc.infer.loading import load_voice
    from rvc.infer.voice import Result, Voice
    from rvc.train.settings import TrainingSettings
    from rvc.workflows.batch import convert_batch
    from rvc.workflows.community.exporting import export_voice
    from rvc.workflows.community.hub_voices import HubVoice, search_voices
    from rvc.workflows.community.importing import import_voice
    from rvc.workflows.cover.task import make_cover
    from rvc.workflows.export_onnx import export_onnx
    from rvc.workflows.separate import separate
    from rvc.workflows.training import Training, slice_audio
    from rvc.workflows.transcribe import transcribe
    from rvc.workflows.voice_tools import edit_voice, extract_voice, merge_voices

_HOMES = {
    "ConversionSettings": "rvc.core.settings",
    "HubVoice": "rvc.workflows.community.hub_voices",
    "Notice": "rvc.core.events",
    "Progress": "rvc.core.events",
    "Result": "rvc.infer.voice",
    "RvcError": "rvc.core.errors",
    "Stream": "rvc.infer.live.stream",
    "Training": "rvc.workflows.training",
    "TrainingSettings": "rvc.train.settings",
    "Voice": "rvc.infer.voice",
    "clone_voice": "rvc.infer.instant.clone",
    "convert_batch": "rvc.workflows.batch",
    "edit_voice": "rvc.workflows.voice_tools",
    "export_onnx": "rvc.workflows.export_onnx",
    "export_voice": "rvc.workflows.community.exporting",
    "extract_voice": "rvc.workflows.voice_tools",
    "import_voice": "rvc.workflows.community.importing",
    "load_voice": "rvc.infer.loading",
    "make_cover": "rvc.workflows.cover.task",
    "merge_voices": "rvc.workflows.voice_tools",
    "search_voices": "rvc.workflows.community.hub_voices",
    "separate": "rvc.workflows.separate",
    "slice_audio": "rvc.workflows.training",
    "transcribe": "rvc.workflows.transcribe",
}

__all__ = [
    "ConversionSettings",
    "HubVoice",
    "Notice",
    "Progress",
    "Result",
    "RvcError",
    "Stream",
    "Training",
    "TrainingSettings",
    "Voice",
    "clone_voice",
    "convert_batch",
    "edit_voice",
    "export_onnx",
    "export_voice",
    "extract_voice",
    "import_voice",
    "load_voice",
    "make_cover",
    "merge_voices",
    "search_voices",
    "separate",
    "slice_audio",
    "transcribe",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rvc' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
