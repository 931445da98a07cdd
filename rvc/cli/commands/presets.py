"""`rvc presets`: list, show, save and remove presets of effects."""

import argparse

from rvc.cli.console import Console
from rvc.cli.flags import Commands, add_command, add_settings, given
from rvc.core.presets import list_presets, load_preset, remove_preset, save_preset
from rvc.core.settings.effects import EffectSettings
from rvc.voices.saved_settings import spelled

ORDER = 17


def register(commands: Commands) -> None:
    parser = add_command(commands, "presets", "List, change or remove presets of effects.", run)
    parser.add_argument(
        "name", nargs="?", help="the one to show, or to save with any effects given"
    )
    parser.add_argument("--remove", action="store_true", help="remove it")
    add_settings(parser, EffectSettings)


def run(options: argparse.Namespace, console: Console) -> None:
    home, name, changes = console.workspace, options.name, given(options, EffectSettings)
    if options.remove:
        remove_preset(name or "", workspace=home)
    elif changes:
        is_known = name in list_presets(workspace=home)
        before = dict(load_preset(name, workspace=home)) if is_known else {}
        save_preset(name or "", workspace=home, **before | changes)
    if name and not options.remove:
        effects = load_preset(name, workspace=home)
        console.result(dict(effects), spelled(effects.model_dump(exclude_defaults=True)))
    else:
        names = list_presets(workspace=home)
        console.result({"presets": names}, "\n".join(names))
