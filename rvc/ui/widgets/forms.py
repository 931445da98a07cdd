"""Form controls made from settings models."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import gradio as gr

from rvc.core.devices import list_devices
from rvc.core.settings.base import Settings
from rvc.core.settings.fields import FieldSpec, describe
from rvc_i18n import mark, t

# What a handler gets when its inputs are a set: each component's value.
Inputs = Mapping[Any, Any]

_LONGEST_SLIDER = 1000
# Choices that are words. Any other is a name, such as rmvpe or a user's file, and stays as it is.
_WORDS = {
    mark("auto"), mark("off"), mark("speech"), mark("singing"), mark("exact"), mark("light"),
    mark("full"), mark("small"),
}  # fmt: skip


class Form:
    """Lay controls out with `add`, pass `components` as inputs, and read them with `values`."""

    def __init__(self, model: type[Settings]) -> None:
        self.model = model
        self.controls: dict[str, Any] = {}

    @property
    def components(self) -> set[Any]:
        return set(self.controls.values())

    def add(self, name: str, **options: Any) -> Any:
        """Place a field's control here. `options` go to the Gradio component."""
        field = describe(self.model, name)
        if name == "device":
            options.setdefault("choices", ["auto", *list_devices()])
        self.controls[name] = _control(field, options)
        return self.controls[name]

    def add_row(self, *names: str) -> None:
        with gr.Row():
            for name in names:
                self.add(name)

    def values(self, inputs: Inputs) -> dict[str, Any]:
        """An emptied control is left out, so that its default applies."""
        values = {name: inputs[control] for name, control in self.controls.items()}
        return {name: value for name, value in values.items() if value not in (None, "")}

    def showing(self, values: Mapping[str, Any]) -> dict[Any, Any]:
        """The reverse of `values`: what is not among them goes back to its default."""
        shown = {}
        for name, control in self.controls.items():
            value, field = values.get(name, control.value), describe(self.model, name)
            if field.is_list and isinstance(control, gr.Textbox):
                value = "\n".join(value)
            elif isinstance(value, float) and isinstance(control, gr.Dropdown):
                value = f"{value:g}"
            shown[control] = value
        return shown


def text_line(label: str, info: str | None = None, **options: Any) -> gr.Textbox:
    return gr.Textbox(**{"value": "", "label": label, "info": info, "max_lines": 1, **options})


def picker(label: str, **options: Any) -> gr.Dropdown:
    return gr.Dropdown(label=label, interactive=True, filterable=False, **options)


def audio_player(label: str, elem_id: str, **options: Any) -> gr.Audio:
    usual = {"interactive": False, "buttons": [], "show_label": bool(label)}
    return gr.Audio(label=label or None, elem_id=elem_id, **usual | options)


def _labelled(choices: Sequence[Any]) -> list[Any]:
    """Translate the labels and keep the values."""
    words = _WORDS if "full" in choices else _WORDS - {"small"}  # Whisper has a model called small
    return [(t(choice), choice) if choice in words else choice for choice in choices]


def _control(field: FieldSpec, overrides: dict[str, Any]) -> Any:
    if field.type is Path:
        return gr.File(**{"label": t(field.label), "height": 120, **overrides})
    options = {"label": t(field.label), "info": t(field.help), "value": field.default}
    if field.is_list:
        is_chosen = "choices" in overrides
        options |= (
            {"value": [], "multiselect": True}
            if is_chosen
            else {"value": "", "lines": 3, "max_lines": 8}
        )
    options |= {"interactive": True, **overrides}
    if field.choices or "choices" in options:
        options["choices"] = _labelled(options.get("choices", field.choices))
        return gr.Dropdown(**{"filterable": False, **options})
    if field.type is bool:
        return gr.Checkbox(**options)
    if field.type is str:
        return gr.Textbox(**{"max_lines": 1, **options})
    low, high = field.minimum, field.maximum
    if field.optional or low is None or high is None or high - low > _LONGEST_SLIDER:
        return gr.Number(**{"precision": 0 if field.type is int else None, **options})
    step = 1 if field.type is int or high - low > 20 else 0.1 if high - low > 2 else 0.01
    return gr.Slider(**{"minimum": low, "maximum": high, "step": step, **options})
