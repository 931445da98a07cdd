"""Make the virtual environment, with the builds that suit this machine.

It needs only the standard library, and returns at once, offline, when nothing has changed.
`--dev` adds the test tools.
"""

import hashlib
import os
import subprocess
import sys
import urllib.request
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = Path(os.environ.get("RVC_VENV", ROOT / ".venv")).absolute()
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
TORCH_INDEX = "https://download.pytorch.org/whl/cpu/torch/"


def main() -> None:
    wants_dev = "--dev" in sys.argv
    recipe = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "requirements.txt"))
    wanted = hashlib.sha256(recipe + os.fsencode(ROOT)).hexdigest()
    stamp = VENV / "rvc-studio.stamp"
    found = stamp.read_text() if stamp.exists() and PYTHON.exists() else ""
    if found == f"{wanted} dev" or (found == wanted and not wants_dev):
        return
    print("Setting up RVC Studio. This happens once, and takes a few minutes.", flush=True)
    if not succeeds("import pip"):
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    if not succeeds("import torch"):
        install_torch()
    # Not requirements.txt, whose pin would replace a torch that already works.
    pip("install", "-e", ".[pitch,dev]" if wants_dev else ".[pitch]")
    mend_torchaudio()
    choose_onnxruntime()
    stamp.write_text(f"{wanted} dev" if wants_dev else wanted)


def install_torch() -> None:
    lines = (ROOT / "requirements.txt").read_text().splitlines()
    packages = [line for line in lines if line.startswith("torch")]
    backend = os.environ.get("UV_TORCH_BACKEND")
    if backend or answers(TORCH_INDEX):
        pip("install", "uv")
        uv = [str(PYTHON), "-m", "uv", "pip", "install", "--python", str(PYTHON), *packages]
        if subprocess.call([*uv, f"--torch-backend={backend or 'auto'}"]) == 0:
            return
    pip("install", *packages)


def mend_torchaudio() -> None:
    """PyPI's Linux build links CUDA. The pitch trackers need only the part written in Python."""
    if not succeeds("import torchaudio"):
        for library in VENV.glob("lib/*/site-packages/torchaudio/lib/*.so"):
            library.unlink()


def choose_onnxruntime() -> None:
    """The builds share one import name, so the plain one has to make way."""
    # While an image is built there is no card to ask, only the chosen build.
    is_for_cuda = os.environ.get("UV_TORCH_BACKEND", "").startswith("cu")
    if is_for_cuda or succeeds(
        "import torch; assert torch.version.cuda and torch.cuda.is_available()"
    ):
        build = "onnxruntime-gpu"
    elif os.name == "nt":
        build = "onnxruntime-directml"
    else:
        return
    pip("uninstall", "--yes", "onnxruntime", build)
    try:
        pip("install", build)
    except subprocess.CalledProcessError:
        pip("install", "onnxruntime")


def pip(*arguments: str) -> None:
    subprocess.run([str(PYTHON), "-m", "pip", *arguments], cwd=ROOT, check=True)


def succeeds(code: str) -> bool:
    command = [str(PYTHON), "-c", code]
    return PYTHON.exists() and not subprocess.run(command, capture_output=True).returncode


def answers(url: str) -> bool:
    try:
        urllib.request.urlopen(urllib.request.Request(url, method="HEAD"), timeout=5).close()
    except OSError:
        return False
    return True


if __name__ == "__main__":
    try:
        main()
    except (subprocess.CalledProcessError, OSError) as error:
        sys.exit(
            f"Setting up failed: {error}\nCheck the connection and the free disk space, then run "
            f"this again. To start afresh, delete {VENV}."
        )
