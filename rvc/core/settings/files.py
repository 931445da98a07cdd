"""Settings in a file that people may edit: a voice's own, or a preset."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from rvc.core.errors import SettingsError
from rvc.core.records import check_not_newer
from rvc.core.text import read_text, write_text

FORMAT_VERSION = 1

_DAMAGE = ValueError, LookupError, TypeError, OverflowError, RecursionError, SettingsError


def read_settings_file(path: Path, check: Callable[[Any], dict[str, Any]]) -> dict[str, Any]:
    try:
        contents = json.loads(read_text(path))
        check_not_newer(path, int(contents["format_version"]), FORMAT_VERSION)
        return check(contents["settings"])
    except _DAMAGE as error:
        raise SettingsError(
            "The saved settings in {path} cannot be read ({cause}). Correct or delete that file.",
            path=path,
            cause=getattr(error, "message", str(error)),
        ) from None


def write_settings_file(path: Path, values: Mapping[str, Any]) -> None:
    contents = {"format_version": FORMAT_VERSION, "settings": values}
    write_text(path, json.dumps(contents, indent=2) + "\n")
