"""RVC's losses, with their weights, always in float32."""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn import functional as F

from rvc_train.kinds.rvc.discriminator import Maps

_FEATURE_WEIGHT = 2
_MEL_WEIGHT = 45


def discriminator_loss(judged: list[Maps]) -> Tensor:
    """The first half of the judged batch is real, and the second generated."""
    halves = (maps[-1].float().chunk(2) for maps in judged)
    return _total([(1 - real).square().mean() + fake.square().mean() for real, fake in halves])


def adversarial_loss(generated: list[Maps]) -> Tensor:
    return _total([(1 - maps[-1].float()).square().mean() for maps in generated])


def feature_loss(real: list[Maps], generated: list[Maps]) -> Tensor:
    pairs = (pair for both in zip(real, generated, strict=True) for pair in zip(*both, strict=True))
    return _FEATURE_WEIGHT * _total(
        [F.l1_loss(got.float(), wanted.float()) for wanted, got in pairs]
    )


def mel_loss(real_log_mel: Tensor, generated_log_mel: Tensor) -> Tensor:
    return _MEL_WEIGHT * F.l1_loss(generated_log_mel, real_log_mel)


def kl_loss(outputs: Mapping[str, Tensor], mask: Tensor) -> Tensor:
    """Summed over the channels, and averaged over the real frames."""
    flowed, mean, log_scale, posterior_log_scale = (
        outputs[name].float()
        for name in ("flowed", "prior_mean", "prior_log_scale", "posterior_log_scale")
    )
    distance = 0.5 * (flowed - mean).square() * (-2 * log_scale).exp()
    return ((log_scale - posterior_log_scale - 0.5 + distance) * mask).sum() / mask.sum()


def _total(terms: list[Tensor]) -> Tensor:
    return torch.stack(terms).sum()
