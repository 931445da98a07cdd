"""Taking background noise out of what the voice hears."""

from rvc.core.audio.spool import Samples
from rvc.core.settings.conversion import ConversionSettings
from rvc_infer.denoiser import DELAY_FRAMES, Denoiser
from rvc_infer.frames import FRAME_SAMPLES
from rvc_infer.stages.stage import AudioStage, Block, ramped


class Denoise(AudioStage):
    place, delay_samples = "content", DELAY_FRAMES * FRAME_SAMPLES
    _denoiser: Denoiser | None = None
    _strength = 0.0
    # Turned on in a running stream, it fades in once it has heard enough to fill its delay.
    _is_audible, _heard_samples = True, 0

    def is_on(self, settings: ConversionSettings) -> bool:
        return settings.denoise > 0

    def process(self, block: Block) -> Samples:
        self._denoiser = self._denoiser or Denoiser(self.rate)
        self._strength = block.settings.denoise
        clean = self._denoiser(block.samples, self._strength)
        if self._is_audible:
            return clean
        self._is_audible = self._heard_samples >= self.delay_samples
        self._heard_samples += len(clean)
        return _faded(block.samples, clean) if self._is_audible else block.samples

    def skip(self, block: Block) -> Samples:
        fading = self._denoiser if self._is_audible else None
        self._denoiser, self._is_audible, self._heard_samples = None, False, 0
        if fading is None:
            return block.samples
        return _faded(fading(block.samples, self._strength), block.samples)


def _faded(old: Samples, new: Samples) -> Samples:
    return ramped(old, [1, 0]) + ramped(new, [0, 1])
