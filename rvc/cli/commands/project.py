"""The original library's `rvc init`, `rvc env create` and `rvc dlmodel`."""

import argparse
from collections.abc import Mapping
from pathlib import Path

from rvc.cli.console import Console
from rvc.cli.flags import Commands, absolute, add_command
from rvc.core.environment import ENV_FILE, ORIGINAL_NAMES
from rvc.core.text import write_text
from rvc.models.catalogue import CONTENTVEC, RMVPE
from rvc_i18n import mark

ORDER = 95


def register(commands: Commands) -> None:
    add_command(commands, "init", "Make this folder a workspace, with a .env file.", run_init)

    summary = mark("Manage the .env file.")
    env = commands.add_parser("env", help=summary, description=summary)
    actions = env.add_subparsers(title=mark("actions"), metavar="ACTION", required=True)
    add_command(actions, "create", "Write a .env file with empty settings.", run_create)

    fetch = add_command(commands, "dlmodel", "Download what RVC voices need.", run_download)
    fetch.add_argument("folder", nargs="?", type=absolute, help="(default: the workspace's assets)")


def run_init(options: argparse.Namespace, console: Console) -> None:
    root = options.workspace or Path.cwd()
    for place in filter(None, ORIGINAL_NAMES.values()):
        (root / place).mkdir(parents=True, exist_ok=True)
    _write_env(root / ENV_FILE, {"RVC_HOME": ".", **ORIGINAL_NAMES}, console)


def run_create(options: argparse.Namespace, console: Console) -> None:
    folder = options.workspace or Path.cwd()
    _write_env(folder / ENV_FILE, dict.fromkeys(ORIGINAL_NAMES, ""), console)


def run_download(options: argparse.Namespace, console: Console) -> None:
    workspace, report = console.workspace, console.report
    encoder, rmvpe = (
        asset.download(options.folder, report) if options.folder else asset.fetch(workspace, report)
        for asset in (CONTENTVEC, RMVPE)
    )
    # As lines for .env, which a folder outside the workspace needs.
    places = {"hubert_path": encoder, "rmvpe_root": rmvpe.parent}
    console.result({"outputs": [encoder, rmvpe]}, _lines(places).rstrip())


def _write_env(path: Path, values: Mapping[str, str], console: Console) -> None:
    if path.exists():
        console.say(console.t("{path} exists already, and is left as it is.", path=path))
    else:
        write_text(path, _lines(values))
    console.wrote(path)


def _lines(values: Mapping[str, object]) -> str:
    return "".join(f"{name}={value}\n" for name, value in values.items())
