"""pydantic's complaints, as texts that can be translated."""

from collections.abc import Mapping
from typing import Any

from rvc_i18n import Message, message


def cause_of(problem: Mapping[str, Any]) -> Message | str:
    """Word an entry of `ValidationError.errors()`. A validator raises `ValueError(message(…))`."""
    kind, facts = problem["type"], problem.get("ctx", {})
    if kind == "value_error" and facts["error"].args:
        said = facts["error"].args[0]
        return said if isinstance(said, Message) else str(said)
    if kind == "literal_error":
        choices = facts["expected"].replace(" or ", ", ")
        return message("it must be one of {choices}", choices=choices)
    causes = {
        "greater_than_equal": message("it must be at least {limit}", limit=_tidy(facts.get("ge"))),
        "greater_than": message("it must be more than {limit}", limit=_tidy(facts.get("gt"))),
        "less_than_equal": message("it must be at most {limit}", limit=_tidy(facts.get("le"))),
        "less_than": message("it must be less than {limit}", limit=_tidy(facts.get("lt"))),
        "finite_number": message("it must be a number"),
        "float": message("it must be a number"),
        "int": message("it must be a whole number"),
        "bool": message("it must be true or false"),
        "string_type": message("it must be text"),
        "path": message("it must be a path"),
        "too_short": message("it holds too few entries"),
        "too_long": message("it may hold at most {limit}", limit=facts.get("max_length")),
        "missing": message("it is needed"),
    }
    return causes.get(kind) or causes.get(kind.partition("_")[0]) or str(problem["msg"])


def _tidy(limit: object) -> object:
    return int(limit) if isinstance(limit, float) and limit.is_integer() else limit
