"""Working out a synthesizer's architecture. Its tensors are trusted over what its file says."""

from collections.abc import Mapping, Sequence
from typing import Any

from rvc.core.errors import VoiceError
from rvc.voices.foreign import for_another_program
from rvc_infer.kinds.rvc.config import APPLIO_UPSAMPLING, FEATURE_WIDTHS, SynthesizerConfig
from rvc_infer.kinds.rvc.vocoders import VOCODERS
from rvc_infer.weights import Shapes

_SPELLINGS = {"Default": "HiFi-GAN", "MRF-HiFi-GAN": "MRF HiFi-GAN"}  # Vietnamese-RVC's
_EARLY_REFINEGAN = ("dec.source_conv.", "dec.filters.", "dec.source_gain")
LONGEST_HOP = 1920  # samples in a frame at 192 kHz


def read_architecture(
    shapes: Shapes, fields: Mapping[str, Any], name: str, rate_hz: int | None = None
) -> SynthesizerConfig:
    """Only what no shape reveals comes from the file's other `fields`, or else from `rate_hz`."""
    if fields.get("architecture") == "SVC":
        raise for_another_program(name, "Vietnamese-RVC (SVC)")
    if shapes.has("enc_p.emb_energy."):
        raise for_another_program(name, "Vietnamese-RVC (energy)")
    vocoder, listed = _vocoder(shapes, fields, name), fields.get("config")
    upsampling = listed or (_listed_for(rate_hz, name) if vocoder == "RefineGAN" else None)
    hidden, width = shapes["enc_p.emb_phone.weight"]
    feed_forward = shapes["enc_p.encoder.ffn_layers.0.conv_1.weight"]
    config = SynthesizerConfig(
        version={known: version for version, known in FEATURE_WIDTHS.items()}[width],
        uses_pitch=shapes.has("enc_p.emb_pitch.", "dec.m_source."),
        hidden_channels=hidden,
        feed_forward_channels=feed_forward[0],
        heads=hidden // shapes["enc_p.encoder.attn_layers.0.emb_rel_k"][2],
        layers=max(shapes.count("enc_p.encoder.attn_layers"), min(listed[6], 99) if listed else 0),
        feed_forward_kernel=feed_forward[2],
        speakers=shapes["emb_g.weight"][0],
        speaker_channels=shapes["emb_g.weight"][1],
        vocoder=vocoder,
        **VOCODERS[vocoder].read_config(shapes, upsampling),
    )
    if config.hop > LONGEST_HOP:
        raise ValueError(config.hop)
    stated = str(listed[-1] if listed else config.sample_rate).replace("k", "000")
    if VOCODERS[vocoder].is_strict and int(stated) != config.sample_rate:
        raise ValueError(stated)
    return config


def _vocoder(shapes: Shapes, fields: Mapping[str, Any], name: str) -> str:
    """An unknown name is refused whatever the tensors: a fork can change only the arithmetic."""
    label = str(fields.get("vocoder") or SynthesizerConfig.vocoder)
    if (label := _SPELLINGS.get(label, label)) not in VOCODERS:
        raise VoiceError(
            "{name} uses the {vocoder} vocoder, which RVC Studio cannot play. Use a HiFi-GAN "
            "version of this voice.",
            name=name,
            vocoder=label,
        )
    # Checkpoints and early blends name no vocoder, so the usual name says nothing.
    fitting = [each for each, network in VOCODERS.items() if shapes.has(network.mark)]
    is_named = label != SynthesizerConfig.vocoder and label in fitting
    vocoder = label if is_named else next(iter(fitting), label)
    if shapes.has("dec.mel_conv.") and (
        shapes.has(*_EARLY_REFINEGAN)
        or shapes["dec.pre_conv.weight"][0] == shapes["dec.mel_conv.weight"][0]
    ):
        raise VoiceError(
            "{name} uses an early, experimental RefineGAN, which today's Applio does not play "
            "either. The voice has to be trained again.",
            name=name,
        )
    return vocoder


def _listed_for(rate_hz: int | None, name: str) -> Sequence[Any]:
    if rate_hz not in APPLIO_UPSAMPLING:
        raise VoiceError(
            "{name} is a RefineGAN checkpoint, which does not record its sample rate. Extract a "
            "voice from it, and give the rate: {choices}.",
            name=name,
            choices=", ".join(map(str, APPLIO_UPSAMPLING)),
        )
    return SynthesizerConfig("v2", True, *APPLIO_UPSAMPLING[rate_hz]).as_list()
