"""Keeping the page's settings in the browser, from one visit to the next."""

import json
from collections.abc import Mapping
from typing import Any

import gradio as gr

STORAGE_KEY = "rvc-studio-settings"
FORMAT_VERSION = 1

_READ = f"""(() => {{
  try {{
    const stored = JSON.parse(localStorage.getItem("{STORAGE_KEY}"));
    return {{ ...(stored.format_version === {FORMAT_VERSION} && stored.values) }};
  }} catch {{ return {{}}; }}
}})()"""


def remember(page: gr.Blocks, controls: Mapping[str, Any]) -> Any:
    """Restore the controls on loading, and return that event. The keys are a stored format."""
    rules = json.dumps([{"key": key, **_rule(control)} for key, control in controls.items()])
    # What no longer fits, such as a card that was taken out, gives way to the default.
    restore = f"""(...usual) => {{
      const values = {_READ};
      window.rvcRestored = true;
      return {rules}.map(({{ key, type, choices }}, at) => {{
        const value = values[key];
        const fits = typeof value === type && value !== null
          && (!choices || [value].flat().every((each) => choices.includes(each)));
        return fits ? value : usual[at];
      }});
    }}"""
    # Only what differs from the default is kept, so that a better default reaches everyone.
    store = f"""(...now) => {{
      if (!window.rvcRestored) return;
      const values = {_READ};
      {rules}.forEach(({{ key, usual }}, at) => {{
        if (JSON.stringify(now[at]) === JSON.stringify(usual)) delete values[key];
        else values[key] = now[at];
      }});
      const stored = JSON.stringify({{ format_version: {FORMAT_VERSION}, values }});
      try {{ localStorage.setItem("{STORAGE_KEY}", stored); }} catch {{}}
    }}"""
    everything = list(controls.values())
    changes = [control.change for control in everything]
    gr.on(changes, None, everything, js=store, trigger_mode="multiple")
    return page.load(None, everything, everything, js=restore)


def _rule(control: Any) -> dict[str, Any]:
    kinds = {gr.Checkbox: "boolean", gr.Slider: "number", gr.Number: "number"}
    kinds[gr.CheckboxGroup] = "object"
    is_free = getattr(control, "allow_custom_value", False)
    choices = None if is_free else getattr(control, "choices", None)
    return {
        "type": kinds.get(type(control), "string"),
        "choices": choices and [value for _, value in choices],
        "usual": control.value,
    }
