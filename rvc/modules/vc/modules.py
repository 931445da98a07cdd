"""The original's `VC`."""

import logging
import os
import traceback
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from rvc.core.audio.folders import find_recordings
from rvc.core.errors import VoiceError, explain
from rvc.core.outputs import keep_earlier
from rvc.core.paths import StrPath, numbered_names
from rvc.modules.arguments import as_int16, as_path, conversion_values, original_times, settings_for
from rvc_infer.kinds.rvc.voice_file import STANDARD_ENCODER
from rvc_infer.runtime import Runtime
from rvc_infer.voice import Result, Voice, load_voice

_log = logging.getLogger(__name__)


class VC:
    def __init__(self) -> None:
        runtime = Runtime.of()
        is_half = runtime.dtype("auto").itemsize == 2
        self.config = SimpleNamespace(device=str(runtime.device), is_half=is_half)
        self.tgt_sr: int | None = None
        self.n_spk: int | None = None
        self.version: str | None = None
        self.if_f0: int | None = None
        self._voice: Voice | None = None

    def get_vc(self, sid: StrPath, *to_return_protect: float) -> tuple[int, list[float], str]:
        """Load a voice. Return its number of speakers, two protect values, and its index."""
        self._voice = load_voice(sid, device=self.config.device)
        info = self._voice.info
        self.tgt_sr, self.n_spk = info.sample_rate, info.speakers
        self.version, self.if_f0 = info.version, int(info.uses_pitch)
        is_given = info.uses_pitch and len(to_return_protect) >= 2
        protect = list(to_return_protect[:2]) if is_given else [0.5, 0.33]
        return info.speakers, protect, str(info.index or "")

    def vc_inference(
        self,
        sid: int,
        input_audio_path: Any,
        f0_up_key: float = 0,
        f0_method: str = "rmvpe",
        f0_file: Any = None,
        index_file: Any = None,
        index_rate: float = 0.75,
        filter_radius: int = 3,
        resample_sr: int = 0,
        rms_mix_rate: float = 0.25,
        protect: float = 0.33,
        hubert_path: StrPath | None = None,
    ) -> tuple[Any, Any, Any, str | None]:
        """Return (rate, int16 samples, times, None), or (None, None, None, a traceback)."""
        try:
            values = conversion_values(
                sid, f0_up_key, f0_method, f0_file, index_file, index_rate, filter_radius,
                resample_sr, rms_mix_rate, protect,
            )  # fmt: skip
            result = self._convert(as_path(input_audio_path), values, hubert_path)
        except Exception as error:
            _log.warning("%s", error)
            return None, None, None, traceback.format_exc()
        return result.sample_rate, as_int16(result.samples), original_times(result.timings), None

    def vc_multi(
        self,
        sid: int,
        paths: Iterable[Any] | StrPath,
        opt_root: StrPath,
        f0_up_key: float = 0,
        f0_method: str = "rmvpe",
        f0_file: Any = None,
        index_file: Any = None,
        index_rate: float = 0.75,
        filter_radius: int = 3,
        resample_sr: int = 0,
        rms_mix_rate: float = 0.25,
        protect: float = 0.33,
        output_format: str = "wav",
        hubert_path: StrPath | None = None,
    ) -> Iterator[str]:
        """Convert files or a folder. After each, yield all `name->status` lines so far."""
        values = conversion_values(
            sid, f0_up_key, f0_method, f0_file, index_file, index_rate, filter_radius,
            resample_sr, rms_mix_rate, protect,
        )  # fmt: skip
        given = map(as_path, [paths] if isinstance(paths, str | os.PathLike) else paths)
        folder = as_path(opt_root)
        sources = [s for p in given for s in (find_recordings(p, folder) if p.is_dir() else [p])]
        lines, written = [], set()
        for source in sources:
            names = (f"{name}.{output_format}" for name in numbered_names(source.name))
            written.add(name := next(name for name in names if name not in written))
            try:
                result = self._convert(source, values, hubert_path)
                if (folder / name).is_file():  # The original's callers count on this very name.
                    keep_earlier(folder / name)
                result.save(folder / name)
                lines.append(f"{source.name}->Success")
            except Exception as error:
                lines.append(f"{source.name}->{explain(error)}")
            yield "\n".join(lines)

    def _convert(self, source: Path, values: dict[str, Any], hubert: StrPath | None) -> Result:
        if self._voice is None:
            raise VoiceError("Load a voice with get_vc first.")
        info = self._voice.info
        settings = settings_for(info.path, values)
        if hubert and info.encoder == STANDARD_ENCODER:
            settings = settings.changed(encoder=str(as_path(hubert)))
        result = self._voice.convert(source, settings)
        for said in result.notices:
            _log.warning("%s", said)
        return result
