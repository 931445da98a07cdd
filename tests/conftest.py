import gc
import os
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, settings

from rvc.core.audio.program import find_ffmpeg
from rvc.core.processes import collect_garbage_rarely
from rvc.core.workspace import Workspace
from rvc.models.catalogue import WAV2VEC2, WHISPERS
from rvc.voices.faiss_library import import_faiss
from rvc_infer.kinds.rvc.tiled.tuning import ranked_backends
from rvc_infer.runtime import Runtime
from tests.support import reference, systems, tiny
from tests.support.assets import link_assets, made_once
from tests.support.signals import speech, write_wav

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=25,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

os.environ["RVC_LANGUAGE"] = "en"  # whatever the machine's locale; subprocesses inherit it
import_faiss()  # before any test imports it plainly

collect_garbage_rarely()
if not systems.CAN_LINK:
    os.symlink = systems.copy_in_place_of_link

CHECKOUT = Workspace.locate(reference.ROOT)
# In this order no process is left working alone at the end, and the folders that mostly wait
# (live, cluster and jobs) run beside some that compute.
SLOWEST_FIRST = (
    "browser train live api cluster project compat jobs conversion separation speech songs "
    "voices light instant cli"
)
modules_frozen = 0


@pytest.fixture(scope="session")
def wav2vec2_folder():
    """The real encoder of instant voices, downloaded once into the checkout's assets/."""
    return WAV2VEC2.fetch(CHECKOUT)


@pytest.fixture(scope="session")
def whisper_folder():
    return WHISPERS["tiny"].fetch(CHECKOUT)


@pytest.fixture(scope="session", autouse=True)
def offline(wav2vec2_folder, whisper_folder, tmp_path_factory):
    """After those downloads, tests give the same results with and without a network."""
    os.environ["HF_HUB_OFFLINE"] = "1"
    os.environ["RVC_HOME"] = str(tmp_path_factory.mktemp("home"))


@pytest.fixture(scope="session")
def tiny_assets(tmp_path_factory, wav2vec2_folder):
    """An assets/ folder with the real wav2vec2, and a small random network as ContentVec."""

    def make(root):
        (home := Workspace(root)).cache.mkdir(parents=True)
        for name in ("instant", "ready"):
            (home.cache / name).mkdir()
        (home.assets / WAV2VEC2.path).symlink_to(wav2vec2_folder)
        tiny.write_encoder(home.assets / "hubert_base")
        ranked_backends(Runtime.of(home, "cpu"))

    assets = tmp_path_factory.mktemp("assets")
    link_assets(assets, Workspace(made_once(tmp_path_factory, "models", make)).assets)
    return assets


@pytest.fixture
def workspace(tmp_path, tiny_assets, monkeypatch):
    """An empty workspace with `tiny_assets`, which subprocesses find too."""
    root = tmp_path / "home"
    link_assets(root / "assets", tiny_assets)
    monkeypatch.setenv("RVC_HOME", str(root))
    return Workspace(root)


@pytest.fixture(scope="session")
def tiny_home(tmp_path_factory, tiny_assets):
    """A workspace that tests share and never change, so that its models load once.

    It holds the RVC voice `tiny`, with an index.
    """
    home = Workspace(tmp_path_factory.mktemp("tiny"))
    home.assets.symlink_to(tiny_assets)
    tiny.write_voice(home.weights / "tiny.pth")
    tiny.write_index(home.weights / "tiny.index")
    return home


@pytest.fixture(scope="session")
def formula_home(tmp_path_factory):
    """A workspace whose full-size encoder and RMVPE are those behind the reference vectors."""
    formula = reference.formula_weights()

    def make(root):
        formula.main(["hubert", str(root / "assets/hubert_base")])
        formula.main(["rmvpe", str(root / "assets/rmvpe/rmvpe.pt")])

    return Workspace(made_once(tmp_path_factory, "formula", make))


@pytest.fixture(scope="session")
def awkward(tmp_path_factory):
    """A folder of one recording saved in some seventy ways, with a manifest.json."""
    script, folder = reference.shared("audio/make_awkward.py"), tmp_path_factory.mktemp("awkward")
    tools = tmp_path_factory.mktemp("tools")
    (tools / ("ffmpeg.exe" if os.name == "nt" else "ffmpeg")).symlink_to(find_ffmpeg())
    clean = write_wav(tools / "clean.wav", speech(48_000, 2.5), 48_000)
    variables = {
        **os.environ,
        "PATH": f"{tools}{os.pathsep}{os.environ['PATH']}",
        "PYTHONUTF8": "1",
    }
    subprocess.run([sys.executable, script, clean, folder], env=variables, check=True)
    return folder


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keep each folder's tests in one process, so that their costly fixtures are made once."""
    for item in items:
        item.add_marker(pytest.mark.xdist_group(item.path.parent.name))
    place = {folder: number for number, folder in enumerate(SLOWEST_FIRST.split())}
    items.sort(key=lambda item: place.get(item.path.parent.name, len(place)))


def pytest_runtest_setup():
    """Each full collection of garbage would walk through all the libraries that are loaded."""
    global modules_frozen
    if len(sys.modules) > modules_frozen + 100:
        modules_frozen = len(sys.modules)
        gc.collect()
        gc.freeze()
