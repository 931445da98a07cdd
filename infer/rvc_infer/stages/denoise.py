"""Taking background noise out of what the voice hears."""

from functools import cached_property

from rvc.core.audio.spool import Samples
from rvc.core.settings.conversion import ConversionSettings
from rvc_infer.denoiser import DELAY_FRAMES, Denoiser
from rvc_infer.frames import FRAME_SAMPLES
from rvc_infer.stages.stage import AudioStage, Block


class Denoise(AudioStage):
    place, delay_samples = "content", DELAY_FRAMES * FRAME_SAMPLES

    def is_on(self, settings: ConversionSettings) -> bool:
        return settings.denoise > 0

    def process(self, block: Block) -> Samples:
        return self._denoiser(block.samples, block.settings.denoise)

    @cached_property
    def _denoiser(self) -> Denoiser:
        return Denoiser(self.rate)
