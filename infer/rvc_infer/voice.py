"""The library's two objects: a voice, and the result of converting with it."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from rvc.core.audio.decode import Recording, read_recording, recording_from_samples
from rvc.core.audio.encode import CONVERTED_TAG, write_audio
from rvc.core.audio.media import Depth, MediaInfo
from rvc.core.audio.spool import Samples, Spool
from rvc.core.errors import AudioError
from rvc.core.events import Event, Notice, Progress, Report, silent
from rvc.core.files import StrPath, expand_home
from rvc.core.outputs import refuse_overwriting
from rvc.core.settings.conversion import AudioFormat, ConversionSettings
from rvc.core.settings.live import LiveSettings
from rvc.core.workspace import Workspace
from rvc.voices.info import VoiceInfo
from rvc.voices.saved_settings import fill_in, read_settings, settings_path, write_settings
from rvc_infer.engine.offline import Pipeline, Pitch
from rvc_infer.engine.rendering import Renderer
from rvc_infer.frames import CONTENT_RATE_HZ
from rvc_infer.runtime import Runtime

if TYPE_CHECKING:
    from rvc_infer.engine.streaming import Stream


class Result:
    """Converted audio. A long one stays on disk until `samples` is read."""

    def __init__(
        self,
        audio: Spool,
        pitch: Pitch,
        notices: list[str],
        source: MediaInfo | None,
        depth: Depth | None,
        timings: dict[str, float],
    ) -> None:
        self._audio = audio
        self._pitch = pitch
        self._source, self._depth = source, depth
        self.sample_rate = audio.rate
        self.seconds = audio.seconds
        self.semitones = pitch.semitones
        self.notices = notices
        self.timings = timings

    @property
    def samples(self) -> Samples:
        """Mono float32, between -1 and 1 unless the source was a float file that went beyond."""
        return self._audio.read()

    def save(self, path: StrPath, format: AudioFormat | None = None) -> Path:
        """Write a file, tagged as converted, in the format that its ending names."""
        target = expand_home(path)
        refuse_overwriting(target, self._source.path if self._source else None)
        write_audio(target, self._audio, format, CONVERTED_TAG, self._source, self._depth)
        return target


class Voice:
    """A loaded voice of any kind. Get one from `load_voice`."""

    def __init__(self, renderer: Renderer, runtime: Runtime) -> None:
        self._renderer = renderer
        self._runtime = runtime

    @property
    def info(self) -> VoiceInfo:
        return self._renderer.info

    @property
    def workspace(self) -> Workspace:
        return self._runtime.workspace

    @property
    def device(self) -> str:
        return self._runtime.onnx_device

    @property
    def saved_settings(self) -> dict[str, Any]:
        return read_settings(settings_path(self.info.path, self._runtime.workspace))

    def save_settings(self, **settings: Any) -> None:
        """Replace the settings that this voice starts from. With none given, forget them."""
        write_settings(settings_path(self.info.path, self._runtime.workspace), settings)

    def __repr__(self) -> str:
        return f"<{self.info.kind} voice {self.info.name!r}, {self.info.sample_rate} Hz>"

    def convert(
        self,
        source: StrPath | tuple[np.ndarray, int],
        settings: ConversionSettings | None = None,
        *,
        report: Report = silent,
        **changes: Any,
    ) -> Result:
        """Convert a file, or a pair of samples and their rate.

        Keyword arguments are fields of `ConversionSettings`, and override `settings`. Without
        `settings`, the voice's saved ones fill in the rest.
        """
        notices: list[str] = []

        def listen(event: Event) -> None:
            if isinstance(event, Notice):
                notices.append(str(event))
            report(event)

        if settings is None:
            changes = fill_in(changes, self.saved_settings, listen)
        chosen = (settings or ConversionSettings()).changed(**changes)
        report(Progress("Reading the recording"))
        recording = _read(source, listen)
        pipeline = Pipeline(self._renderer, self._runtime, chosen, listen)
        audio, pitch = pipeline.run(recording, listen)
        return Result(audio, pitch, notices, recording.media, chosen.depth, pipeline.timings)

    def stream(
        self,
        input_rate: int = 48_000,
        output_rate: int | None = None,
        *,
        report: Report = silent,
        **settings: Any,
    ) -> Stream:
        """Open a live stream. It takes the settings of `convert`, and gate_db, bypass and cache."""
        from rvc_infer.engine.streaming import Stream

        chosen = LiveSettings.of(**fill_in(settings, self.saved_settings, report))
        return Stream(
            self._renderer,
            self._runtime,
            chosen,
            int(input_rate),
            int(output_rate or input_rate),
            report,
        )


def _read(source: StrPath | tuple[np.ndarray, int], report: Report) -> Recording:
    if isinstance(source, tuple):
        samples, rate = source
        return recording_from_samples(np.asarray(samples), rate, CONTENT_RATE_HZ)
    if isinstance(source, np.ndarray):
        raise AudioError("Give samples together with their rate: convert((samples, 44100)).")
    return read_recording(expand_home(source), CONTENT_RATE_HZ, report=report)
