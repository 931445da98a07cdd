import pytest

from rvc.core.workspace import Workspace
from rvc.workflows.training.experiment import Training
from rvc_infer.voice import load_voice
from tests.light.helpers import QUICK, only_sound
from tests.support.signals import speech, write_wav


@pytest.fixture(scope="session")
def home(tmp_path_factory, tiny_assets):
    """Holds the voice `me`, trained for a few seconds on three pieces of the example clip."""
    workspace = Workspace(tmp_path_factory.mktemp("light"))
    workspace.assets.symlink_to(tiny_assets)
    dataset, samples = workspace.root / "dataset", speech()
    for number, name in enumerate(["a.wav", "b [1].wav", "Голос.wav"]):
        write_wav(dataset / name, samples[8000 + number * 20_000 :][:20_000])
    with only_sound():
        Training("me", workspace=workspace).train(
            dataset=dataset, epochs=90, save_every=60, **QUICK
        )
    return workspace


@pytest.fixture(scope="session")
def voice(home):
    return load_voice("me", workspace=home)
