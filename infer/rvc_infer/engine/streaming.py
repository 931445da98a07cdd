"""The streaming engine: blocks of audio in, the same in another voice out, for every kind."""

from typing import Any

import numpy as np
import torch
from scipy import signal

from rvc.core.audio.spool import Samples
from rvc.core.errors import AudioError, SettingsError, VoiceError
from rvc.core.events import Report, silent
from rvc.core.settings.live import ADJUSTABLE, LiveSettings
from rvc_infer.accel.compact import store_widely
from rvc_infer.engine.contract import Window
from rvc_infer.engine.joining import crossfade
from rvc_infer.engine.offline import with_known_speaker
from rvc_infer.engine.rendering import Renderer
from rvc_infer.engine.resampling import BlockResampler
from rvc_infer.frames import CONTENT_RATE_HZ, FRAME_SAMPLES, FRAMES_PER_SECOND
from rvc_infer.pitch.methods import PitchTracker, load_tracker
from rvc_infer.pitch.rmvpe import RmvpeTracker
from rvc_infer.pitch.streaming import AutomaticPitch, newest_pitch
from rvc_infer.pitch.track import transpose
from rvc_infer.runtime import Runtime
from rvc_infer.stages.conditioning import HIGH_PASS_HZ
from rvc_infer.stages.levels import Leveller

STEP_SECONDS = 0.02  # blocks are multiples of this
LONGEST_BLOCK_STEPS = 75
_WINDOW_FRAMES = 420
_NEURAL_PITCH_CONTEXT_FRAMES = 16


class Stream:
    """Get one from `Voice.stream`. It is for one thread at a time, and holds nothing to close."""

    def __init__(
        self,
        renderer: Renderer,
        runtime: Runtime,
        settings: LiveSettings,
        input_rate: int,
        output_rate: int,
        report: Report = silent,
    ) -> None:
        for rate in (input_rate, output_rate):
            check_rate(rate)
        if settings.pitch_file:
            raise SettingsError("A pitch file cannot be used live. Leave it out.")
        settings = with_known_speaker(settings, renderer.info, report)
        self.input_rate, self.output_rate, self.settings = input_rate, output_rate, settings
        self._voice = renderer.info
        self._render = renderer.open_stream(settings, report)
        self._tracker = (
            _load_live_tracker(runtime, settings, report) if self._voice.uses_pitch else None
        )
        self._to_content = BlockResampler(input_rate, CONTENT_RATE_HZ)
        self._to_output = BlockResampler(self._voice.sample_rate, output_rate)
        self._dry_to_output = BlockResampler(input_rate, output_rate)
        self._high_pass = signal.butter(5, HIGH_PASS_HZ, "high", fs=CONTENT_RATE_HZ, output="sos")
        self._filter_state = np.zeros((len(self._high_pass), 2))
        self._waiting = np.zeros(0, np.float32)
        self._audio = np.zeros(_WINDOW_FRAMES * FRAME_SAMPLES, np.float32)
        self._f0_hz = np.zeros(_WINDOW_FRAMES)
        self._automatic = AutomaticPitch(self._voice.pitch_range)
        self._leveller = Leveller()
        self._was_bypassed = settings.bypass

    @property
    def delay_seconds(self) -> float:
        """How far the output lags the input, before the wait for a block and its computing."""
        return 0 if self.settings.bypass else self._render.delay_frames / FRAMES_PER_SECOND

    def change(self, **changes: Any) -> None:
        """Change pitch, formant, index rate, the gate or bypass from the next block on."""
        wanted = self.settings.changed(**changes)
        if fixed := needs_new_stream(self.settings, wanted):
            raise SettingsError(
                "{name} cannot change while a stream runs. Open a new one.", name=fixed[0]
            )
        self.settings = wanted

    def push(self, block: np.ndarray) -> Samples:
        """Take mono float samples, and return as much audio as is ready.

        Any length will do: what exceeds a multiple of 20 ms waits for the next call. Each call
        has a fixed cost, so longer blocks take less work in all.
        """
        block = np.asarray(block)
        if block.ndim != 1 or block.dtype.kind != "f":
            raise AudioError("Give a stream one-dimensional arrays of floats between -1 and 1.")
        # One broken sample must not poison the state.
        self._waiting = np.append(
            self._waiting, np.nan_to_num(block).clip(-4, 4).astype(np.float32)
        )
        step = round(self.input_rate * STEP_SECONDS)
        ready, self._waiting = np.split(self._waiting, [len(self._waiting) // step * step])
        size = LONGEST_BLOCK_STEPS * step
        with torch.inference_mode():
            pieces = [self._convert(ready[at : at + size]) for at in range(0, len(ready), size)]
        return np.concatenate([ready[:0], *pieces])

    def _convert(self, block: Samples) -> Samples:
        settings = self.settings
        window = self._hear(block, settings)
        voice, frames = self._render(window, settings), window.fresh_frames
        if not np.isfinite(voice).all():
            raise VoiceError(
                "{name} gave samples that are not numbers. Set the precision to exact; if that "
                "does not help, the voice is broken.",
                name=self._voice.name,
            )
        source = self._audio[-(frames + self._render.delay_frames) * FRAME_SAMPLES :]
        wet = self._to_output(self._leveller(voice, source, frames, settings))
        dry = self._dry_to_output(block)
        old, new = (dry if bypassed else wet for bypassed in (self._was_bypassed, settings.bypass))
        self._was_bypassed = settings.bypass
        return (new if old is new else crossfade(old, new)).clip(-1, 1)

    def _hear(self, block: Samples, settings: LiveSettings) -> Window:
        fresh, self._filter_state = signal.sosfilt(
            self._high_pass, self._to_content(block), zi=self._filter_state
        )
        frames = len(fresh) // FRAME_SAMPLES
        self._audio = np.append(self._audio[len(fresh) :], fresh.astype(np.float32))
        self._f0_hz = np.append(self._f0_hz[frames:], np.zeros(frames))
        if self._tracker:
            is_neural = settings.cache and self._tracker.method in ("rmvpe", "fcpe", "crepe")
            extra = _NEURAL_PITCH_CONTEXT_FRAMES * is_neural
            fill = settings.fill_unvoiced or self._voice.fills_unvoiced
            newest = newest_pitch(self._tracker, self._audio, frames, fill, extra)
            self._f0_hz[-len(newest) :] = newest
        semitones = settings.semitones + self._automatic(
            self._f0_hz[-frames - 2 : -2], settings.auto_pitch
        )
        return Window(self._audio, self._f0_hz, transpose(self._f0_hz, semitones), frames)


def needs_new_stream(old: LiveSettings, new: LiveSettings) -> list[str]:
    """Name the settings that differ and cannot change in a running stream."""
    return [name for name, value in new if value != getattr(old, name) and name not in ADJUSTABLE]


def check_rate(rate: int) -> None:
    if rate % 50 or not 8000 <= rate <= 192_000:
        raise SettingsError(
            "Live audio cannot run at {rate} Hz. Use a usual rate, such as 44100 or 48000.",
            rate=rate,
        )


def _load_live_tracker(runtime: Runtime, settings: LiveSettings, report: Report) -> PitchTracker:
    method = settings.pitch_method
    if method == "auto" and runtime.device.type == "cpu":
        method = "pm"  # On short blocks the networks would cost more than a light voice itself.
    tracker = load_tracker(runtime, method, precision=settings.precision, report=report)
    if isinstance(tracker.track, RmvpeTracker):
        store_widely(tracker.track.network)
    return tracker
