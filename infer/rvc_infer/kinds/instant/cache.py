"""Analysed references, kept on disk because the encoder takes seconds over each."""

import hashlib
import io
import zipfile
from contextlib import suppress

import numpy as np

from rvc.core.cache import open_cache
from rvc.core.events import Report
from rvc_infer.kinds.instant.matching import matching_layer
from rvc_infer.kinds.instant.reference import ANALYSIS_VERSION, Reference
from rvc_infer.kinds.instant.voice_file import VoiceFile
from rvc_infer.runtime import Runtime

_UNUSABLE = (KeyError, OSError, ValueError, TypeError, EOFError, zipfile.BadZipFile)


def load_reference(voice: VoiceFile, runtime: Runtime, report: Report) -> Reference:
    if not voice.has_recording:
        return Reference.exported_in(voice)
    layer = matching_layer(voice.info.encoder)
    encoder = runtime.encoder(voice.info.encoder, layer, report=report)
    key = hashlib.sha256(ascii((voice.checksum, layer, ANALYSIS_VERSION)).encode())
    key.update(encoder.fingerprint())
    # A workspace that is full or read-only costs time, but must not stop a conversion.
    with (
        suppress(*_UNUSABLE),
        open_cache(runtime.workspace, "instant") as cache,
        cache.read(key.hexdigest()) as file,
        np.load(file) as arrays,
    ):
        return Reference(**arrays)
    reference = Reference.analyse(voice.speech(), encoder, layer, report)
    np.savez(packed := io.BytesIO(), **vars(reference))
    packed.seek(0)
    with suppress(OSError), open_cache(runtime.workspace, "instant") as cache:
        cache.set(key.hexdigest(), packed, read=True)
    return reference
