"""Taking rumble and any offset out of the input."""

import numpy as np

from rvc.core.audio.filters import high_pass
from rvc.core.audio.spool import BLOCK_SAMPLES, Samples, Spool
from rvc.core.settings.conversion import ConversionSettings
from rvc_infer.stages.stage import AudioStage, Block, Run

_INPUT_PEAK = 0.95
_FILTER_MEMORY_SECONDS = 0.5  # its response has fallen by 400 dB by then
_FILTER_EDGE_SAMPLES = 18


class HighPass(AudioStage):
    place = "content"

    def __init__(self, run: Run, rate: int) -> None:
        super().__init__(run, rate)
        self._sections = high_pass(rate)
        self._state = np.zeros((len(self._sections), 2))

    def process(self, block: Block) -> Samples:
        from scipy import signal

        filtered, self._state = signal.sosfilt(self._sections, block.samples, zi=self._state)
        return np.asarray(filtered, np.float32)

    def whole(self, audio: Spool, source: Spool, settings: ConversionSettings) -> Spool:
        """As RVC does: lower a peak above 0.95, then filter forwards and backwards."""
        from scipy import signal

        self.run.gain = _INPUT_PEAK / max(audio.peak, _INPUT_PEAK)
        result, memory = Spool(self.rate), round(_FILTER_MEMORY_SECONDS * self.rate)
        for start in range(0, len(audio), BLOCK_SAMPLES):
            first = max(start - memory, 0)
            block = audio.read(first, start + BLOCK_SAMPLES + memory) * np.float32(self.run.gain)
            edge = min(_FILTER_EDGE_SAMPLES, len(block) - 1)
            filtered = signal.sosfiltfilt(self._sections, block.astype(np.float64), padlen=edge)
            result.append(filtered[start - first :][:BLOCK_SAMPLES])
        return result
