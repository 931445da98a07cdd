import shutil

import pytest

from rvc.core.workspace import Workspace
from rvc.workflows.training.experiment import Training
from tests.train.helpers import QUICK, fewer_layers, write_dataset


@pytest.fixture(scope="session")
def dataset(tmp_path_factory):
    return write_dataset(tmp_path_factory.mktemp("recordings"))


@pytest.fixture(scope="session")
def prepared_home(tmp_path_factory, tiny_assets, dataset):
    """The experiment `me`, with features and an index. Tests change only copies of it."""
    home = Workspace(tmp_path_factory.mktemp("prepared"))
    home.assets.symlink_to(tiny_assets)
    training = Training("me", workspace=home)
    training.preprocess(dataset=dataset, **QUICK)
    training.extract()
    training.index()
    return home


@pytest.fixture(scope="session")
def trained_home(tmp_path_factory, prepared_home):
    """The same after three epochs of two steps, never interrupted."""
    home = Workspace(tmp_path_factory.mktemp("trained"))
    shutil.copytree(prepared_home.root, home.root, symlinks=True, dirs_exist_ok=True)
    with fewer_layers():
        Training("me", workspace=home).train(epochs=3)
    return home


@pytest.fixture(autouse=True)
def _fewer_layers():
    with fewer_layers():
        yield


@pytest.fixture
def events():
    return []


@pytest.fixture
def prepared(workspace, prepared_home, events):
    shutil.copytree(prepared_home.logs, workspace.logs)
    return Training("me", report=events.append)


@pytest.fixture
def trained(workspace, trained_home, events):
    shutil.copytree(trained_home.logs, workspace.logs)
    shutil.copytree(trained_home.weights, workspace.weights)
    return Training("me", report=events.append)
