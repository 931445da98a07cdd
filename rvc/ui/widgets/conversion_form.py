"""The conversion controls, as every tab that converts shows them."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import gradio as gr

from rvc.core.devices import list_devices, list_gpus
from rvc.core.errors import RvcError, UnknownVoiceError, explain
from rvc.core.settings.conversion import (
    LIKENESS,
    NOTES,
    PITCH,
    RVC,
    SOUND,
    STRETCHES,
    ConversionSettings,
    Use,
    implied_by,
    use_of,
)
from rvc.ui.studio import Studio, voice_news
from rvc.ui.widgets.forms import Form, Inputs
from rvc.ui.widgets.markup import paragraph, text
from rvc.ui.widgets.song_controls import add_control, add_preset_editor
from rvc.voices.saved_settings import PITCH_SETTINGS, SAVEABLE, save_settings, saved_settings
from rvc.workflows.convert.task import ConversionTask
from rvc_i18n import t

_APPLY_SAVED = Path(__file__).with_name("saved_settings.js").read_text(encoding="utf-8")
_OF_ONE_SONG = ("key", "stretches")


class ConversionForm:
    def __init__(self) -> None:
        self.settings = Form(ConversionSettings)
        self.task = Form(ConversionTask)

    def add_finishing(self, studio: Studio) -> None:
        with gr.Accordion(t("Effects, tuning and harmony"), open=False), gr.Tabs():
            for title in (SOUND, NOTES, STRETCHES):
                with gr.Tab(t(title)):
                    for name in ConversionSettings.model_fields:
                        if use_of(ConversionSettings, name).tab == title:
                            add_control(studio, self.settings, name)
                    if title == SOUND:
                        add_preset_editor(studio, self.settings.controls["effects"])

    def add_tabs(
        self, auto_pitch: str = "auto", audio_format: str = "wav", several_gpus: bool = False
    ) -> None:
        """Call inside `gr.Tabs`. Each setting that is not placed yet goes where it says."""
        left = [
            name for name in ConversionSettings.model_fields if name not in self.settings.controls
        ]
        named = [use_of(ConversionSettings, name).tab for name in left]
        form, titles = self.settings, dict.fromkeys([PITCH, LIKENESS, RVC, *named])
        tabs = {title: gr.Tab(t(title)) for title in titles}
        with tabs[Use.tab]:
            self.task.add("format", value=audio_format)
        for name, title in zip(left, named, strict=True):
            with tabs[title]:
                form.add(name, **{"value": auto_pitch} if name == "auto_pitch" else {})
        with tabs[Use.tab]:
            gpus = [gpu.device for gpu in list_gpus()]
            together = [(t("Every GPU"), ",".join(gpus))] * (several_gpus and len(gpus) > 1)
            self.task.add("device", choices=["auto", *together, *list_devices()])
        with tabs[PITCH]:
            self.origin, self._offered = origin_boxes()
        give_way_to_transposition(form, 12 if auto_pitch == "singing" else 0)

    def add_saving(self, studio: Studio, voice: gr.Dropdown) -> None:
        button = gr.Button(t("Save as this voice's settings"), size="sm")
        said = gr.HTML(elem_id="settings-saved")

        def save(inputs: Inputs) -> list[Any]:
            values = self.settings.values(inputs)
            usual = dict(ConversionSettings())
            usual["auto_pitch"] = "off" if values.get("semitones") else "auto"
            own = {
                name: values[name]
                for name in SAVEABLE
                if values.get(name, usual[name]) != usual[name]
            }
            try:
                save_settings(inputs[voice] or "", own, studio.workspace)
            except (RvcError, OSError) as error:
                return [paragraph(t(explain(error)), "error"), gr.skip()]
            done = t("{name} now starts with these settings.", name=inputs[voice])
            return [paragraph(done, "success"), voice_news()]

        inputs, outputs = {voice, *self.settings.components}, [said, studio.settings_changed]
        button.click(save, inputs, outputs, show_progress="hidden")
        voice.change(None, None, said, js="() => ''")

    def follow(self, studio: Studio, place: str, voice: gr.Dropdown, is_song: bool = False) -> None:
        """Remember the controls, and load a voice's saved settings when it is chosen."""
        controls = self.settings.controls | self.task.controls
        studio.remember(
            place, {name: controls[name] for name in controls if name not in _OF_ONE_SONG}
        )
        names = [name for name in SAVEABLE if not (is_song and name in PITCH_SETTINGS)]
        controls = {name: self.settings.controls[name] for name in names}
        follow_saved_settings(studio, place, voice, controls, self.origin, self._offered)

    def forget_song_on(self, *triggers: Any) -> None:
        controls = [self.settings.controls[name] for name in _OF_ONE_SONG]
        gr.on(
            triggers,
            None,
            None,
            controls,
            js=f"() => {json.dumps([each.value for each in controls])}",
        )

    def showing(self, studio: Studio, voice: str, values: Mapping[str, Any]) -> dict[Any, Any]:
        """A take's settings count as begun from its voice's saved ones, which then stay away."""
        shown = self.settings.showing(values) | {
            self.origin: _origin(voice, saved_settings(voice, studio.workspace))
        }
        return shown | (
            {self.task.controls["format"]: values["format"]} if "format" in values else {}
        )

    @property
    def components(self) -> set[Any]:
        return self.settings.components | self.task.components

    def task_values(self, inputs: Inputs) -> dict[str, Any]:
        """Return the fields of a ConversionTask, except its voice."""
        # Every setting is given, so that no saved one replaces what the page shows.
        settings = ConversionSettings.of(
            **dict(ConversionSettings()) | self.settings.values(inputs)
        )
        return {"settings": settings, **self.task.values(inputs)}


def give_way_to_transposition(form: Form, from_semitones: float = 0) -> None:
    """As in every door, transposing turns automatic pitch off. It can be turned on again."""
    automatic, semitones = form.controls["auto_pitch"], form.controls["semitones"]
    switch = f"""(mode, semitones) => {{
      const state = (window.rvcTransposed ??= {{}}), was = state[{semitones._id}];
      const is = Boolean(semitones) && Math.abs(semitones) >= {from_semitones};
      state[{semitones._id}] = is;
      if (is && !was && mode === "{automatic.value}") return "off";
      return !is && was && mode === "off" ? "{automatic.value}" : mode;
    }}"""
    semitones.input(None, [automatic, semitones], automatic, js=switch, trigger_mode="multiple")


def origin_boxes() -> list[gr.Textbox]:
    """Make them inside a tab: anything between the tabs has Gradio draw one twice."""
    return [gr.Textbox("", visible="hidden", container=False) for _ in range(2)]


def _origin(voice: str | None, saved: dict[str, Any]) -> str:
    return json.dumps([voice, saved])


def follow_saved_settings(
    studio: Studio, place: str, voice: gr.Dropdown, controls: dict[str, Any], *boxes: gr.Textbox
) -> None:
    """Load a voice's saved settings when it is chosen, but never over what is being typed.

    The first box holds the voice and the settings that the controls began from. It is remembered
    too, so that after a reload they neither undo changes nor pass to another voice.
    """
    origin, offered = boxes
    studio.remember(place, {"origin": origin})

    def offer(chosen: str | None) -> str:
        saved = {}
        try:
            with suppress(UnknownVoiceError):  # Using it will say so.
                saved = saved_settings(chosen or "", studio.workspace)
        except RvcError as error:
            gr.Warning(text(t(error.message)))
        values = saved | implied_by(saved)
        if values.get("auto_pitch") == "auto" and "auto_pitch" in controls:
            values["auto_pitch"] = controls["auto_pitch"].value  # Live calls it speech.
        return json.dumps({"origin": _origin(chosen, saved), "values": values})

    def connect() -> None:
        inputs = list(controls.values())
        facts = json.dumps([place, list(controls), [control.value for control in inputs]])
        note = f"(...now) => {{ (window.rvcWhenChosen ??= {{}})[{json.dumps(place)}] = now; }}"
        apply = f"(...given) => ({_APPLY_SAVED})(...{facts})(...given)"
        for trigger in (voice.change, studio.settings_changed.change, studio.restored):
            trigger(None, inputs, None, js=note)
            asked = trigger(
                offer, voice, offered, show_progress="hidden", trigger_mode="always_last"
            )
            asked.then(None, [offered, origin, *inputs], [origin, *inputs], js=apply)

    studio.when_built(connect)
