"""Working out a synthesizer's architecture. Its tensors are trusted over what its file says."""

from collections.abc import Mapping
from typing import Any

from rvc.core.errors import VoiceError
from rvc_infer.kinds.rvc.config import FEATURE_WIDTHS, SynthesizerConfig
from rvc_infer.kinds.rvc.vocoders import VOCODERS
from rvc_infer.weights import Shapes

# Tensors that tell a vocoder whose file does not name it.
_MARKS = {"dec.mrfs.": "MRF HiFi-GAN", "dec.mel_conv.": "RefineGAN"}
LONGEST_HOP = 1920  # samples in a frame at 192 kHz


def read_architecture(shapes: Shapes, fields: Mapping[str, Any], name: str) -> SynthesizerConfig:
    """Only what no shape reveals comes from the file's other `fields`."""
    listed, named = fields.get("config"), str(fields.get("vocoder") or SynthesizerConfig.vocoder)
    vocoder = next((each for prefix, each in _MARKS.items() if shapes.has(prefix)), named)
    if vocoder not in VOCODERS:
        raise VoiceError(
            "{name} uses the {vocoder} vocoder, which RVC Studio cannot play. Use a HiFi-GAN "
            "version of this voice.",
            name=name,
            vocoder=vocoder,
        )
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
        **VOCODERS[vocoder].read_config(shapes, listed),
    )
    if config.hop > LONGEST_HOP:
        raise ValueError(config.hop)
    return config
