"""`rvc models`: which base models are here, and fetching them ahead of need."""

import argparse
from collections.abc import Iterable
from typing import Any

from rvc.cli.console import Console
from rvc.cli.flags import Commands, add_command
from rvc.core.assets import Asset
from rvc.core.base_models import ESSENTIAL, EVERY
from rvc.core.errors import ModelUnavailableError, SettingsError
from rvc.core.workspace import Workspace

ORDER = 90


def register(commands: Commands) -> None:
    parser = add_command(commands, "models", "Show the base models, or download them.", run)
    parser.add_argument("--all", action="store_true", help="list the rarely needed ones too")
    parser.add_argument(
        "--download", nargs="*", metavar="NAME", help="fetch these, or else all that convert needs"
    )


def run(options: argparse.Namespace, console: Console) -> int:
    workspace = Workspace.locate(options.workspace)
    for name in options.download or ():
        if name not in EVERY:
            raise SettingsError(
                "There is no model called {name}. rvc models --all lists them.", name=name
            )
    assets = [EVERY[name] for name in options.download or ()] or list(ESSENTIAL)
    failed = False
    for asset in () if options.download is None else assets:
        try:
            asset.fetch(workspace, console.report)
        except ModelUnavailableError as error:
            console.say(console.t("Error: {cause}", cause=error.message))
            failed = True
    states = model_states(EVERY.values() if options.all else assets, workspace)
    console.result({"models": states}, "\n".join(map(_describe, states)))
    return int(failed)


def model_states(assets: Iterable[Asset], workspace: Workspace) -> list[dict[str, Any]]:
    from rvc.core.downloads import hub_url

    return [
        {
            "name": asset.name,
            "purpose": asset.purpose,
            "present": bool(found := asset.find(workspace)),
            "path": found or workspace.assets / asset.path,
            "megabytes": asset.megabytes,
            "urls": [hub_url(asset.repo, file) for file in asset.files],
        }
        for asset in assets
    ]


def _describe(state: dict[str, Any]) -> str:
    heading = f"{state['name']}: {state['purpose']}"
    if state["present"]:
        return f"{heading}\n  present: {state['path']}"
    sources = "".join(f"\n  from: {url}" for url in state["urls"])
    return (
        f"{heading}\n  missing: downloads on first need (about {state['megabytes']} MB)"
        f"{sources}\n  into: {state['path']}"
    )
