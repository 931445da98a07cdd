"""The recipe in plain eager torch, line by line, as the baseline for speed and memory.

It shares the networks' definitions with the product, but none of its shortcuts.
"""

from types import MethodType

import torch
from torch import Tensor, nn

from rvc_train.kinds.rvc import losses
from rvc_train.kinds.rvc.discriminator import ColumnConv, Discriminator
from rvc_train.kinds.rvc.examples import Batch, cut_segments
from rvc_train.kinds.rvc.network import Design, TrainedSynthesizer
from rvc_train.settings import TrainingSettings
from rvc_train.spectrogram import Spectrogram


class PlainTrainer:
    def __init__(self, settings: TrainingSettings, device: torch.device) -> None:
        design = Design.of(settings)
        torch.manual_seed(settings.seed)
        self.synthesizer = TrainedSynthesizer(design).to(device)
        self.discriminator = Discriminator(settings.version, design.discriminator_narrowing)
        self.discriminator.to(device)
        self.spectrogram = Spectrogram(settings.rate_hz).to(device)
        self._optimizers = {}
        for network in (self.synthesizer, self.discriminator):
            _use_stock_convolutions(network)
            self._optimizers[network] = torch.optim.AdamW(
                network.parameters(), settings.learning_rate, betas=(0.8, 0.99), eps=1e-9
            )
        self._half = device.type == "cuda" and settings.mixed_precision
        self._scaler = torch.GradScaler("cuda", enabled=self._half)

    def learn(self, batch: Batch, starts: Tensor, noise: torch.Generator) -> dict[str, float]:
        frames, hop = self.synthesizer.segment_frames, self.spectrogram.hop
        real = cut_segments(batch.wave, starts * hop, frames * hop)
        real_mel = cut_segments(self.spectrogram.to_log_mel(batch.linear), starts, frames)
        with torch.autocast(real.device.type, enabled=self._half):
            outputs = self.synthesizer(batch, starts, noise)
            generated = outputs["generated"]
            judged = self.discriminator(real), self.discriminator(generated.detach())
        critic = sum(
            (1 - wanted[-1].float()).square().mean() + got[-1].float().square().mean()
            for wanted, got in zip(*judged, strict=True)
        )
        self._update(self.discriminator, critic)
        del judged

        with torch.autocast(real.device.type, enabled=self._half):
            wanted = [[each.detach() for each in maps] for maps in self.discriminator(real)]
            got = self.discriminator(generated)
        total = (
            losses.adversarial_loss(got)
            + losses.feature_loss(wanted, got)
            + losses.mel_loss(real_mel, self.spectrogram(generated[:, 0]))
            + losses.kl_loss(outputs, batch.mask)
        )
        self._update(self.synthesizer, total)
        self._scaler.update()
        return {"loss/d/total": critic.item(), "loss/g/total": total.item()}

    def _update(self, network: nn.Module, loss: Tensor) -> None:
        optimizer = self._optimizers[network]
        optimizer.zero_grad()
        self._scaler.scale(loss).backward()
        self._scaler.unscale_(optimizer)
        nn.utils.get_total_norm([each.grad for each in network.parameters()]).item()  # for the log
        self._scaler.step(optimizer)


def _use_stock_convolutions(network: nn.Module) -> None:
    for layer in network.modules():
        if isinstance(layer, ColumnConv):
            layer.forward = MethodType(nn.Conv2d.forward, layer)
