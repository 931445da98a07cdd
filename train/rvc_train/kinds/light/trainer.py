"""Training a light voice: its encoder, its checkpoints, and one step."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from rvc.core.audio.bandwidth import rate_holding
from rvc.core.audio.resample import fit_length, resample
from rvc.core.audio.spool import Samples
from rvc.core.events import Report, notice
from rvc.voices.header import header, read_info
from rvc.voices.info import PitchRange
from rvc_infer.frames import FRAMES_PER_SECOND
from rvc_infer.kinds.light.features import ENCODER, LAYERS
from rvc_infer.kinds.light.network import Network, Shape
from rvc_infer.kinds.light.voice_file import SAMPLE_RATES, VoiceFile
from rvc_infer.kinds.rvc.voice_file import OUR_KEY
from rvc_infer.runtime import Runtime
from rvc_infer.spectral.source import Source
from rvc_infer.spectral.statistics import Gaussian, speech_weights
from rvc_infer.spectral.vocoder import Vocoder
from rvc_infer.weights import check_fits
from rvc_train.dataset.check import typical_bandwidth_hz
from rvc_train.experiment.clips import Clip, read_array, read_wave
from rvc_train.experiment.folder import Experiment
from rvc_train.experiment.progress import TrainingProgress
from rvc_train.kinds.light.examples import Batch, Example, Examples
from rvc_train.kinds.light.features import VIEWS, encode_views, split_view
from rvc_train.kinds.light.migration import checkpoint_from_version_1
from rvc_train.kinds.light.objective import Objective
from rvc_train.kinds.light.soap import Soap
from rvc_train.loop.process_group import ProcessGroup
from rvc_train.loop.trainer import Encode
from rvc_train.settings import TrainingSettings

# The setting's default suits fine-tuning a large network; a small one from nothing wants more.
_RATE_PER_SETTING = 30
_WIDTHS = {"full": 256, "small": 48}
_CPU_BATCH, _GPU_BATCH = 6, 32
_MOST_UNITS = 30_000
_DROPOUT = 0.1
_WEIGHT_DECAY = 0.1
_LARGEST_GRADIENT = 1.0
_WARM_UP_STEPS = 40
_LAST_RATE_SHARE = 0.02
_CLIPS_MEASURED = 60
_LEAST_SPREAD = 0.02
_PITCH_PERCENTILES = (1, 99)


def load_encoder(settings: TrainingSettings, runtime: Runtime, report: Report) -> Encode:
    return partial(encode_views, runtime.encoder(ENCODER, max(LAYERS), settings.precision, report))


def make_trainer(experiment: Experiment, group: ProcessGroup) -> LightTrainer:
    manifest, clips = experiment.manifest(), experiment.clips()
    assert manifest, "there are clips"
    learnt = [clip for clip in clips if clip.name not in experiment.record.held_out]
    # Bands that hold nothing would only slow the training.
    rates = [rate for rate in SAMPLE_RATES if rate <= manifest.rate_hz]
    rate = rate_holding(typical_bandwidth_hz(manifest) or manifest.rate_hz / 2, rates)
    return LightTrainer(experiment.settings, learnt or clips, rate, group)


class LightTrainer:
    state_version, counts_extraction = 2, True
    readers = 0  # What it has analysed stays in memory, and each process would need a copy.

    def __init__(
        self, settings: TrainingSettings, clips: Sequence[Clip], rate: int, group: ProcessGroup
    ) -> None:
        self._settings, self._clips, self._group = settings, clips, group
        content, _ = split_view(torch.from_numpy(read_array(clips[0].features_path)[:, 0]))
        self._build(Shape(rate, content.shape[-1], _WIDTHS[settings.network]))
        self.largest_batch = _GPU_BATCH if group.device.type == "cuda" else _CPU_BATCH
        count = sum(each.numel() for each in self._network.parameters())
        self.state_bytes = 9 * 4 * count  # with the optimiser's moments and bases
        self.voice_bytes = 2 * (count + _MOST_UNITS * self._network.shape.unit_width)

    def _build(self, shape: Shape) -> None:
        self._examples = Examples(self._settings.rate_hz, shape.sample_rate, self._group.device)
        with self._group.seeded(self._settings.seed):
            self._network = Network(shape, _DROPOUT).eval()
        self._objective = Objective(self._network).to(self._group.device)
        matrices: list[nn.Parameter] = []
        others: list[nn.Parameter] = []
        for name, parameter in self._network.named_parameters():
            is_matrix = parameter.ndim == 2 and name.endswith("weight")
            (matrices if is_matrix else others).append(parameter)
        decayed = {"params": matrices, "weight_decay": _WEIGHT_DECAY}
        self._optimizer = Soap([decayed, {"params": others}])

    @torch.no_grad()
    def start_fresh(self, report: Report) -> None:
        """Centre the network's inputs and output on a sample of the clips."""
        network, sample = self._network, self._clips[:: -(-len(self._clips) // _CLIPS_MEASURED)]
        batches = [self._examples.whole(clip, place % VIEWS) for place, clip in enumerate(sample)]
        spread, centre = torch.std_mean(torch.cat([each.content[0] for each in batches]), dim=0)
        network.content_centre.copy_(centre)
        network.content_spread.copy_(spread.clamp_min(_LEAST_SPREAD))
        network.mel_centre.copy_(torch.cat([each.mel[0] for each in batches]).mean(0))
        network.envelope_centre.copy_(torch.cat([each.envelope[0] for each in batches]).mean(0))
        voiced_hz = torch.cat([each.f0_hz[each.voiced] for each in batches]).cpu().numpy()
        if len(voiced_hz):
            limits_hz = np.percentile(voiced_hz, _PITCH_PERCENTILES)
            network.pitch_limits_hz.copy_(torch.from_numpy(limits_hz))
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
        self._optimizer.load_state_dict(state["optimizer"])

    def states(self, progress: TrainingProgress) -> dict[str, dict[str, Any]]:
        state = {
            "model": self._network.state_dict(),
            "optimizer": self._optimizer.state_dict(),
            "sample_rate": self._network.shape.sample_rate,
        }
        return {"L": state}

    def read(self, clip: Clip) -> Example:
        return self._examples.read(clip)

    def step(self, examples: Sequence[Example], progress: TrainingProgress) -> dict[str, float]:
        settings, rate = self._settings, _learning_rate(self._settings, progress)
        seed = progress.noise_seed(settings.seed, self._group.rank)
        batch = self._examples.draw(examples, np.random.default_rng(seed))
        try:
            self._network.train()
            with self._group.seeded(seed):
                losses = self._shared(batch)
            torch.stack(list(losses.values())).sum().backward()
            norm = nn.utils.clip_grad_norm_(self._network.parameters(), _LARGEST_GRADIENT)
            for each in self._optimizer.param_groups:
                each["lr"] = rate
            if norm.isfinite():
                self._optimizer.step()
        finally:
            self._network.eval()
            self._optimizer.zero_grad()
        scalars = {name: loss.item() for name, loss in losses.items()}
        return {**scalars, "grad_norm": norm.item(), "learning_rate": rate}

    @torch.no_grad()
    def render(self, clip: Clip) -> Samples:
        batch, rate = self._examples.whole(clip, view=0), self._network.shape.sample_rate
        prosody = batch.f0_hz, batch.voiced, batch.mel.logsumexp(-1)
        envelope, breath = (x[0].cpu() for x in self._network.decode(self._units(batch), *prosody))
        f0_hz = (batch.f0_hz * batch.voiced)[0].cpu().double().numpy()
        played = slice(1, len(f0_hz) - 1)
        source = Source.analyse(read_wave(clip.audio_16k_path), f0_hz, f0_hz, played)
        samples = Vocoder(rate, seed=0)(source, envelope.numpy(), breath.sigmoid().numpy())
        length = len(f0_hz) * self._settings.rate_hz // FRAMES_PER_SECOND
        return fit_length(resample(samples, rate, self._settings.rate_hz), length)

    @torch.no_grad()
    def write_voice(self, path: Path, pitch_range: PitchRange | None, notes: str) -> None:
        vectors = sum(clip.frames for clip in self._clips) // 2
        sample = self._clips[:: max(round(vectors / _MOST_UNITS), 1)]
        units = torch.cat([self._units(self._examples.whole(clip, view=0))[0] for clip in sample])
        targets = [self._examples.target(clip) for clip in sample]
        envelope = torch.cat([target.envelope for target in targets]).numpy()
        voiced = torch.cat([target.voiced for target in targets]).numpy()
        weights, rate = speech_weights(envelope) * voiced, self._network.shape.sample_rate
        info = read_info(path, header(self._settings.kind, ENCODER, pitch_range, notes), rate)
        VoiceFile(info, self._network, units, Gaussian.of(envelope, weights)).write()

    def _units(self, batch: Batch) -> Tensor:
        return self._network.encode(*self._network.standardise(batch.content, batch.mel))

    @cached_property
    def _shared(self) -> nn.Module:
        """Wrapped at the first step, when the leader's weights are in place."""
        return self._group.wrap(self._objective)


def _learning_rate(settings: TrainingSettings, progress: TrainingProgress) -> float:
    """Warm up, and then fall towards the end of whatever time or epochs were given."""
    falling = max(math.cos(progress.share_done(settings) * math.pi / 2) ** 1.5, _LAST_RATE_SHARE)
    share = min((progress.step + 1) / _WARM_UP_STEPS, 1) * falling
    return float(_RATE_PER_SETTING * settings.learning_rate * share)
