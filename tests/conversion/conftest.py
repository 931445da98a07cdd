import pytest

from rvc.core.audio.decode import recording_from_samples
from rvc.core.events import silent
from rvc.core.settings.conversion import ConversionSettings
from rvc.voices.library import find_voice
from rvc_infer.engine.chunking import Chunking
from rvc_infer.engine.offline import Pipeline
from rvc_infer.loading import load_renderer
from rvc_infer.runtime import Runtime

SHORT_CHUNKS = Chunking(1, 1, 2, 3)


@pytest.fixture(scope="package")
def runtime(tiny_home):
    return Runtime.of(tiny_home, "cpu")


@pytest.fixture(scope="package", params=["tiny", "demo"])
def renderer(request, runtime):
    """An RVC voice and an instant one: the pipeline's promises hold for every kind."""
    return load_renderer(find_voice(request.param, runtime.workspace), runtime)


@pytest.fixture(scope="package")
def convert(runtime):
    """Convert samples in short chunks; return the output's samples and rate."""

    def run(renderer, samples, rate=16_000, report=silent, **changes):
        settings = ConversionSettings(**{"pitch_method": "pm"} | changes)
        pipeline = Pipeline(renderer, runtime, settings, report, SHORT_CHUNKS)
        audio, _ = pipeline.run(recording_from_samples(samples, rate, 16_000), report)
        return audio.read(), audio.rate

    return run
