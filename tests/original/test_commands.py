"""The original RVC library's commands, its .env and its server."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from rvc.cli import main
from rvc.core.environment import read_env
from rvc.core.workspace import Workspace
from rvc.models.catalogue import RMVPE
from tests.support import tiny
from tests.support.hub import running_hub

REPO = "lj1995/VoiceConversionWebUI"


@pytest.fixture
def folder(tmp_path, monkeypatch, environment):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_init_and_dlmodel_make_a_project_that_later_commands_use(folder, monkeypatch, capsys):
    del os.environ["RVC_HOME"]
    assert main(["init"]) == 0
    tiny.write_voice(folder / "weights/ann.pth")
    with running_hub(monkeypatch) as hub:
        names = ("rmvpe.pt", "hubert_base/config.json", "hubert_base/pytorch_model.bin")
        hub.files = {f"{REPO}/{name}": name.encode() for name in names}
        assert main(["dlmodel"]) == main(["dlmodel", "elsewhere"]) == 0
    assert f"rmvpe_root={folder / 'elsewhere/rmvpe'}" in capsys.readouterr().out
    for assets in ("assets", "elsewhere"):
        assert (folder / assets / "rmvpe/rmvpe.pt").read_bytes() == b"rmvpe.pt"
        assert (folder / assets / "hubert_base/pytorch_model.bin").exists()
    assert main(["voice", "info", "ann.pth"]) == 0
    os.environ["rmvpe_root"] = "elsewhere/rmvpe"  # noqa: SIM112
    assert RMVPE.find(Workspace.locate()) == folder / "elsewhere/rmvpe/rmvpe.pt"


def test_env_create_writes_empty_names_and_never_replaces(folder):
    assert main(["env", "create"]) == 0
    assert {"weight_root=", "hubert_path=", "TEMP="} <= set(Path(".env").read_text().split())
    assert read_env(folder / ".env") == {}
    Path(".env").write_text("weight_root=mine")
    assert main(["env", "create"]) == main(["init"]) == 0
    assert Path(".env").read_text() == "weight_root=mine"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_an_env_file_reads_the_same_however_it_was_saved(tmp_path, encoding, ending):
    lines = ['weight_root = "new\\Голоса"', "", "# a note", "export index_root=my logs  # here"]
    lines += ["PATH=/nowhere", "RVC_PASSWORD='a\\b ${c}'", ""]
    (tmp_path / ".env").write_bytes(ending.join(lines).encode(encoding))
    assert read_env(tmp_path / ".env") == {
        "weight_root": str(tmp_path / "new/Голоса"),
        "index_root": str(tmp_path / "my logs"),
        "RVC_PASSWORD": "a\\b ${c}",
    }


def test_its_application_and_its_command_exist(folder):
    tiny.write_voice(folder / "mine/ann.pth")
    Path(".env").write_text("weight_root=mine")
    program = """
from fastapi.testclient import TestClient
from rvc.wrapper.api.api import app
form = {"modelpath": "ann.pth", "input_audio": "missing.wav"}
print(TestClient(app).post("/inference", data=form).text)
print(TestClient(app, "http://192.0.2.1").post("/inference", data=form).text)
"""
    os.environ["RVC_HOME"] = str(folder)
    done = subprocess.run([sys.executable, "-P", "-c", program], capture_output=True, text=True)
    local, remote = done.stdout.splitlines()
    assert "missing.wav does not exist" in local and "Set RVC_PASSWORD" in remote
