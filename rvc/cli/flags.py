"""Declaring commands, and making their flags from settings models."""

import argparse
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from rvc.cli.console import Console
from rvc.cli.help import show_default
from rvc.core.paths import expand_home
from rvc.core.settings.base import Settings
from rvc.core.settings.conversion import ConversionSettings
from rvc.core.settings.fields import describe

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"
_PLACEHOLDERS: dict[type, str] = {Path: "PATH", str: "TEXT"}
Run = Callable[[argparse.Namespace, Console], int | None]


def add_command(commands: Commands, name: str, summary: str, run: Run) -> argparse.ArgumentParser:
    parser = commands.add_parser(name, help=summary, description=summary)
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    parser.add_argument(
        "--workspace",
        type=absolute,
        metavar="DIR",
        help="the folder that holds weights/, logs/ and assets/ (default: RVC_HOME)",
    )
    parser.set_defaults(run=run)
    return parser


def add_settings(
    parser: argparse._ActionsContainer,
    model: type[Settings],
    names: Iterable[str] | None = None,
    aliases: Mapping[str, Sequence[str]] | None = None,
    bare_values: Mapping[str, str] | None = None,
    actions: Mapping[str, type[argparse.Action]] | None = None,
) -> None:
    """Add a --flag for each field. One in `bare_values` means that value when given alone."""
    for name in names or model.model_fields:
        field = describe(model, name)
        options: dict[str, Any] = {"help": field.help}
        if field.type is bool:
            options["action"] = argparse.BooleanOptionalAction if field.default else "store_true"
        elif field.choices:
            options |= {"choices": field.choices, "type": field.type}
        else:
            to_path = _absolute_or_none if field.optional else absolute
            options["type"] = to_path if field.type is Path else field.type
            options["metavar"] = _PLACEHOLDERS.get(field.type, "N")
        if field.is_list:
            options = {"nargs": "+", "action": "extend"} | options
        if bare_values and name in bare_values:
            options |= {"nargs": "?", "const": bare_values[name]}
        if actions and name in actions:
            options["action"] = actions[name]
        flags = [f"--{name.replace('_', '-')}", *(aliases or {}).get(name, ())]
        action = parser.add_argument(*flags, dest=name, default=argparse.SUPPRESS, **options)
        show_default(action, field.default)


def add_voice_flag(parser: argparse.ArgumentParser, *aliases: str) -> None:
    parser.add_argument(
        "-m", "--voice", *aliases, required=True,
        help="a name from rvc voice list, such as demo, or a file",
    )  # fmt: skip


def add_conversion_flags(
    parser: argparse.ArgumentParser,
    aliases: Mapping[str, Sequence[str]] | None = None,
    actions: Mapping[str, type[argparse.Action]] | None = None,
) -> None:
    group = parser.add_argument_group("conversion")
    add_settings(group, ConversionSettings, None, aliases, {"auto_pitch": "auto"}, actions)


def given(options: argparse.Namespace, model: type[Settings]) -> dict[str, Any]:
    """Return the model's fields that the command line set."""
    return {name: value for name, value in vars(options).items() if name in model.model_fields}


def names_folder(text: str) -> bool:
    return absolute(text).is_dir() or text.endswith(("/", "\\"))


def absolute(text: str) -> Path:
    return expand_home(text).absolute()


def _absolute_or_none(text: str) -> Path | None:
    """A script with nothing to give passes "", which as a path would be the current folder."""
    return absolute(text) if text else None
