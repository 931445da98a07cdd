"""A setting's declaration, in the terms that a flag or a form control needs."""

from dataclasses import dataclass
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from rvc.core.settings.base import Settings


@dataclass(frozen=True)
class FieldSpec:
    label: str
    help: str
    type: type
    default: Any
    optional: bool
    is_list: bool
    choices: tuple[Any, ...]
    minimum: float | None
    maximum: float | None


def describe(model: type[Settings], name: str) -> FieldSpec:
    field = model.model_fields[name]
    is_union = get_origin(field.annotation) in (Union, UnionType)
    members = get_args(field.annotation) if is_union else (field.annotation,)
    kind: Any = next(member for member in members if member is not NoneType)
    if is_list := get_origin(kind) is tuple:
        kind = get_args(kind)[0]
        kind = get_args(kind)[0] if get_origin(kind) is Annotated else kind
    choices = get_args(kind) if get_origin(kind) is Literal else ()

    def bound(attribute: str) -> float | None:
        found = (getattr(rule, attribute) for rule in field.metadata if hasattr(rule, attribute))
        return next(found, None)

    return FieldSpec(
        label=field.title or name,
        help=field.description or "",
        type=type(choices[0]) if choices else kind,
        default=None if field.is_required() else field.default,
        optional=NoneType in members,
        is_list=is_list,
        choices=choices,
        minimum=bound("ge"),
        maximum=bound("le"),
    )
