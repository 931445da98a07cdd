"""Every example in the README and the manual, run page by page in a folder of small files."""

import os
import re
import shlex
import shutil
import subprocess
from contextlib import ExitStack
from unittest import mock

import pytest

import rvc
from rvc.cli import build_parser, main
from rvc.core.audio.decode import read_recording
from rvc.core.audio.encode import write_audio
from rvc.voices.saved_settings import save_settings
from rvc_train.experiment.folder import Experiment
from rvc_train.settings import TrainingSettings
from tests.light.helpers import only_sound
from tests.support import separators
from tests.support.app import running_app
from tests.support.archives import lay_out, zipped
from tests.support.hub import running_hub
from tests.support.reference import ROOT
from tests.support.signals import speech, write_wav
from tests.train.helpers import QUICK, write_dataset

# What cannot run inside a test. For an rvc command, its flags are still checked.
NOT_RUN = {
    "./run.sh": "installs",
    "scripts/test": "is this",
    "pip install": "installs",
    "RVC_HOME=/persistent": "needs another machine",
    "ssh": "needs another machine",
    "torchrun": "needs other machines; tests/train runs it on one",
    "docker": "needs Docker",
    "pactl": "needs a sound server; tests/live runs one",
    "rvc live": "needs a sound server; tests/live runs one",
    "rvc verify": "needs the real weights; tests/cli runs it on small ones",
    "python -m benchmarks": "takes many minutes",
    "python scripts/texts.py": "changes the checkout; test_translations.py runs it",
}
# Later flags win, so these make an example quick without changing what it asks for.
SHORTCUTS = {
    "infer": "-fm pm",
    "cover": "-fm pm",
    "transcribe": "--model tiny",
    "train": "--network small --epochs 1 --pitch-method pm",
}
SERVERS = {"8000": ("serve",), "9873": ("uvr", "--serve")}


def examples(page):
    return re.findall(r"(?ms)^```(sh|python)\n(.*?)^```", page.read_text(encoding="utf-8"))


PAGES = [page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))) if examples(page)]


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    short = read_recording(write_wav(folder / "talk.wav", speech()[8000:24_000])).audio
    whole = read_recording(write_wav(folder / "more-recordings/a.wav", speech()[:90_000])).audio
    for name in "talk.mp3 talk.m4a in.wav song.mp3 song.flac album/a.wav clips/a.wav".split():
        write_audio(folder / name, short)
    write_audio(folder / "recording.mp3", short)
    write_audio(folder / "me-speaking.m4a", whole)
    write_dataset(folder / "recordings")
    shutil.copytree(folder / "recordings", folder / "FOLDER")
    return folder


@pytest.fixture
def desk(workspace, recordings, tiny_home, whisper_folder, monkeypatch):
    """The workspace is the current folder, and has every file and voice that an example names."""
    shutil.copytree(recordings, workspace.root, dirs_exist_ok=True)
    voice, index = tiny_home.weights / "tiny.pth", tiny_home.weights / "tiny.index"
    files = {"weights/ann.pth": voice, "weights/ann.index": index}
    files |= {"bob.zip": zipped({"bob.pth": voice}), "RVC1006Nvidia/assets/weights/c.pth": voice}
    lay_out(workspace.root, files)
    for name in ("demo", "ann"):
        save_settings(name, {"pitch_method": "pm"}, workspace)
    (workspace.assets / "whisper-tiny").symlink_to(whisper_folder)
    for name in ("filter", "filter-karaoke", "filter-reverb", "filter-echo"):
        separators.write_mdx(workspace.assets / f"uvr5_weights/{name}.onnx")
    Experiment("anna", workspace).remember(settings=TrainingSettings(kind="rvc", epochs=1, **QUICK))
    monkeypatch.chdir(workspace.root)
    with mock.patch.dict(os.environ), running_hub(monkeypatch) as hub, only_sound():
        hub.files = {"kim/Ann-RVC/model.pth": voice.read_bytes()}
        yield hub


def run_line(line, hub):
    words = shlex.split(line, comments=True)
    if line.startswith(tuple(NOT_RUN)):
        return words[0] == "rvc" and build_parser().parse_args(words[1:])
    if words[0] == "curl":
        return subprocess.run([*words, "--noproxy", "*", "--silent", "--show-error"], check=True)
    assert words[0] == "rvc", line
    if words[1] == "dlmodel":
        hub.files["lj1995/VoiceConversionWebUI/rmvpe.pt"] = b"pitch"
    assert main([*words[1:], *SHORTCUTS.get(words[1], "").split()]) == 0, line
    if words[1] == "dlmodel":
        shutil.rmtree("assets/rmvpe")
        del hub.files["lj1995/VoiceConversionWebUI/rmvpe.pt"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, desk, workspace):
    names = {"rvc": rvc, "block": speech(48_000, 0.2)}
    with ExitStack() as servers:
        addresses = {}
        for language, code in examples(page):
            for port in set(re.findall(r"http://127.0.0.1:(8000|9873)", code)):
                if port not in addresses:
                    addresses[port] = servers.enter_context(running_app(workspace, SERVERS[port]))[
                        0
                    ]
                code = code.replace(f"http://127.0.0.1:{port}", addresses[port])
            if language == "python":
                exec(code, names)
            else:
                for line in code.splitlines():
                    run_line(line, desk)


def test_links_lead_somewhere():
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / file if file else page
            assert target.exists(), (page.name, file)
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8").lower())
                slugs = [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
                assert anchor in slugs, (page.name, file, anchor)
