"""The original's `UVR`."""

import tempfile
from pathlib import Path
from typing import Any

import soundfile

from rvc.core.audio.folders import find_recordings
from rvc.core.environment import SEPARATOR_FOLDERS, named_places
from rvc.core.files import scratch_folder
from rvc.core.paths import StrPath
from rvc.core.workspace import Workspace
from rvc.modules.arguments import as_path
from rvc.workflows.separation import separate
from rvc_uvr5.catalogue import list_models


class UVR:
    def uvr_wrapper(
        self,
        audio_path: Any,
        agg: int = 10,
        model_name: StrPath | None = None,
        temp_dir: StrPath | None = None,
    ) -> list[tuple[Any, Any, int, int]]:
        """Return (instrumental, vocals, rate, agg) for a file, or for each in a folder."""
        source, results = as_path(audio_path), []
        for path in find_recordings(source) if source.is_dir() else [source]:
            with scratch_folder(Path(temp_dir or tempfile.gettempdir())) as scratch:
                stems = separate(
                    path, scratch, steps=model_name or _first_model(), aggressiveness=agg
                )
                (rest, rate), (vocals, _) = (
                    soundfile.read(stem, dtype="int16") for stem in stems.values()
                )
            results.append((rest, vocals, rate, agg))
        return results


def _first_model() -> str:
    """The first under `weight_uvr5_root`, else the best for vocals."""
    known = list_models(Workspace.locate())
    files = (file for place in named_places(*SEPARATOR_FOLDERS) for file in sorted(place.glob("*")))
    return next((file.stem for file in files if file.stem in known), "vocals")
