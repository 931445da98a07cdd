"""A server without a password: what it opens, for whom, and how it ends."""

import json
import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import httpx
import psutil
import pytest
from gradio_client import Client
from websockets.sync.client import connect

from rvc.api.peers import is_own_by_process, is_own_connection
from rvc.core.workspace import Workspace
from rvc.jobs.runner import JobRunner
from rvc.jobs.store import load_jobs
from tests.support import separators, tiny
from tests.support.app import running_app, wait_until
from tests.support.http import refusal, wav_bytes
from tests.support.signals import tone, write_wav
from tests.support.systems import not_on_windows
from tests.support.tasks import LastingProbe, register

TINY = {"voice": "tiny", "pitch_method": "pm"}
CLIP = {"audio": ("take.wav", wav_bytes(tone(150, 0.3)))}
AS_ANOTHER_USER = """
import http.client, os, sys, encodings.idna
os.setuid(65534)
for route in ("/config", "/api/v1/voices"):
    line = http.client.HTTPConnection(sys.argv[1])
    line.request("GET", route)
    print(line.getresponse().status)
"""


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    folder = tmp_path_factory.mktemp("local")
    home, flags = Workspace(folder / "home"), ("--allow-folder", str(folder / "named"))
    with running_app(home, ("webui", "--noautoopen", *flags), cwd=folder) as (url, process):
        yield url, home, psutil.Process(process.pid)


def test_the_api_keeps_to_the_workspace_and_the_named_folders(app):
    url, home, _ = app
    for name, code in (("private", "outside_workspace"), ("named", "bad_audio")):
        fields = {"voice": "demo", "audio": str(home.root.parent / name / "a.wav")}
        assert refusal(httpx.post(f"{url}/api/v1/convert", data=fields))[1] == code


@pytest.mark.skipif(sys.platform != "linux" or os.getuid(), reason="only root can be another user")
def test_the_pages_are_for_the_user_who_started_them(app):
    assert httpx.get(f"{app[0]}/config").status_code == 200
    command = [sys.executable, "-c", AS_ANOTHER_USER, urlsplit(app[0]).netloc]
    assert subprocess.check_output(command, text=True).split() == ["401", "200"]


def test_a_connection_is_known_as_our_own_in_either_way():
    with socket.create_server(("127.0.0.1", 0)) as server:
        with socket.create_connection(server.getsockname()) as line:
            ports = line.getsockname()[1], server.getsockname()[1]
            assert is_own_connection(*ports) and is_own_by_process(ports)
        assert not is_own_by_process(ports)


def test_a_dropped_upload_leaves_nothing(app):
    address, uploads = urlsplit(app[0]), app[1].logs / ".uploads"
    head = (
        f"POST /gradio_api/upload HTTP/1.1\r\nHost: {address.netloc}\r\nContent-Length: 9000000\r\n"
        "Content-Type: multipart/form-data; boundary=B\r\n\r\n"
        '--B\r\nContent-Disposition: form-data; name="files"; filename="a.wav"\r\n\r\n'
    )
    with socket.create_connection((address.hostname, address.port)) as line:
        line.sendall(head.encode() + bytes(1 << 20))
        (half,) = wait_until(lambda: list(filter(os.path.isfile, uploads.iterdir())))
    wait_until(lambda: not half.exists(), 30)


@not_on_windows("it counts file descriptors")
def test_live_connections_that_end_early_leave_no_pipe_open(app):
    url, _, process = app
    before = process.num_fds()
    for _ in range(5):
        with connect(f"{url.replace('http', 'ws')}/api/v1/live") as live:
            live.send(json.dumps({"type": "start", "voice": "demo", "sample_rate": 16_000}))
            assert json.loads(live.recv(60))["type"] == "progress"
    wait_until(lambda: process.num_fds() <= before, 30)


def test_the_separation_service_serves_only_that_and_is_confined(workspace, tmp_path):
    separators.write_mdx(workspace.assets / "uvr5_weights/filter.onnx")
    outside = write_wav(tmp_path / "private/a.wav", tone(150, 0.3)).parent
    with running_app(workspace, ("uvr", "--serve")) as (url, _):
        assert httpx.get(f"{url}/api/v1/health").status_code == 200
        for route in ("voices", "jobs", "openapi.json"):
            assert refusal(httpx.get(f"{url}/api/v1/{route}"))[:2] == (404, "not_found")
        arguments = "filter", str(outside), "", None, "", 10, "wav"
        said = Client(url, verbose=False).predict(*arguments, api_name="/uvr_convert")
    assert "outside the workspace" in said


@not_on_windows("a process cannot catch being terminated")
def test_at_sigterm_training_saves_callers_are_told_and_the_queue_goes_on(workspace, monkeypatch):
    register(monkeypatch)
    tiny.write_voice(workspace.weights / "tiny.pth")
    with JobRunner(workspace) as earlier:
        training = earlier.submit(LastingProbe(until=workspace.root / "never"))
        wait_until(lambda: training.status().progress)
    app = running_app(workspace, module="tests.support.tasks")
    with app as (url, process), ThreadPoolExecutor() as pool:
        route = f"{url}/api/v1/convert"
        caller = pool.submit(httpx.post, route, data=TINY, files=CLIP, timeout=120)
        first = wait_until(lambda: load_jobs(workspace)[1:])[0]
        wait_until(lambda: first.process).find().suspend()
        job = httpx.post(route, data=TINY | {"wait": "false"}, files=CLIP).json()
        dropped_in = [("files", (name, CLIP["audio"][1])) for name in ("used.wav", "unused.wav")]
        used, unused = httpx.post(f"{url}/gradio_api/upload", files=dropped_in).json()
        second = httpx.post(route, data=TINY | {"wait": "false", "audio": used}).json()
        process.terminate()
        assert refusal(caller.result())[:2] == (503, "unavailable")
        assert process.wait() == 0
        assert training.status().state == "stopped" and (workspace.root / "saved").exists()
    with running_app(workspace, ("serve",)) as (url, _):
        for each in (job, second):
            each = httpx.get(url + each["url"], params={"wait": 280}, timeout=300).json()
            assert each["state"] == "done", each
        wait_until(lambda: len(list(workspace.output.glob("api/*/[!.]*"))) == 2, 30)
    assert not os.path.lexists(unused)
