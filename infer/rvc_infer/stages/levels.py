"""The gain of live output: the noise gate, and following the speaker's loudness."""

import numpy as np

from rvc.core.audio.spool import Samples
from rvc.core.settings.live import LiveSettings
from rvc_infer.frames import FRAME_SAMPLES

_MEMORY_FRAMES = 30  # of the loudness, so that it follows phrases and not syllables
_HOLD_FRAMES = 15
_CLOSING_PER_FRAME = 0.25
_LARGEST_GAIN = 10.0


class Leveller:
    def __init__(self) -> None:
        self._heard = self._made = self._open = self._gain = 0.0
        self._quiet_frames = _HOLD_FRAMES

    def __call__(
        self, output: Samples, source: Samples, frames: int, settings: LiveSettings
    ) -> Samples:
        """`source` is the 16 kHz input from where this output starts, up to now."""
        heard = np.square(source.reshape(-1, FRAME_SAMPLES)).mean(axis=1)
        made = np.square(output.reshape(frames, -1)).mean(axis=1)
        gains = [self._gain]
        for frame in range(frames):
            # The voice's look-ahead lets the gate open just before the sound.
            is_loud = heard[frame : frame + 3].max() > 10 ** (settings.gate_db / 10)
            self._quiet_frames = 0 if is_loud else self._quiet_frames + 1
            is_held = self._quiet_frames < _HOLD_FRAMES
            self._open = 1.0 if is_held else max(self._open - _CLOSING_PER_FRAME, 0)
            self._heard += (heard[frame] - self._heard) / _MEMORY_FRAMES
            self._made += (self._open * made[frame] - self._made) / _MEMORY_FRAMES
            ratio = min(np.sqrt(self._heard / (self._made + 1e-12)), _LARGEST_GAIN)
            gains.append(self._open * ratio ** (1 - settings.envelope_mix))
        self._gain = gains[-1]
        gain = np.interp(
            np.linspace(0, frames, len(output), endpoint=False), range(frames + 1), gains
        )
        return np.asarray(output * gain, np.float32)
