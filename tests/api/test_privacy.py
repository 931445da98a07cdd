"""Nothing leaves the computer unless the user asks for it."""

import os
import socket

import httpx
import pytest

from tests.support import separators, tiny
from tests.support.app import running_app
from tests.support.http import ended, wav_bytes
from tests.support.signals import speech

# Loaded by every Python process. It notes, and refuses, what would leave the computer.
WATCHER = """
import os, sys

def watch(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        line = f"onnxruntime {os.environ.get('ORT_DISABLE_TELEMETRY')}"
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        line = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        line = arguments[0]
    else:
        return
    if line not in (None, "127.0.0.1", "localhost"):
        with open(os.environ["WATCHED"], "a") as file:
            print(line, file=file)
        if event != "import":
            raise OSError("refused by the test")

sys.addaudithook(watch)
"""


def test_the_main_jobs_open_no_outside_connection(workspace, tmp_path, monkeypatch):
    tiny.write_voice(workspace.weights / "tiny.pth")
    separators.write_mdx(workspace.assets / "uvr5_weights/filter.onnx")
    (tmp_path / "site").mkdir()
    (tmp_path / "site/sitecustomize.py").write_text(WATCHER)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"), os.pathsep)
    monkeypatch.setenv("WATCHED", str(tmp_path / "watched"))
    for name in ("HF_HUB_OFFLINE", "HF_HUB_DISABLE_TELEMETRY", "ORT_DISABLE_TELEMETRY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.delenv("GRADIO_ANALYTICS_ENABLED", raising=False)
    song = {"audio": ("song.wav", wav_bytes(speech(44_100, 1), 44_100))}
    # Compiled libraries pass Python by, but use the proxy that they are given.
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        for name in ("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{proxy.getsockname()[1]}")
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.setenv(name, "127.0.0.1,localhost")
        with (
            running_app(workspace) as (url, _),
            httpx.Client(base_url=f"{url}/api/v1", timeout=300) as client,
        ):
            assert client.get(url).status_code == 200
            fields = {"voice": "tiny", "pitch_method": "pm"}
            assert client.post("/convert", data=fields, files=song).status_code == 200
            covering = client.post("/cover", data=fields, files=song)
            assert ended(client, covering)["state"] == "done"
        proxy.setblocking(False)
        with pytest.raises(BlockingIOError):
            proxy.accept()
    assert set((tmp_path / "watched").read_text().splitlines()) == {"onnxruntime 1"}
