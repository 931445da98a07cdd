"""The translations: one JSON file per language, from the English sentence to its own."""

import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from rvc_i18n.languages import ENGLISH

FOLDER = Path(__file__).parent / "locale"


@cache
def catalogue(code: str) -> Mapping[str, str]:
    if code == ENGLISH:
        return {}
    return json.loads((FOLDER / f"{code}.json").read_text(encoding="utf-8"))
