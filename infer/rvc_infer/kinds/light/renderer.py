"""Playing a light voice."""

from copy import deepcopy
from dataclasses import replace
from pathlib import Path

from rvc.core.errors import VoiceError
from rvc.core.events import Report
from rvc_infer.accel.few_rows import suit_to_few_rows
from rvc_infer.encoders.hubert import ContentEncoder
from rvc_infer.engine.rendering import Renderer
from rvc_infer.engine.spectral import NewDecoder, SpectralRenderer
from rvc_infer.kinds.light.decoder import Decoder
from rvc_infer.kinds.light.features import LAYERS
from rvc_infer.kinds.light.voice_file import VoiceFile
from rvc_infer.runtime import Runtime


def load_renderer(path: Path, runtime: Runtime) -> Renderer:
    voice = VoiceFile.read(path)

    def new_decoder(seed: int, is_live: bool) -> Decoder:
        if not is_live:
            return Decoder(voice, seed)
        suit_to_few_rows(network := deepcopy(voice.network))  # Conversions share the original.
        return Decoder(replace(voice, network=network), seed)

    def load(encoder: ContentEncoder, report: Report) -> NewDecoder:
        if len(LAYERS) * encoder.width != voice.network.shape.content_width:
            raise VoiceError(
                "{name} does not fit its encoder, {encoder}. Restore the encoder that it was "
                "trained with.",
                name=voice.info.name,
                encoder=voice.info.encoder,
            )
        return new_decoder

    return SpectralRenderer(voice.info, runtime, LAYERS, load)


def shareable(path: Path, scratch: Path, runtime: Runtime, report: Report) -> Path:
    """In their own order, its units would have the network say the recordings again."""
    voice = VoiceFile.read(path)
    info, units = voice.info.model_copy(update={"path": scratch / path.name}), voice.units
    replace(voice, info=info, units=units[units[:, 0].argsort()]).write()
    return info.path
