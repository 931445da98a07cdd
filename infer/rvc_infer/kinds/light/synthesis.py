"""The vocoder run piece by piece, with its phase, noise and ringing carried across the joins."""

import numpy as np
import torch
from torch import Tensor

from rvc.core.audio.spool import Samples
from rvc_infer.kinds.light.vocoder import HOPS_PER_FILTER, Vocoder
from rvc_infer.pitch.track import Track
from rvc_infer.spectral.world import Bands

_PIECE_FRAMES = 200


class Synthesis:
    def __init__(self, rate: int, seed: int) -> None:
        self._vocoder = Vocoder(rate)
        self._random = np.random.default_rng(seed)
        self._phase = 0.0
        self._excitation = torch.zeros(2, self._vocoder.hop)  # harmonics, and noise
        self._ringing = torch.zeros((HOPS_PER_FILTER - 1) * self._vocoder.hop)

    def __call__(self, f0_hz: Track, envelope: Bands, breath: Bands) -> Samples:
        """Give a hop for each frame, ending at the last one's centre. The pitch has one more."""
        pieces = [
            self._piece(
                torch.tensor(f0_hz[start : start + _PIECE_FRAMES + 1]),
                torch.tensor(envelope[None, start : start + _PIECE_FRAMES]),
                torch.tensor(breath[None, start : start + _PIECE_FRAMES]),
            )
            for start in range(0, len(envelope), _PIECE_FRAMES)
        ]
        return torch.cat(pieces).numpy()

    def _piece(self, f0_hz: Tensor, envelope: Tensor, breath: Tensor) -> Tensor:
        vocoder = self._vocoder
        turns = vocoder.turns(f0_hz)
        phase = self._phase + turns.cumsum(0)
        noise = torch.from_numpy(self._random.standard_normal(len(turns), dtype=np.float32))
        fresh = torch.stack([vocoder.harmonics(phase, turns), noise])
        excitation = torch.cat([self._excitation, fresh], dim=1)
        samples = vocoder.filter(excitation[:1], excitation[1:], envelope, breath)[0]
        samples[: len(self._ringing)] += self._ringing
        self._phase, self._excitation = float(phase[-1] % 1), fresh[:, -vocoder.hop :]
        self._ringing = samples[len(turns) :]
        return samples[: len(turns)]
