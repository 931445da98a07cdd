"""Keeping a server's visitors to the workspace. Unless a server asks for it, any path will do."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from rvc.core.errors import OutsideWorkspaceError

# The real paths of the folders that may be used. None allows any.
Folders = Sequence[str] | None

# A server confines each request. A worker is confined as a whole, with whatever it starts.
_VARIABLE = "RVC_CONFINED_TO"
_of_request: ContextVar[Folders] = ContextVar("confinement", default=None)


@contextmanager
def confined(folders: Folders) -> Iterator[None]:
    token = _of_request.set(folders)
    try:
        yield
    finally:
        _of_request.reset(token)


def allowed_folders() -> Folders:
    return _of_request.get() or json.loads(os.environ.get(_VARIABLE, "null"))


def as_environment(folders: Folders) -> dict[str, str]:
    """The variables that confine a process."""
    return {_VARIABLE: json.dumps(folders)}


def is_allowed(path: Path) -> bool:
    if (folders := allowed_folders()) is None:
        return True
    real = Path(os.path.realpath(path))  # Links and .. count by where they lead.
    return any(map(real.is_relative_to, folders))


def allowed(path: Path) -> Path:
    """Return the path, or refuse it without telling whether it exists."""
    if not is_allowed(path):
        raise OutsideWorkspaceError(
            "{path} is outside the workspace. Upload the file, move it into the workspace, or "
            "start the server with --allow-folder.",
            path=path,
        )
    return path


def allowed_throughout(path: Path) -> Path:
    """As `allowed`, and in a folder every link has to stay inside too."""
    if allowed_folders() is None:
        return path
    seen = set()
    for parent, folders, names in os.walk(allowed(path), followlinks=True):
        if (real := allowed(Path(parent)).resolve()) in seen:
            folders.clear()
            continue
        seen.add(real)
        for link in filter(Path.is_symlink, (Path(parent, name) for name in names)):
            allowed(link)
    return path


def allowed_beside(file: Path, model: Path) -> Path:
    """Return a model's index or settings. Where the owner has linked a model in, they may lie."""
    homes = {Path(os.path.realpath(each)) for each in (model.parent, model.resolve().parent)}
    return file if Path(os.path.realpath(file)).parent in homes else allowed(file)
