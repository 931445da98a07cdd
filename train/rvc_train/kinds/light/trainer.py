"""The recipe of a light voice, as the shared training loop sees it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rvc.core.audio.bandwidth import rate_holding
from rvc.core.audio.resample import fit_length, resample
from rvc.core.audio.spool import Samples
from rvc.core.events import Report, notice
from rvc.voices.info import PitchRange
from rvc_infer.frames import FRAMES_PER_SECOND
from rvc_infer.kinds.light.features import ENCODER, LAYERS
from rvc_infer.kinds.light.network import Prosody, Shape
from rvc_infer.kinds.light.post_filter import vowel_weights
from rvc_infer.kinds.light.vocoder import Vocoder
from rvc_infer.kinds.light.voice_file import SAMPLE_RATES, VoiceFile, describe
from rvc_infer.kinds.rvc.voice_file import OUR_KEY
from rvc_infer.runtime import Runtime
from rvc_infer.spectral.statistics import Gaussian
from rvc_infer.weights import check_fits
from rvc_train.dataset.check import typical_bandwidth_hz
from rvc_train.experiment.clips import Clip, read_array
from rvc_train.experiment.folder import Experiment
from rvc_train.experiment.progress import TrainingProgress
from rvc_train.kinds.light.examples import Batch, Examples
from rvc_train.kinds.light.features import TakeEncoder, split_take
from rvc_train.kinds.light.learner import Learner, rate_share
from rvc_train.kinds.light.migration import checkpoint_from_version_1
from rvc_train.kinds.trainers import Encode
from rvc_train.loop.process_group import ProcessGroup
from rvc_train.settings import TrainingSettings

# The setting's default suits fine-tuning a large network; a small one from nothing wants more.
_RATE_PER_SETTING = 30
_WIDTHS = {"full": 256, "small": 48}
_CPU_BATCH, _GPU_BATCH = 6, 32
_MOST_UNITS = 30_000


def load_encoder(settings: TrainingSettings, runtime: Runtime, report: Report) -> Encode:
    return TakeEncoder(runtime.encoder(ENCODER, max(LAYERS), settings.precision, report))


def make_trainer(experiment: Experiment, team: ProcessGroup) -> LightTrainer:
    manifest, clips = experiment.manifest(), experiment.clips()
    assert manifest, "there are clips"
    learnt = [clip for clip in clips if clip.name not in experiment.memory.held_out]
    # Bands that hold nothing would only slow the training.
    rates = [rate for rate in SAMPLE_RATES if rate <= manifest.rate_hz]
    rate = rate_holding(typical_bandwidth_hz(manifest) or manifest.rate_hz / 2, rates)
    return LightTrainer(experiment.settings, learnt or clips, rate, team)


class LightTrainer:
    def __init__(
        self, settings: TrainingSettings, clips: Sequence[Clip], rate: int, team: ProcessGroup
    ) -> None:
        self._settings, self._clips, self._team = settings, clips, team
        content, _ = split_take(torch.from_numpy(read_array(clips[0].features_path)[:, 0]))
        self._build(Shape(rate, content.shape[-1], _WIDTHS[settings.network]))
        self.largest_batch = _GPU_BATCH if team.device.type == "cuda" else _CPU_BATCH
        count = sum(each.numel() for each in self._network.parameters())
        self.state_bytes = 9 * 4 * count  # with the optimiser's moments and bases
        self.voice_bytes = 2 * (count + _MOST_UNITS * self._network.shape.unit_width)

    def _build(self, shape: Shape) -> None:
        self._examples = Examples(self._settings.rate_hz, shape.sample_rate, self._team.device)
        self._learner = Learner(shape, self._examples, self._team, self._settings.seed)
        self._network = self._learner.network

    def start_fresh(self, report: Report) -> None:
        self._learner.measure(self._clips)
        report(
            notice(
                "The voice will play at {khz} kHz, the lowest rate that holds the clips' sound.",
                khz=self._network.shape.sample_rate // 1000,
            )
        )

    def restore(self, states: Mapping[str, dict[str, Any]], name: str) -> None:
        state, shape = states["L"], self._network.shape
        if state[OUR_KEY]["format_version"] == 1:
            state = checkpoint_from_version_1(state)
        if state["sample_rate"] not in SAMPLE_RATES:
            raise ValueError(state["sample_rate"])
        # Recordings added since may have another bandwidth, but the network keeps its own.
        self._build(Shape(state["sample_rate"], shape.content_width, shape.width))
        check_fits(self._network, state["model"], name)
        self._network.load_state_dict(state["model"])
        self._learner.optimizer.load_state_dict(state["optimizer"])

    def states(self, position: TrainingProgress) -> dict[str, dict[str, Any]]:
        state = {
            "model": self._network.state_dict(),
            "optimizer": self._learner.optimizer.state_dict(),
            "sample_rate": self._network.shape.sample_rate,
        }
        return {"L": state}

    def prepare(self, clips: Sequence[Clip]) -> None:
        for clip in clips:
            self._examples.target(clip)

    def step(
        self, clips: Sequence[Clip], position: TrainingProgress, share_done: float
    ) -> dict[str, float]:
        rate = _RATE_PER_SETTING * self._settings.learning_rate
        seed = position.noise_seed(self._settings.seed, self._team.rank)
        return self._learner.learn(clips, seed, rate * rate_share(position.step, share_done))

    @torch.no_grad()
    def render(self, clip: Clip) -> Samples:
        batch, rate = self._examples.whole(clip, take=0), self._network.shape.sample_rate
        prosody = Prosody(batch.f0_hz, batch.voiced, batch.mel.logsumexp(-1))
        envelope, breath = self._network.speak(self._units(batch), prosody)
        vocoder = Vocoder(rate)
        noise = torch.randn(
            (1, batch.audio.shape[1] + vocoder.hop), generator=torch.Generator().manual_seed(0)
        )
        samples = vocoder(batch.f0_hz, envelope.cpu(), breath.cpu(), noise)[0].numpy()
        samples = samples * np.float32(self._examples.target(clip).gain)
        length = envelope.shape[1] * self._settings.rate_hz // FRAMES_PER_SECOND
        return fit_length(resample(samples, rate, self._settings.rate_hz), length)

    @torch.no_grad()
    def write_voice(self, path: Path, pitch_range: PitchRange | None, notes: str) -> None:
        vectors = sum(clip.frames for clip in self._clips) // 2
        sample = self._clips[:: max(round(vectors / _MOST_UNITS), 1)]
        units = torch.cat([self._units(self._examples.whole(clip, take=0))[0] for clip in sample])
        targets = [self._examples.target(clip) for clip in sample]
        envelope = torch.cat([target.envelope for target in targets]).numpy()
        voiced = torch.cat([target.voiced for target in targets]).numpy()
        weights = vowel_weights(envelope, voiced, self._network.shape.sample_rate)
        info = describe(path, self._network.shape, ENCODER, pitch_range, notes)
        VoiceFile(info, self._network, units, Gaussian.of(envelope, weights)).write()

    def _units(self, batch: Batch) -> Tensor:
        content, mel = self._network.standardise(batch.content, batch.mel)
        return self._network.listen(self._network.hear(content, mel))
