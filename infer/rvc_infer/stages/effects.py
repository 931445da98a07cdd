"""A preset of effects on the new voice."""

from collections.abc import Callable

from rvc.core.audio.effects import (
    Filters,
    Limiter,
    Space,
    tone_filters,
    with_limiter,
    with_space,
    with_tone,
)
from rvc.core.audio.spool import Samples, Spool
from rvc.core.presets import load_preset
from rvc.core.settings.conversion import ConversionSettings
from rvc_infer.stages.stage import AudioStage, Block


class Effects(AudioStage):
    place = "mix"
    _name = ""

    def is_on(self, settings: ConversionSettings) -> bool:
        return settings.effects != "none"

    def process(self, block: Block) -> Samples:
        if block.settings.effects != self._name:
            self._name = block.settings.effects
            effects, rate = load_preset(self._name, workspace=self.run.runtime.workspace), self.rate
            tone, limiter = Filters(tone_filters(effects, rate), rate), Limiter(effects, rate)
            self._steps: list[Callable[[Samples], Samples]] = [tone, Space(effects, rate), limiter]
            self.delay_samples = limiter.delay_samples
        samples = block.samples
        for step in self._steps:
            samples = step(samples)
        return samples

    def whole(self, audio: Spool, source: Spool, settings: ConversionSettings) -> Spool:
        effects = load_preset(settings.effects, workspace=self.run.runtime.workspace)
        return with_limiter(with_space(with_tone(audio, effects), effects), effects)
