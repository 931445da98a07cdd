"""`rvc models`: which base models are here, and fetching them ahead of need."""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import Any

from rvc.cli.console import Console
from rvc.cli.flags import Commands, add_command
from rvc.core.errors import ModelUnavailableError, SettingsError
from rvc.core.workspace import Workspace
from rvc.models.assets import Asset
from rvc.models.catalogue import ESSENTIAL, EVERY
from rvc_uvr5.catalogue import Model, choose_model, list_models
from rvc_uvr5.settings import REMOVED

ORDER = 90


def register(commands: Commands) -> None:
    parser = add_command(commands, "models", "Show the base models, or download them.", run)
    parser.add_argument("--all", action="store_true", help="list the rarely needed ones too")
    parser.add_argument(
        "--download", nargs="*", metavar="NAME", help="fetch these, or else all that convert needs"
    )


def run(options: argparse.Namespace, console: Console) -> int:
    workspace = console.workspace
    separators = {model.name: model for model in list_models(workspace).values()}
    models = {name: (asset,) for name, asset in EVERY.items()} | {
        name: tuple(replace(file, purpose=f"Separation: {model.purpose}") for file in model.files)
        for name, model in separators.items()
        if not isinstance(model.files, Path)
    }
    for name in set(options.download or ()) - models.keys():
        raise SettingsError(
            "There is no model called {name}. rvc models --all lists them.", name=name
        )
    names, failed = options.download or [asset.name for asset in ESSENTIAL], False
    for name in () if options.download is None else names:
        try:
            for asset in models[name]:
                asset.fetch(workspace, console.report)
        except ModelUnavailableError as error:
            console.say(console.t("Error: {cause}", cause=error.message))
            failed = True
    if options.all:
        names = list(models)
    elif options.download is None:  # those that would be used, and any others that are here
        names += [choose_model(purpose, workspace).name for purpose in REMOVED]
        names += [name for name, model in separators.items() if model.is_here(workspace)]
    states = [
        _state(models[name], workspace) if name in models else _own_state(separators[name])
        for name in dict.fromkeys(names)
    ]
    console.result({"models": states}, "\n".join(map(_describe, states)))
    return int(failed)


def _state(assets: tuple[Asset, ...], workspace: Workspace) -> dict[str, Any]:
    from rvc.models.downloads import hub_url

    first = assets[0]
    return {
        "name": first.name,
        "purpose": first.purpose,
        "present": all(asset.find(workspace) for asset in assets),
        "path": first.find(workspace) or workspace.assets / first.path,
        "megabytes": first.megabytes,
        "urls": [hub_url(asset.repo, file) for asset in assets for file in asset.files],
    }


def _own_state(model: Model) -> dict[str, Any]:
    facts = {"name": model.name, "purpose": f"Separation: {model.purpose}", "present": True}
    return facts | {"path": model.files, "megabytes": model.megabytes, "urls": []}


def _describe(state: dict[str, Any]) -> str:
    heading = f"{state['name']}: {state['purpose']}"
    if state["present"]:
        return f"{heading}\n  present: {state['path']}"
    sources = "".join(f"\n  from: {url}" for url in state["urls"])
    return (
        f"{heading}\n  missing: downloads on first need (about {state['megabytes']} MB)"
        f"{sources}\n  into: {state['path']}"
    )
