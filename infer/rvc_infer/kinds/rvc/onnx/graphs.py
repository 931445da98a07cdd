"""The networks with the inputs and outputs that other ONNX players expect."""

from typing import Any

import torch
from torch import Tensor, nn

from rvc_infer.kinds.rvc.synthesizer import Synthesizer


class VoiceGraph(nn.Module):
    def __init__(self, network: Synthesizer) -> None:
        super().__init__()
        self.network = network

    def forward(self, phone: Tensor, phone_lengths: Tensor, *rest: Tensor) -> Tensor:
        *pitch, ds, rnd = rest
        network = self.network
        mask = (torch.arange(phone.shape[1]) < phone_lengths[:, None])[:, None].float()
        mean, log_scale = network.enc_p(phone, pitch[0] if pitch else None, mask)
        speaker = network.speaker_vector(ds)
        # By the original's convention `rnd` is used as it comes, without the factor 0.66666.
        latent = network.flow.reverse((mean + log_scale.exp() * rnd) * mask, speaker, mask) * mask
        excitation = None
        if network.dec.m_source:
            samples = pitch[1][..., None].expand(-1, -1, network.config.hop)
            excitation = network.dec.m_source(pitch[1], torch.randn_like(samples))
        return network.dec(latent, excitation, speaker)


class EncoderGraph(nn.Module):
    """(1, 1, samples) to (1, frames, width)."""

    def __init__(self, model: Any, projection: nn.Module | None) -> None:
        super().__init__()
        self.model, self.projection = model, projection or nn.Identity()

    def forward(self, source: Tensor) -> Tensor:
        encoder = self.model.encoder
        x = self.model.feature_projection(
            self.model.feature_extractor(source[:, 0]).transpose(1, 2)
        )
        x = encoder.layer_norm(x + encoder.pos_conv_embed(x))
        for layer in encoder.layers:
            x = layer(x)
        return self.projection(x)
