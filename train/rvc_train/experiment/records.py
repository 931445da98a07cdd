"""The small versioned JSON files of an experiment."""

import json
from pathlib import Path
from typing import ClassVar, Self

from pydantic import BaseModel

from rvc.core.errors import RvcError
from rvc.core.files import write_text
from rvc.models.checkpoints import check_not_newer
from rvc_i18n import mark
from rvc_train.errors import TrainingError

FORMAT_VERSION = 1


class Record(BaseModel):
    error: ClassVar[type[RvcError]] = TrainingError

    format_version: int = FORMAT_VERSION

    @classmethod
    def read(cls, path: Path) -> Self | None:
        """Return None if the file does not exist."""
        try:
            contents = json.loads(path.read_bytes())
            check_not_newer(path, contents["format_version"], FORMAT_VERSION, cls.error)
            return cls.model_validate(contents)
        except FileNotFoundError:
            return None
        except (ValueError, LookupError, TypeError):
            raise cls.error(
                mark("{path} is damaged. Delete it, and run this again with all its settings."),
                path=path,
            ) from None

    def write(self, path: Path) -> None:
        # Not pydantic's own JSON, which refuses file names that are not valid Unicode.
        write_text(path, json.dumps(self.model_dump(), default=str))
