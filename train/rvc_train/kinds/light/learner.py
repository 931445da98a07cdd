"""The network with its optimiser: how it starts, and how it learns from a batch."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
from torch import nn

from rvc_infer.kinds.light.network import Network, Shape
from rvc_train.experiment.clips import Clip
from rvc_train.kinds.light.examples import Batch, Examples
from rvc_train.kinds.light.features import TAKES
from rvc_train.kinds.light.objective import Objective
from rvc_train.kinds.light.soap import Soap
from rvc_train.loop.process_group import ProcessGroup

_DROPOUT = 0.1
_WEIGHT_DECAY = 0.1
_LOSS_WEIGHTS = {"loss/spectrum": 0.4, "loss/envelope": 1.0, "loss/breath": 1.0}
_LARGEST_GRADIENT = 1.0
_WARM_UP_STEPS = 40
_LAST_RATE_SHARE = 0.02
_CLIPS_MEASURED = 60
_LEAST_SPREAD = 0.02
_PITCH_PERCENTILES = (1, 99)


class Learner:
    def __init__(self, shape: Shape, examples: Examples, team: ProcessGroup, seed: int) -> None:
        self._examples, self._team = examples, team
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            self.network = Network(shape, _DROPOUT).eval()
        self._objective = Objective(self.network).to(team.device)
        matrices: list[nn.Parameter] = []
        others: list[nn.Parameter] = []
        for name, parameter in self.network.named_parameters():
            is_matrix = parameter.ndim == 2 and name.endswith("weight")
            (matrices if is_matrix else others).append(parameter)
        self.optimizer = Soap(
            [{"params": matrices, "weight_decay": _WEIGHT_DECAY}, {"params": others}]
        )

    @torch.no_grad()
    def measure(self, clips: Sequence[Clip]) -> None:
        """Centre the network's inputs and output on a sample of the clips."""
        network, sample = self.network, clips[:: -(-len(clips) // _CLIPS_MEASURED)]
        heard = [self._examples.whole(clip, place % TAKES) for place, clip in enumerate(sample)]
        spread, centre = torch.std_mean(torch.cat([each.content[0] for each in heard]), dim=0)
        network.content_centre.copy_(centre)
        network.content_spread.copy_(spread.clamp_min(_LEAST_SPREAD))
        network.mel_centre.copy_(torch.cat([each.mel[0] for each in heard]).mean(0))
        network.envelope_centre.copy_(torch.cat([each.envelope[0] for each in heard]).mean(0))
        voiced_hz = torch.cat([each.f0_hz[each.voiced] for each in heard]).cpu().numpy()
        if len(voiced_hz):
            limits_hz = np.percentile(voiced_hz, _PITCH_PERCENTILES)
            network.pitch_limits_hz.copy_(torch.from_numpy(limits_hz))

    def learn(self, clips: Sequence[Clip], seed: int, rate: float) -> dict[str, float]:
        try:
            self.network.train()
            return self._update(self._examples.draw(clips, np.random.default_rng(seed)), seed, rate)
        finally:
            self.network.eval()
            self.optimizer.zero_grad()

    def _update(self, batch: Batch, seed: int, rate: float) -> dict[str, float]:
        device = self._team.device
        cards = [device] if device.type == "cuda" else []
        with torch.random.fork_rng(devices=cards):
            torch.default_generator.manual_seed(seed)
            for card in cards:
                with torch.cuda.device(card):
                    torch.cuda.manual_seed(seed)
            losses = self._shared(batch)
        torch.stack([_LOSS_WEIGHTS[name] * loss for name, loss in losses.items()]).sum().backward()
        norm = nn.utils.clip_grad_norm_(self.network.parameters(), _LARGEST_GRADIENT)
        for group in self.optimizer.param_groups:
            group["lr"] = rate
        if norm.isfinite():
            self.optimizer.step()
        scalars = {name: loss.item() for name, loss in losses.items()}
        return {**scalars, "grad_norm": norm.item(), "learning_rate": rate}

    @cached_property
    def _shared(self) -> nn.Module:
        """Wrapped at the first step, when the leader's weights are in place."""
        return self._team.wrap(self._objective)


def rate_share(step: int, share_done: float) -> float:
    """Warm up, and then fall towards the end of whatever time or epochs were given."""
    falling = max(math.cos(share_done * math.pi / 2) ** 1.5, _LAST_RATE_SHARE)
    return float(min((step + 1) / _WARM_UP_STEPS, 1) * falling)
