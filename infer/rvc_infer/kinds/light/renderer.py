"""Playing a light voice."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from rvc.core.errors import VoiceError
from rvc.core.events import Report
from rvc_infer.accel.few_rows import linear_map, suit_to_few_rows
from rvc_infer.encoders.hubert import ContentEncoder
from rvc_infer.engine.rendering import Renderer
from rvc_infer.engine.spectral import NewDecoder, SpectralRenderer
from rvc_infer.kinds.light.decoder import Decoder
from rvc_infer.kinds.light.features import LAYERS
from rvc_infer.kinds.light.voice_file import VoiceFile
from rvc_infer.runtime import Runtime


def load_renderer(path: Path, runtime: Runtime) -> Renderer:
    voice = VoiceFile.read(path)

    def load(encoder: ContentEncoder, report: Report) -> NewDecoder:
        if len(LAYERS) * encoder.width != voice.network.shape.content_width:
            raise VoiceError(
                "{name} does not fit its encoder, {encoder}. Restore the encoder that it was "
                "trained with.",
                name=voice.info.name,
                encoder=voice.info.encoder,
            )
        suit_to_few_rows(voice.network)
        return partial(Decoder, voice, linear_map(voice.units))

    return SpectralRenderer(voice.info, runtime, LAYERS, load)


def shareable(path: Path, scratch: Path, runtime: Runtime, report: Report) -> Path:
    """In their own order, its units would have the network say the recordings again."""
    voice = VoiceFile.read(path)
    info, units = voice.info.model_copy(update={"path": scratch / path.name}), voice.units
    replace(voice, info=info, units=units[units[:, 0].argsort()]).write()
    return info.path
