"""Make the virtual environment, with the builds that suit this machine.

It needs only the standard library, and returns at once, offline, when nothing has changed.
`--dev` adds the test tools. `--repair` installs torch and onnxruntime again, for the graphics card.
"""

import contextlib
import hashlib
import os
import platform
import re
import runpy
import shutil
import subprocess
import sys
import urllib.request
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = Path(os.environ.get("RVC_VENV", ROOT / ".venv")).absolute()
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
STAMP = VENV / "rvc-studio.stamp"
TORCH_INDEX = "https://download.pytorch.org/whl/cpu/torch/"
RUNTIME_ADDRESS = "https://aka.ms/vs/17/release/vc_redist.x64.exe"
EXTRAS = os.environ.get("RVC_EXTRAS", "pitch")
ATTEMPTS = 3
OLDEST_MACOS = 15  # faiss has no wheel for an older one.

nvidia = runpy.run_path(str(ROOT / "rvc/core/nvidia.py"))


class CannotInstall(Exception):
    """Says why, and what to do."""


def main() -> None:
    if "--repair" in sys.argv:
        return repair()
    wants_dev = "--dev" in sys.argv
    recipe = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "requirements.txt"))
    wanted = hashlib.sha256(recipe + os.fsencode(ROOT)).hexdigest()
    found = STAMP.read_text() if STAMP.exists() and succeeds("pass") else ""
    if found == f"{wanted} dev" or (found == wanted and not wants_dev):
        return
    check_system(platform.system(), platform.machine(), platform.mac_ver()[0])
    print("Setting up RVC Studio. This happens once, and takes a few minutes.", flush=True)
    spell_paths_in_ascii()
    if not succeeds("pass"):
        make_environment()
    if not succeeds(
        "import pip"
    ):  # Windows could not make the environment again while we run in it.
        subprocess.run([str(PYTHON), "-m", "ensurepip", "--default-pip"], check=True)
    if not succeeds("import torch"):
        install_torch()
        check_torch_loads()
    # Not requirements.txt, whose pin would replace a torch that already works.
    install_app("pitch,cluster,dev" if wants_dev else EXTRAS)
    spell_paths_in_ascii()
    mend_torchaudio()
    choose_onnxruntime()
    subprocess.run([str(PYTHON), "-m", "rvc.core.updating"], check=True)
    STAMP.write_text(f"{wanted} dev" if wants_dev else wanted)


def make_environment() -> None:
    """One that is there has lost its Python, and its packages serve no other version."""
    config = VENV / "pyvenv.cfg"
    stated = config.read_text("utf-8", "replace") if config.is_file() else ""
    made_by = re.search(r"(?m)^version\w* = (\d+)\.(\d+)", stated)
    if made_by and tuple(map(int, made_by.groups())) != sys.version_info[:2]:
        shutil.rmtree(VENV / "Lib/site-packages", ignore_errors=True)  # Only Windows shares it.
    for link in VENV.glob("bin/python*"):
        if link.is_symlink():  # venv would keep it, although it leads nowhere.
            link.unlink()
    venv.create(VENV, symlinks=os.name != "nt")


def repair() -> None:
    """uv fetches everything before it removes anything, so a failure leaves what worked."""
    print("Installing torch for the graphics card. This is a download of about 3 GB.", flush=True)
    if not install_with_uv(
        torch_backend(), "--reinstall-package=torch", "--reinstall-package=torchaudio"
    ):
        raise CannotInstall("torch could not be fetched. Check the connection, and try again.")
    check_torch_loads()
    mend_torchaudio()
    choose_onnxruntime()


def check_system(system: str, machine: str, macos: str) -> None:
    if system == "Darwin" and machine != "arm64":
        raise CannotInstall(
            "torch, which RVC Studio needs, is no longer made for Macs with Intel processors. On "
            "a Mac with an M chip, use a Python that is built for it."
        )
    # A Python that was built for an old macOS is told 10.16, whatever the truth.
    if system == "Darwin" and macos != "10.16" and int(macos.partition(".")[0]) < OLDEST_MACOS:
        raise CannotInstall(f"RVC Studio needs macOS {OLDEST_MACOS} or later. Update macOS.")


def torch_backend() -> str:
    if (chosen := os.environ.get("UV_TORCH_BACKEND", "auto")) not in ("", "auto"):
        return chosen
    if cards := nvidia["find_cards"]():
        return str(nvidia["suited_build"](cards))
    # uv finds ROCm for an AMD card. For Intel graphics it would take a build that we never use.
    return "auto" if Path("/dev/kfd").exists() else "cpu"


def install_torch() -> None:
    backend = torch_backend()
    # For a card, one question that went unanswered is no reason to give up.
    is_worth_trying = os.environ.get("UV_TORCH_BACKEND") or backend != "cpu" or answers(TORCH_INDEX)
    if is_worth_trying and install_with_uv(backend):
        return
    if os.name == "nt" and backend.startswith("cu"):
        print(
            "torch for your NVIDIA card could not be fetched, so the one for the CPU is installed. "
            "The app will offer to repair that.",
            flush=True,
        )
    # torch has paths that are too long for pip on Windows. pip knows the user's mirror, though.
    if not (os.name == "nt" and install_with_uv(None)):
        pip("install", *torch_packages())


def install_with_uv(backend: str | None, *options: str) -> bool:
    """With no backend, torch comes from PyPI. What an attempt has fetched serves the next."""
    pip("install", "uv")
    wanted = [*options, *torch_packages(), *([f"--torch-backend={backend}"] if backend else [])]
    return any(uv_installs(*wanted) for _ in range(ATTEMPTS))


def install_app(extras: str) -> None:
    """uv takes a fraction of pip's time, but does not read where pip is told to fetch from."""
    wanted = "-e", f".[{extras}]"
    settings = subprocess.run([str(PYTHON), "-m", "pip", "config", "list"], capture_output=True)
    if not re.search(rb"\.(index-url|no-index|proxy)=", settings.stdout):
        with contextlib.suppress(subprocess.CalledProcessError):
            pip("install", "uv")
            if uv_installs(*wanted):
                return
    pip("install", *wanted)


def uv_installs(*arguments: str) -> bool:
    command = [str(PYTHON), "-m", "uv", "pip", "install", "--python", str(PYTHON), *arguments]
    # The system's certificates also know a company's or an antivirus program's own.
    variables = {"UV_NATIVE_TLS": "1", "UV_HTTP_TIMEOUT": "120", **os.environ}
    variables.pop("UV_TORCH_BACKEND", None)
    return subprocess.call(command, cwd=ROOT, env=variables) == 0


def torch_packages() -> list[str]:
    lines = (ROOT / "requirements.txt").read_text().splitlines()
    return [line for line in lines if line.startswith("torch")]


def check_torch_loads() -> None:
    trial = subprocess.run([str(PYTHON), "-c", "import torch"], capture_output=True)
    if not trial.returncode:
        return
    cause = trial.stderr.decode(errors="replace").strip().rpartition("\n")[2]
    advice = f"Delete {VENV}, and run this again."
    if os.name == "nt":
        advice = (
            f"Install Microsoft's Visual C++ runtime from {RUNTIME_ADDRESS}, and run this again."
        )
    raise CannotInstall(f"torch is installed, but does not load ({cause}). {advice}")


def spell_paths_in_ascii() -> None:
    """pip lists our folders in UTF-8, and Python before 3.12.4 reads that in Windows' code page."""
    for listing in VENV.glob("Lib/site-packages/*rvc_studio.pth"):
        respell(listing)


def respell(listing: Path) -> None:
    if not (text := listing.read_text("utf-8")).isascii():
        listing.write_text(f"import sys; sys.path += {text.splitlines()!a}\n", "ascii")


def mend_torchaudio() -> None:
    """Its libraries may want another CUDA than torch's. The trackers need only its Python."""
    if not succeeds("import torchaudio"):
        on_windows = VENV.glob("Lib/site-packages/torchaudio/lib/*.pyd")
        for library in (*VENV.glob("lib/*/site-packages/torchaudio/lib/*.so"), *on_windows):
            library.unlink()


def choose_onnxruntime() -> None:
    """The builds share one import name, so the plain one has to make way."""
    # While an image is built there is no card to ask, only the chosen build.
    is_for_cuda = os.environ.get("UV_TORCH_BACKEND", "").startswith("cu")
    if is_for_cuda or succeeds(
        "import torch; assert torch.version.cuda and torch.cuda.is_available()"
    ):
        # It borrows torch's CUDA libraries, and from 1.27 on it needs those of CUDA 13.
        has_cuda_12 = succeeds("import torch; assert torch.version.cuda.startswith('12.')")
        build = "onnxruntime-gpu<1.27" if has_cuda_12 else "onnxruntime-gpu"
    elif os.name == "nt":
        build = "onnxruntime-directml"
    else:
        return
    pip("uninstall", "--yes", "onnxruntime", "onnxruntime-gpu", "onnxruntime-directml")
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
    except CannotInstall as error:
        sys.exit(str(error))
    except (subprocess.CalledProcessError, OSError) as error:
        sys.exit(
            f"Setting up failed: {error}\nCheck the connection and the free disk space, then run "
            f"this again. To start afresh, delete {VENV}."
        )
