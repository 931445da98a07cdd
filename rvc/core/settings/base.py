"""What every settings model has in common."""

import reprlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, field_validator

from rvc.core.errors import SettingsError
from rvc.core.paths import expand_home
from rvc.core.settings.validation import cause_of


class Settings(BaseModel):
    """Base of every settings model. A field's title is its label and its description its help."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @field_validator("*")
    @classmethod
    def _expand_home(cls, value: object) -> object:
        if isinstance(value, tuple):
            return tuple(map(cls._expand_home, value))
        return expand_home(value) if isinstance(value, Path) else value

    @classmethod
    def of(cls, **values: Any) -> Self:
        """Validate a user's values, failing with a sentence."""
        try:
            return cls(**values)
        except ValidationError as error:
            problem = error.errors()[0]
            name = ".".join(part for part in problem["loc"] if isinstance(part, str))
            raise refusal(problem, name or cls.__name__) from None

    def changed(self, **values: Any) -> Self:
        given = {name: getattr(self, name) for name in self.model_fields_set}
        return self.of(**given | values)


def refusal(problem: Mapping[str, Any], name: str) -> SettingsError:
    """Word one of pydantic's complaints about the setting `name`."""
    if problem["type"] == "extra_forbidden":
        return SettingsError("There is no setting called {name}.", name=name)
    if problem["type"] == "missing":
        return SettingsError("The setting {name} is needed.", name=name)
    return SettingsError(
        "{name} cannot be {value}: {cause}.",
        name=name,
        value=reprlib.repr(problem["input"]),
        cause=cause_of(problem),
    )
