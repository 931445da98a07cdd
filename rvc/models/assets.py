"""Base models: found in `assets/` when they are there, else downloaded on first need."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from rvc.core.environment import named_places
from rvc.core.errors import ModelUnavailableError
from rvc.core.events import Report, silent
from rvc.core.workspace import Workspace

_FOLDER_WEIGHTS = ("model.safetensors", "pytorch_model.bin")


@dataclass(frozen=True)
class Asset:
    """One file, or a transformers folder of several. Local paths are relative to `assets/`."""

    name: str
    purpose: str
    repo: str  # on Hugging Face, or the https address of a folder elsewhere
    files: tuple[str, ...]  # in the repository
    path: str
    megabytes: int  # roughly, for the user's information
    other_paths: tuple[str, ...] = ()  # where other tools keep the same model
    named_by: tuple[tuple[str, str], ...] = ()  # names in `.env`, each with the path below it

    def find(self, workspace: Workspace) -> Path | None:
        places = [place / path for name, path in self.named_by for place in named_places(name)]
        places += [workspace.assets / path for path in (self.path, *self.other_paths)]
        return next(filter(is_complete, places), None) or self._in_hub_cache()

    def fetch(self, workspace: Workspace, report: Report = silent) -> Path:
        """Return the model's place, downloading what is missing."""
        return self.find(workspace) or self.download(workspace.assets, report)

    def download(self, assets: Path, report: Report) -> Path:
        from rvc.models.downloads import DownloadFailed, download, hub_url

        home = assets / self.path
        for file in self.files:
            target = home if len(self.files) == 1 else home / PurePosixPath(file).name
            try:
                if not target.exists():
                    download(hub_url(self.repo, file), target, report)
            except DownloadFailed as error:
                with suppress(OSError):  # The message sends the user to this folder.
                    target.parent.mkdir(parents=True, exist_ok=True)
                raise ModelUnavailableError(
                    "The model {name} is not here and could not be downloaded ({cause}). Check "
                    "the connection and retry, or fetch {urls} yourself and save as {path}.",
                    name=self.name,
                    cause=error.args[0],
                    urls=" + ".join(hub_url(self.repo, each) for each in self.files),
                    path=home if len(self.files) == 1 else home / self._listed_names(),
                ) from error
        return home

    def _listed_names(self) -> str:
        return " + ".join(PurePosixPath(file).name for file in self.files)

    def _in_hub_cache(self) -> Path | None:
        """Reuse a copy that another Hugging Face program has downloaded."""
        if "://" in self.repo:
            return None
        from huggingface_hub import try_to_load_from_cache

        cached = [try_to_load_from_cache(self.repo, file) for file in self.files]
        if not all(isinstance(path, str) for path in cached):
            return None
        first = Path(str(cached[0]))
        return first if len(self.files) == 1 else first.parent


def folder_weights(folder: Path) -> Path | None:
    """Return the weights of a transformers folder."""
    return next((folder / name for name in _FOLDER_WEIGHTS if (folder / name).is_file()), None)


def is_complete(path: Path) -> bool:
    return path.is_file() or ((path / "config.json").is_file() and bool(folder_weights(path)))
