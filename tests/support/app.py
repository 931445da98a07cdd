"""The real app and the real command, as subprocesses."""

import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager

from rvc.core.processes import ProcessId


def run_rvc(*arguments, **options):
    command = [sys.executable, "-P", "-m", "rvc", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def wait_until(condition, seconds=240):
    """Return the condition's first true value. The limit only ends a test that would hang."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return value


@contextmanager
def running_app(workspace, command=("webui", "--noautoopen"), module="rvc", **options):
    """Yield the app's address and its process."""
    workspace.root.mkdir(parents=True, exist_ok=True)
    log = workspace.root / "app.log"
    with log.open("wb") as file:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", module, *command, "--port", "0"],
            env={**os.environ, "RVC_HOME": str(workspace.root)},
            stdout=file,
            stderr=file,
            **options,
        )
    identity = ProcessId.of(process.pid)

    def address():
        assert process.poll() is None, log.read_text()
        return re.search(r"http://\S+", log.read_text())

    try:
        yield wait_until(address)[0], process
    finally:
        identity.kill_tree()
        process.wait()
    assert "Traceback" not in log.read_text(), log.read_text()
