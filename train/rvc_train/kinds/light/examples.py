"""Clips as the network learns from them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from rvc.core.audio.resample import fit_length, resample
from rvc_infer.frames import FRAMES_PER_SECOND
from rvc_infer.kinds.light import features
from rvc_infer.pitch.track import fill_unvoiced
from rvc_infer.spectral import world
from rvc_train.experiment.clips import Clip, read_array, read_wave
from rvc_train.kinds.light.features import VIEWS, split_view
from rvc_train.kinds.light.migration import without_live_views

_ENVELOPE_FLOOR = 1e-6  # of the speech's power
_BLEND = (-0.4, 0.4)
_QUIETEST_POWER = 1e-8
_UNPITCHED_HZ = 150


@dataclass(frozen=True)
class Target:
    """What a clip should sound like, over an even number of frames, at a speech power of 1."""

    envelope: Tensor
    breath: Tensor  # the noise's share of the power
    f0_hz: Tensor  # without gaps
    voiced: Tensor


@dataclass(frozen=True)
class Batch:
    """Everything is (batch, time, ...)."""

    content: Tensor
    mel: Tensor
    envelope: Tensor
    breath: Tensor
    f0_hz: Tensor
    voiced: Tensor


Example = tuple[Target, Tensor]  # with its (vectors, views, width) features


class Examples:
    """Targets stay in memory, since analysing one takes longer than learning from it."""

    def __init__(self, clip_rate: int, rate: int, device: torch.device) -> None:
        self._clip_rate, self._rate, self._device = clip_rate, rate, device
        self._targets: dict[Clip, Target] = {}

    def target(self, clip: Clip) -> Target:
        if clip not in self._targets:
            self._targets[clip] = self._analyse(clip)
        return self._targets[clip]

    def read(self, clip: Clip) -> Example:
        stored = without_live_views(read_array(clip.features_path)[: _vectors(clip)])
        return self.target(clip), torch.from_numpy(stored)

    def whole(self, clip: Clip, view: int) -> Batch:
        target, views = self.read(clip)
        return self._batch([self._aligned(target, views[:, view].float(), 0)])

    def draw(self, examples: Sequence[Example], random: np.random.Generator) -> Batch:
        """Cut the clips to the length of the shortest, each as a blend of two of its views.

        The views are aligned, so a point on the line through two is one more augmentation for free.
        """
        vectors, cuts = min(len(views) for _, views in examples), []
        for target, views in examples:
            start = int(random.integers(len(views) - vectors + 1))
            stored = views[start : start + vectors]
            first, second = (stored[:, view].float() for view in random.permutation(VIEWS)[:2])
            cuts.append(self._aligned(target, first.lerp(second, random.uniform(*_BLEND)), start))
        return self._batch(cuts)

    def _aligned(self, target: Target, view: Tensor, start: int) -> tuple[Tensor, ...]:
        frames = slice(2 * start, 2 * (start + len(view)))
        return (
            *split_view(view),
            target.envelope[frames],
            target.breath[frames],
            target.f0_hz[frames],
            target.voiced[frames],
        )

    def _batch(self, cuts: list[tuple[Tensor, ...]]) -> Batch:
        return Batch(*(torch.stack(each).to(self._device) for each in zip(*cuts, strict=True)))

    def _analyse(self, clip: Clip) -> Target:
        frames = 2 * _vectors(clip)
        mel = features.centred_mel_power(read_wave(clip.audio_16k_path), frames)
        gain = max(features.speech_power(mel), _QUIETEST_POWER) ** 0.5
        audio = resample(read_wave(clip.audio_path), self._clip_rate, self._rate) / np.float32(gain)
        audio = fit_length(audio, frames * self._rate // FRAMES_PER_SECOND)
        f0_hz = fit_length(read_array(clip.pitch_path), frames).astype(np.float64)
        envelope = world.analyse_envelope(audio, self._rate, f0_hz)
        filled_hz = fill_unvoiced(f0_hz) if f0_hz.any() else np.full(frames, _UNPITCHED_HZ)
        return Target(
            envelope=torch.tensor(np.logaddexp(envelope, np.log(_ENVELOPE_FLOOR))).float(),
            breath=torch.tensor(world.analyse_aperiodicity(audio, self._rate, f0_hz)).square(),
            f0_hz=torch.tensor(filled_hz).float(),
            voiced=torch.tensor(f0_hz > 0),
        )


def _vectors(clip: Clip) -> int:
    # The 16 kHz copy can be a sample short of the last frame.
    return (clip.frames - 1) // 2
