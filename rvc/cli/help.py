"""`--help` in the terminal's language."""

import argparse
from collections.abc import Iterable
from typing import Any

from rvc_i18n import mark, t

# argparse's own words.
_WORDS = mark("options"), mark("positional arguments"), mark("show this help message and exit")


class Parser(argparse.ArgumentParser):
    """Its commands' parsers are of its own class too."""

    def __init__(self, **options: Any) -> None:
        # Without abbreviations, a new flag can never break a script that shortened an old one.
        options |= {"formatter_class": _Formatter, "allow_abbrev": False}
        super().__init__(**options)


def show_default(action: argparse.Action, default: object) -> None:
    vars(action)["shown_default"] = default


class _Formatter(argparse.HelpFormatter):
    def start_section(self, heading: str | None) -> None:
        super().start_section(heading and t(heading))

    def add_text(self, text: str | None) -> None:
        super().add_text(text and t(text))

    def add_usage(
        self, usage: Any, actions: Iterable[Any], groups: Iterable[Any], prefix: str | None = None
    ) -> None:
        super().add_usage(usage, actions, groups, f"{t('usage:')} " if prefix is None else prefix)

    def _get_help_string(self, action: argparse.Action) -> str:
        text, default = action.help and t(action.help), vars(action).get("shown_default")
        if default not in (None, "", ()):
            text = t("{help} (default: {default})", help=text, default=default)
        return (text or "").replace("%", "%%")
