"""The original's arguments and results, in our terms."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rvc.core.paths import expand_home
from rvc.core.settings.conversion import ConversionSettings, output_rate_or_own
from rvc.voices.kinds import kind_of

# Its rmvpe is our auto, which takes rmvpe too, and says so when it has to take another.
_PITCH_METHODS = {"rmvpe": "auto", "rmvpe_gpu": "auto"}


def conversion_values(
    sid: int,
    f0_up_key: float,
    f0_method: str,
    f0_file: Any,
    index_file: Any,
    index_rate: float,
    filter_radius: int,
    resample_sr: int,
    rms_mix_rate: float,
    protect: float,
) -> dict[str, Any]:
    """Return fields of ConversionSettings."""
    return {
        "speaker": sid,
        "semitones": f0_up_key,
        "pitch_method": _PITCH_METHODS.get(f0_method, f0_method),
        "pitch_file": as_path(f0_file) if f0_file else None,
        "index_file": as_path(index_file) if index_file else None,
        "index_rate": index_rate,
        "filter_radius": filter_radius,
        "output_rate": output_rate_or_own(resample_sr),
        "envelope_mix": rms_mix_rate,
        "protect": protect,
        "bit_depth": "16",
    }


def settings_for(voice: Path, values: Mapping[str, Any]) -> ConversionSettings:
    """The original takes no index unless it is given one, and knows no saved settings."""
    settings = ConversionSettings.of(**dict(ConversionSettings.of(**values)))
    if kind_of(voice).is_rvc and not settings.index_file:
        return settings.changed(index_rate=0)
    return settings


def as_path(file: Any) -> Path:
    """Its callers pass text, a path, or an open file."""
    return expand_home(file if isinstance(file, str | os.PathLike) else file.name).absolute()


def original_times(timings: Mapping[str, float]) -> dict[str, float]:
    return {"npy": timings["features"], "f0": timings["pitch"], "infer": timings["rendering"]}


def as_int16(samples: NDArray[np.floating]) -> NDArray[np.int16]:
    return np.clip(np.round(samples * 32768), -32768, 32767).astype(np.int16)
