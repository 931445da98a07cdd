import os
import shutil
import subprocess
import sys

import pytest

from rvc.core import nvidia
from rvc.core.updating import bring_over
from scripts import install
from tests.support.archives import lay_out


@pytest.fixture
def machine(monkeypatch):
    """Give it what nvidia-smi prints. It returns the list of uv's commands, which all fail."""

    def having(cards, fails=False):
        commands = []
        monkeypatch.delenv("UV_TORCH_BACKEND", raising=False)
        monkeypatch.setattr("shutil.which", lambda name: name)
        monkeypatch.setattr(install, "answers", lambda _: False)
        monkeypatch.setattr(
            subprocess, "run", lambda command, **_: subprocess.CompletedProcess(command, 0, cards)
        )
        monkeypatch.setattr(
            subprocess, "call", lambda command, **_: commands.append(command) or fails
        )
        return commands

    return having


@pytest.mark.parametrize(
    ("cards", "backend"),
    [
        (b"581.29, 6.1\r\n", "cu126"),
        (b"581.29, 7.5\n", "cu130"),
        (b"552.22, 8.6\n", "cu126"),
        (b"572.16, 12.0\n", "cu130"),
        (b"581.29, 6.1\n581.29, 12.0\n", "cu130"),
    ],
)
def test_a_card_gets_the_torch_that_has_it_although_one_probe_failed(machine, cards, backend):
    commands = machine(cards)
    install.install_torch()
    assert [command[-1] for command in commands] == [f"--torch-backend={backend}"]


@pytest.mark.parametrize(
    ("setting", "uv_fails", "tools"),
    [
        (("PIP_EXTRA_INDEX_URL", "file:///more"), False, ["uv"]),
        (("PIP_EXTRA_INDEX_URL", "file:///more"), True, ["uv", "pip"]),
        (("PIP_INDEX_URL", "file:///mirror"), False, ["pip"]),
        (("PIP_NO_INDEX", "1"), False, ["pip"]),
    ],
)
def test_pip_installs_the_app_where_uv_cannot(monkeypatch, setting, uv_fails, tools):
    used = []
    for name in ("PIP_INDEX_URL", "PIP_NO_INDEX", "PIP_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv(*setting)
    monkeypatch.setattr(install, "PYTHON", sys.executable)
    monkeypatch.setattr(install, "pip", lambda *given: "-e" in given and used.append("pip"))
    monkeypatch.setattr(install, "uv_installs", lambda *_: used.append("uv") or not uv_fails)
    install.install_app("pitch")
    assert used == tools


def test_a_poor_connection_is_tried_again_and_a_failed_repair_says_so(machine):
    commands = machine(b"581.29, 8.6\n", fails=True)
    with pytest.raises(install.CannotInstall, match="could not be fetched"):
        install.repair()
    assert len(commands) == install.ATTEMPTS and "--reinstall-package=torch" in commands[0]


@pytest.mark.parametrize(
    ("driver", "card", "cuda", "trouble"),
    [
        (581, 8.6, "13.0", None),
        (552, 6.1, "12.6", None),
        (581, 8.6, None, "build"),
        (552, 8.6, "13.0", "build"),
        (581, 6.1, "13.0", "build"),
        (581, 12.0, "12.6", "build"),
        (572, 12.0, "13.0", "driver"),
        (511, 8.6, None, "driver"),
        (0, 0, "13.0", "driver"),
        (530, 3.5, "12.6", "card"),
    ],
)
def test_an_unused_card_has_a_cause(driver, card, cuda, trouble):
    assert nvidia.trouble_with(nvidia.Cards(driver, (card,)), cuda) == trouble


def test_a_mac_that_has_no_torch_is_told_so():
    for machine, version, cause in (("x86_64", "15.1", "Intel"), ("arm64", "14.7", "macOS 15")):
        with pytest.raises(install.CannotInstall, match=cause):
            install.check_system("Darwin", machine, version)
    install.check_system("Darwin", "arm64", "15.0")


def test_the_environment_finds_a_folder_outside_the_code_page(tmp_path):
    folder = lay_out(tmp_path / "Иван 软件", {"found_it.py": b""})
    (listing := tmp_path / "a.pth").write_text(f"{folder}\n", "utf-8")
    install.respell(listing)
    assert listing.read_bytes().isascii()
    code = "import site, sys; site.addsitedir(sys.argv[1]); import found_it"
    subprocess.run([sys.executable, "-S", "-c", code, tmp_path], check=True)


def test_a_new_folder_gets_the_voices_and_the_old_one_can_go(tmp_path):
    own = {"weights/ann.pth": b"voice", "logs/me/train.log": b"1", ".env": b"RVC_LANGUAGE=es"}
    old = lay_out(tmp_path / "a/app", own | {"rvc/core/workspace.py": b"", "logs/.jobs/1/j": b""})
    new, memory = lay_out(tmp_path / "b/app", {".env": b"mine"}), tmp_path / "state/last.txt"
    assert bring_over(new, memory) == old and not (new / "logs/.jobs").exists()
    (new / "logs/me/train.log").write_bytes(b"2")
    assert (old / "logs/me/train.log").read_bytes() == b"1"
    shutil.rmtree(old)
    assert [(new / name).read_bytes() for name in own] == [b"voice", b"2", b"mine"]
    assert bring_over(new, memory) is None
    assert bring_over(lay_out(tmp_path / "far/away/app", {"x": b""}), memory) == new
