"""The noise gate: the voice is muted while the input is quiet."""

from rvc.core.audio.spool import Samples
from rvc.core.settings.conversion import ConversionSettings
from rvc_infer.frames import CONTENT_RATE_HZ, FRAMES_PER_SECOND
from rvc_infer.stages.stage import AudioStage, Block, frame_powers, ramped

_OFF_DB = -90
_HOLD_FRAMES = 15
_CLOSING_PER_FRAME = 0.25


class NoiseGate(AudioStage):
    place = "output"
    _gain, _quiet_frames = 0.0, _HOLD_FRAMES

    def is_on(self, settings: ConversionSettings) -> bool:
        return settings.gate_db > _OFF_DB

    def process(self, block: Block) -> Samples:
        heard, gains = frame_powers(block.source, CONTENT_RATE_HZ), [self._gain]
        threshold = 10 ** (block.settings.gate_db / 10) * self.run.gain**2
        for frame in range(len(block.samples) * FRAMES_PER_SECOND // self.rate):
            is_loud = heard[frame : frame + 3].max() > threshold  # It opens just before the sound.
            self._quiet_frames = 0 if is_loud else self._quiet_frames + 1
            is_held = self._quiet_frames < _HOLD_FRAMES
            self._gain = 1.0 if is_held else max(self._gain - _CLOSING_PER_FRAME, 0)
            gains.append(self._gain)
        return ramped(block.samples, gains)
