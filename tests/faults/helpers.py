import json
import zipfile
from pathlib import Path

import soundfile

from rvc.models.checkpoints import load_checkpoint

_READERS = {
    ".wav": soundfile.read,
    ".flac": soundfile.read,
    ".mp3": soundfile.read,
    ".json": lambda path: json.loads(path.read_bytes()),
    ".zip": zipfile.ZipFile,
    ".pth": load_checkpoint,
    ".safetensors": load_checkpoint,
}


def contents(workspace):
    paths = (path for path in workspace.root.rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in paths if not path.is_relative_to(workspace.assets)}


def assert_intact(workspace, before, after_a_kill=False):
    """Nothing is lost or changed, and whatever has a name of its own is whole."""
    now = contents(workspace)
    assert {path: now.get(path) for path in before} == before
    for path in now.keys() - before.keys():
        if not path.name.startswith(".partial"):
            _READERS.get(path.suffix, Path.stat)(path)
    if not after_a_kill:
        assert list(workspace.root.rglob(".partial*")) == []


def failure_in(result):
    """A task of many files reports each one's failure, and goes on."""
    failed = [file for file in getattr(result, "files", ()) if file.status == "failed"]
    return str(failed[0].notes[0]) if failed else None
