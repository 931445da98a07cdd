"""The stages of one recording or stream, sorted by their places."""

from rvc.core.audio.spool import Samples, Spool
from rvc.core.settings.conversion import ConversionSettings
from rvc_infer.frames import CONTENT_RATE_HZ
from rvc_infer.stages.order import STAGES
from rvc_infer.stages.stage import AudioStage, Block, PitchStage, Place, Run


class Chain:
    def __init__(self, run: Run, input_rate: int) -> None:
        rates = {"input": input_rate, "content": CONTENT_RATE_HZ}
        self.run = run
        self.pitch = [each(run) for each in STAGES if issubclass(each, PitchStage)]
        self._audio = [
            each(run, rates.get(each.place, run.voice.sample_rate))
            for each in STAGES
            if issubclass(each, AudioStage)
        ]

    def delay_seconds(self, settings: ConversionSettings) -> float:
        return sum(each.delay_samples / each.rate for each in self._audio if each.is_on(settings))

    def process(
        self, place: Place, samples: Samples, source: Samples, settings: ConversionSettings
    ) -> Samples:
        for stage in self._at(place):
            step = stage.process if stage.is_on(settings) else stage.skip
            samples = step(Block(samples, settings, source))
        return samples

    def whole(
        self, place: Place, audio: Spool, source: Spool, settings: ConversionSettings
    ) -> Spool:
        for stage in self._at(place):
            if stage.is_on(settings):
                audio = stage.whole(audio, source, settings)
        return audio

    def _at(self, place: Place) -> list[AudioStage]:
        return [each for each in self._audio if each.place == place]
