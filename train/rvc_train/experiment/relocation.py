"""Paths that an experiment remembers, after its workspace has been moved or copied."""

from pathlib import Path, PureWindowsPath

from rvc.core.workspace import Workspace

_WORKSPACE_FOLDERS = ("logs", "output", "assets")


def relocated(path: Path, old_root: str | None, uploads: Path, workspace: Workspace) -> Path:
    """What lay in the old workspace is taken from this one, if it came along."""
    parts = PureWindowsPath(path).parts  # which takes either slash
    own = uploads.relative_to(workspace.root).parts
    is_gone = not path.exists()
    tails = []
    if parts[-len(own) :] == own or (is_gone and parts[-3::2] == own[::2]):
        tails.append(own)  # also under a new name for the experiment
    if old_root and PureWindowsPath(path).is_relative_to(old_root):
        tails.append(PureWindowsPath(path).relative_to(old_root).parts)
    elif not old_root and is_gone:  # Older records do not say where their workspace was.
        tails += [parts[at:] for at, part in enumerate(parts) if part in _WORKSPACE_FOLDERS]
    return next(filter(Path.exists, (workspace.root.joinpath(*tail) for tail in tails)), path)
