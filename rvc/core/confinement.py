"""Keeping a server's visitors to the workspace. Unless a server asks for it, any path will do."""

import json
import os
from collections.abc import Iterable
from pathlib import Path

from rvc.core.errors import OutsideWorkspaceError

# In the environment, so that it also holds in every worker that the server starts.
_VARIABLE = "RVC_CONFINED_TO"


def confine_to(folders: Iterable[Path]) -> None:
    os.environ[_VARIABLE] = json.dumps([os.path.realpath(folder) for folder in folders])


def is_allowed(path: Path) -> bool:
    if _VARIABLE not in os.environ:
        return True
    real = Path(os.path.realpath(path))  # Links and .. count by where they lead.
    return any(map(real.is_relative_to, json.loads(os.environ[_VARIABLE])))


def allowed(path: Path) -> Path:
    """Return the path, or refuse it without telling whether it exists."""
    if not is_allowed(path):
        raise OutsideWorkspaceError(
            "{path} is outside the workspace, and this server uses only what is inside. Upload "
            "the file, or move it into the workspace.",
            path=path,
        )
    return path
