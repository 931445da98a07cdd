"""The small versioned JSON files that we keep beside larger ones."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import BaseModel

from rvc.core.errors import RvcError, VoiceError
from rvc.core.files import retrying
from rvc.core.text import write_text
from rvc_i18n import mark


class Record(BaseModel):
    """A format's current version is the default of its `format_version`."""

    error: ClassVar[type[RvcError]] = RvcError

    format_version: int = 1

    @classmethod
    def read(cls, path: Path) -> Self | None:
        """Return None if the file does not exist."""
        try:
            contents = json.loads(retrying(path.read_bytes))
            current = cls.model_fields["format_version"].default
            check_not_newer(path, contents["format_version"], current, cls.error)
            if contents["format_version"] < current:
                contents = cls.migrated(contents) | {"format_version": current}
            return cls.model_validate(contents)
        except FileNotFoundError:
            return None
        except (ValueError, LookupError, TypeError, AttributeError):
            raise cls.error(
                mark("{path} is damaged. Delete it, and run this again with all its settings."),
                path=path,
            ) from None

    @classmethod
    def read_or_new(cls, path: Path) -> Self:
        """For a record whose loss costs only time."""
        with suppress(OSError, RvcError):
            return cls.read(path) or cls()
        return cls()

    @classmethod
    def migrated(cls, contents: dict[str, Any]) -> dict[str, Any]:
        """Bring the contents of an earlier version up to date."""
        return contents

    def write(self, path: Path) -> None:
        write_text(path, as_json(self.model_dump()))


def as_json(values: object) -> str:
    """Not pydantic's own, which refuses file names that are not valid Unicode."""
    return json.dumps(values, default=os.fspath)


def check_not_newer(
    path: Path, version: int, supported: int, error: type[RvcError] = VoiceError
) -> None:
    if version > supported:
        raise error(
            "{name} was made by a newer RVC Studio (format {version}; this one reads up to "
            "{supported}). Update RVC Studio.",
            name=path.name,
            version=version,
            supported=supported,
        )
