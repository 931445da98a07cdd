"""Clips as padded tensors."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from rvc_train.experiment.clips import LONGEST_CLIP_FRAMES, Clip, read_array, read_wave
from rvc_train.spectrogram import Spectrogram


@dataclass(frozen=True)
class Example:
    wave: np.ndarray
    features: np.ndarray  # (frames, width), 100 a second
    f0_hz: np.ndarray
    coarse: np.ndarray
    speaker: int

    @classmethod
    def read(cls, clip: Clip) -> Example:
        features = read_array(clip.features_path).repeat(2, axis=0)[:LONGEST_CLIP_FRAMES]
        f0_hz, coarse = read_array(clip.pitch_path), read_array(clip.coarse_pitch_path)
        return cls(read_wave(clip.audio_path), features, f0_hz, coarse, clip.speaker)


@dataclass(frozen=True)
class Batch:
    wave: Tensor  # (batch, 1, samples)
    linear: Tensor  # (batch, bins, frames)
    features: Tensor  # (batch, frames, width)
    f0_hz: Tensor  # (batch, frames)
    coarse: Tensor  # (batch, frames)
    speakers: Tensor  # (batch,)
    lengths: Tensor  # (batch,), in frames
    mask: Tensor  # (batch, 1, frames)

    @classmethod
    def of(cls, examples: Sequence[Example], spectrogram: Spectrogram) -> Batch:
        """Cut each example's parts to the shortest of them, on the spectrogram's device."""
        device, hop = spectrogram.window.device, spectrogram.hop
        rows = []
        for each in examples:
            frames = min(
                len(each.wave) // hop, len(each.features), len(each.f0_hz), len(each.coarse)
            )
            wave = torch.tensor(each.wave, dtype=torch.float32, device=device)
            rows.append(
                (
                    wave[: frames * hop],
                    spectrogram.linear(wave[None])[0].T[:frames],
                    torch.tensor(each.features[:frames], dtype=torch.float32, device=device),
                    torch.tensor(each.f0_hz[:frames], dtype=torch.float32, device=device),
                    torch.tensor(each.coarse[:frames], dtype=torch.int64, device=device),
                )
            )
        wave, linear, features, f0_hz, coarse = (
            pad_sequence(list(column), batch_first=True) for column in zip(*rows, strict=True)
        )
        speakers = torch.tensor([each.speaker for each in examples], device=device)
        lengths = torch.tensor([len(row[-1]) for row in rows], device=device)
        mask = (torch.arange(coarse.shape[1], device=device) < lengths[:, None])[:, None].float()
        return cls(wave[:, None], linear.mT, features, f0_hz, coarse, speakers, lengths, mask)


def cut_segments(signals: Tensor, starts: Tensor, length: int) -> Tensor:
    """Take `length` steps of each (batch, channels, time) signal, from its own start."""
    places = starts[:, None, None] + torch.arange(length, device=starts.device)
    return signals.gather(2, places.expand(-1, signals.shape[1], -1))
