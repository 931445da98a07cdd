"""Working out a synthesizer's architecture. Its tensors are trusted over what its file says."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

from torch import Tensor

from rvc.core.errors import VoiceError
from rvc_infer.kinds.rvc.config import FEATURE_WIDTHS, STANDARD_UPSAMPLING, SynthesizerConfig
from rvc_infer.weights import missing_tensor

_OTHER_VOCODERS = {"dec.mrfs.": "MRF HiFi-GAN", "dec.mel_conv.": "RefineGAN"}
_KNOWN_UPSAMPLING = (*STANDARD_UPSAMPLING.values(), ((10, 6, 2, 2), (20, 12, 4, 4)))
_DILATIONS, _FACTORS = 11, 12  # places in a voice's config list
_LARGEST_STEP = 64
LONGEST_HOP = 1920  # samples in a frame at 192 kHz


def check_vocoder(weights: Mapping[str, Tensor], named: object, file_name: str) -> None:
    found = (
        vocoder
        for prefix, vocoder in _OTHER_VOCODERS.items()
        if any(name.startswith(prefix) for name in weights)
    )
    vocoder = next(found, named or "HiFi-GAN")
    if vocoder != "HiFi-GAN":
        raise VoiceError(
            "{name} uses the {vocoder} vocoder, which RVC Studio cannot play. Use a HiFi-GAN "
            "version of this voice.",
            name=file_name,
            vocoder=vocoder,
        )


def read_architecture(
    weights: Mapping[str, Tensor], listed: Sequence[Any] | None, file_name: str
) -> SynthesizerConfig:
    """`listed` is the file's config, if it has one. Only what no shape reveals comes from it."""

    def shape(name: str) -> Sequence[int]:
        for spelling in (name, f"{name}_v"):
            if spelling in weights:
                return weights[spelling].shape
        raise missing_tensor(file_name, name)

    def count(prefix: str) -> int:
        numbers = (re.match(rf"{re.escape(prefix)}\.(\d+)\.", name) for name in weights)
        return len({number[1] for number in numbers if number})

    hidden, width = shape("enc_p.emb_phone.weight")
    versions = {known: version for version, known in FEATURE_WIDTHS.items()}
    stages = len(listed[_FACTORS]) if listed else count("dec.ups")
    kernels = tuple(shape(f"dec.ups.{stage}.weight")[2] for stage in range(stages))
    factors = _steps(listed[_FACTORS]) if listed else _usual_factors(weights, kernels)
    if math.prod(factors) > LONGEST_HOP:
        raise ValueError(factors)
    paired = any(".convs1." in name for name in weights)
    dilations = listed[_DILATIONS] if listed else SynthesizerConfig.block_dilations
    feed_forward = shape("enc_p.encoder.ffn_layers.0.conv_1.weight")
    return SynthesizerConfig(
        version=versions[width],
        uses_pitch=any(name.startswith(("enc_p.emb_pitch.", "dec.m_source.")) for name in weights),
        upsample_factors=factors,
        upsample_kernels=kernels,
        latent_channels=shape("dec.conv_pre.weight")[1],
        hidden_channels=hidden,
        feed_forward_channels=feed_forward[0],
        heads=hidden // shape("enc_p.encoder.attn_layers.0.emb_rel_k")[2],
        layers=max(count("enc_p.encoder.attn_layers"), min(listed[6], 99) if listed else 0),
        feed_forward_kernel=feed_forward[2],
        block_type="1" if paired else "2",
        block_kernels=tuple(
            shape(f"dec.resblocks.{block}.{'convs1' if paired else 'convs'}.0.weight")[2]
            for block in range(len(dilations))
        ),
        block_dilations=tuple(map(_steps, dilations)),
        decoder_channels=shape("dec.conv_pre.weight")[0],
        speakers=shape("emb_g.weight")[0],
        speaker_channels=shape("emb_g.weight")[1],
    )


def _steps(values: Sequence[Any]) -> tuple[int, ...]:
    steps = tuple(map(int, values))
    if not steps or not all(0 < step <= _LARGEST_STEP for step in steps):
        raise ValueError(values)
    return steps


def _usual_factors(weights: Mapping[str, Tensor], kernels: tuple[int, ...]) -> tuple[int, ...]:
    """Only v1 at 32 and 48 kHz share their kernels; another tensor's size tells those apart."""
    candidates = [factors for factors, known in _KNOWN_UPSAMPLING if known == kernels]
    if len(set(candidates)) == 1:
        return candidates[0]
    if "dec.noise_convs.0.weight" in weights:
        return candidates[weights["dec.noise_convs.0.weight"].shape[2] != 64]
    return candidates[weights["enc_q.pre.weight"].shape[1] != 513]
