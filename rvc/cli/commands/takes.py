"""`rvc takes`: list, star, rename and remove the app's takes."""

import argparse

from rvc.cli.console import Console
from rvc.cli.flags import Commands, add_command
from rvc.voices.saved_settings import spelled
from rvc.workflows.takes import edit_take, find_take, list_takes, remove_take

ORDER = 18


def register(commands: Commands) -> None:
    parser = add_command(commands, "takes", "List, change or remove the app's takes.", run)
    parser.add_argument("id", nargs="?", default="", help="the first word of its line in the list")
    parser.add_argument("--name", metavar="TEXT", help="the new name")
    parser.add_argument("--starred", action=argparse.BooleanOptionalAction)
    parser.add_argument("--remove", action="store_true", help="remove it")


def run(options: argparse.Namespace, console: Console) -> None:
    home = console.workspace
    if options.remove:
        remove_take(options.id, workspace=home)
    elif options.name is not None or options.starred is not None:
        edit_take(options.id, name=options.name, starred=options.starred, workspace=home)
    is_one = options.id and not options.remove
    takes = [find_take(options.id, workspace=home)] if is_one else list_takes(workspace=home)
    lines = (
        f"{take.id} {'*' if take.starred else ' '} {take.name} ({take.voice}) "
        + spelled(take.settings)
        for take in takes
    )
    console.result({"takes": [take.model_dump() for take in takes]}, "\n".join(lines))
