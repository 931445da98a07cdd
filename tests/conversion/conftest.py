import pytest

from rvc.core.audio.decode import recording_from_samples
from rvc.core.events import silent
from rvc.core.settings.conversion import ConversionSettings
from rvc_infer.engine.chunking import Chunking
from rvc_infer.engine.offline import Converter
from rvc_infer.runtime import Runtime
from rvc_infer.voice import load_voice

SHORT_CHUNKS = Chunking(1, 1, 2, 3)


@pytest.fixture(scope="package")
def runtime(tiny_home):
    return Runtime.of(tiny_home, "cpu")


@pytest.fixture(scope="package", params=["tiny", "demo"])
def renderer(request, runtime):
    """An RVC voice and an instant one: the pipeline's promises hold for every kind."""
    return load_voice(request.param, workspace=runtime.workspace, device="cpu")._renderer


@pytest.fixture(scope="package")
def convert(runtime):
    """Convert samples in short chunks; return the output's samples and rate."""

    def run(renderer, samples, rate=16_000, report=silent, **changes):
        settings = ConversionSettings(**{"pitch_method": "pm"} | changes)
        converter = Converter(renderer, runtime, settings, report, SHORT_CHUNKS, None)
        audio = converter.convert(recording_from_samples(samples, rate), report).audio
        return audio.read(), audio.rate

    return run
