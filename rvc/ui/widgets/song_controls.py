"""The controls that offer lists of their own: presets, keys, intervals, loudnesses and voices."""

from collections.abc import Callable
from typing import Any

import gradio as gr

from rvc.core.errors import RvcError, explain
from rvc.core.presets import list_presets, load_preset, remove_preset, save_preset
from rvc.core.settings.effects import BUILT_IN, EffectSettings
from rvc.core.settings.song_texts import MODES, NOTE_NAMES
from rvc.ui.studio import Studio, voice_news
from rvc.ui.widgets.forms import Form, Inputs, text_line
from rvc.ui.widgets.markup import paragraph
from rvc.voices.library import list_voices
from rvc_i18n import t
from rvc_infer.pitch.key import Key


def add_control(studio: Studio, form: Form, name: str) -> Any:
    """As `form.add`, for any setting."""
    home = studio.workspace
    changing: dict[str, Callable[[], list[Any]]] = {
        "effects": lambda: [
            (t(each) if each in BUILT_IN else each, each) for each in list_presets(workspace=home)
        ],
        "harmony_voices": lambda: list(list_voices(home)),
        "more_voices": lambda: list(list_voices(home)),
        "backing_voice": lambda: [(t("As they are"), ""), *list_voices(home)],
    }
    if name not in changing:
        return form.add(name, **_options(name))
    control = form.add(name, choices=changing[name](), allow_custom_value=True, filterable=True)
    studio.keep_current(control, changing[name])
    return control


def key_names() -> dict[str, str]:
    keys = {f"{note} {mode}": Key(at, mode) for at, note in enumerate(NOTE_NAMES) for mode in MODES}
    return {name: t(key.name) for name, key in keys.items()}


def _options(name: str) -> dict[str, Any]:
    if name == "key":
        keys = [(label, key) for key, label in key_names().items()]
        return {"choices": ["auto", (t("chromatic"), "chromatic"), *keys]}
    if name == "loudness":
        uses = {-9: t("very loud"), -14: t("streaming"), -16: t("podcasts"), -23: t("broadcast")}
        levels = [(f"{lufs}: {use}", str(lufs)) for lufs, use in uses.items()]
        return {"choices": [(t("Like the recording"), ""), *levels], "value": ""}
    if name == "harmony":
        steps = {
            1: t("Double"), 3: t("Third above"), 5: t("Fifth above"), 8: t("Octave above"),
            -3: t("Third below"), -4: t("Fourth below"), -8: t("Octave below"),
        }  # fmt: skip
        choices = [(label, step) for step, label in steps.items()]
        return {"choices": choices, "max_choices": 4, "info": t("Up to four more parts.")}
    return {}


def add_preset_editor(studio: Studio, chosen: gr.Dropdown) -> None:
    form, home = Form(EffectSettings), studio.workspace
    with gr.Accordion(t("Make a preset of your own"), open=False) as editor:
        for name in EffectSettings.model_fields:
            form.add(name)
        title = text_line(t("Name of the preset"))
        with gr.Row():
            save, remove = (
                gr.Button(t("Save the preset"), size="sm"),
                gr.Button(t("Remove"), size="sm"),
            )
        said = gr.HTML()

    def show(values: Inputs) -> dict[Any, Any]:
        name = values[chosen] or "none"
        own = {title: "" if name in BUILT_IN else name, said: ""}
        return form.showing(dict(load_preset(name, workspace=home))) | own

    def keep(values: Inputs) -> dict[Any, Any]:
        path = save_preset(values[title], workspace=home, **form.values(values))
        return news(path.stem) | {
            said: paragraph(t("Done. Saved as {path}.", path=path), "success")
        }

    def drop(values: Inputs) -> dict[Any, Any]:
        remove_preset(values[title], workspace=home)
        return news("none") | {title: "", said: ""}

    def news(name: str) -> dict[Any, Any]:
        return {chosen: name, studio.settings_changed: voice_news()}

    outputs = [chosen, title, said, studio.settings_changed, *form.components]
    for triggers, act in (
        ([editor.expand, chosen.select], show),
        (save.click, keep),
        (remove.click, drop),
    ):

        def explained(values: Inputs, act: Any = act) -> Any:
            try:
                return act(values)
            except (RvcError, OSError) as error:
                return {said: paragraph(t(explain(error)), "error")}

        gr.on(
            triggers, explained, {chosen, title, *form.components}, outputs, show_progress="hidden"
        )
