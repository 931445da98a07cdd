"""Playing an instant voice."""

from functools import partial
from pathlib import Path

from rvc.core.events import Report
from rvc.models.checkpoints import damaged
from rvc_infer.encoders.hubert import ContentEncoder
from rvc_infer.engine.rendering import Renderer
from rvc_infer.engine.spectral import NewDecoder, SpectralRenderer
from rvc_infer.kinds.instant.cache import load_reference
from rvc_infer.kinds.instant.decoder import Decoder
from rvc_infer.kinds.instant.matching import Matcher, matching_layer
from rvc_infer.kinds.instant.reference import Reference
from rvc_infer.kinds.instant.voice_file import VoiceFile
from rvc_infer.runtime import Runtime


def load_renderer(path: Path, runtime: Runtime) -> Renderer:
    voice = VoiceFile.read(path)
    if not voice.has_recording:
        Reference.exported_in(voice)  # refuses frames that do not fit together

    def load(encoder: ContentEncoder, report: Report) -> NewDecoder:
        reference = load_reference(voice, runtime, report)
        if reference.content.shape[1] != encoder.width:
            raise damaged(path)
        matcher = Matcher(reference.content, reference.envelope)
        return partial(Decoder, reference, matcher, voice.info.sample_rate)

    return SpectralRenderer(voice.info, runtime, [matching_layer(voice.info.encoder)], load)


def shareable(path: Path, scratch: Path, runtime: Runtime, report: Report) -> Path:
    """It holds what playing needs, and not the recording."""
    voice, copy = VoiceFile.read(path), scratch / path.name
    voice.holding(vars(load_reference(voice, runtime, report).unordered()), copy).write()
    return copy
