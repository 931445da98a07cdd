"""Choosing what to separate, by purpose, and seeing first how long it will take."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import gradio as gr

from rvc.core.audio.folders import find_recordings
from rvc.core.errors import RvcError, SettingsError
from rvc.ui.studio import Studio
from rvc.ui.widgets.forms import Form, Inputs
from rvc.ui.widgets.markup import paragraph
from rvc.workflows.separation import total_seconds
from rvc_i18n import t
from rvc_uvr5.catalogue import Model, choose_model, list_models
from rvc_uvr5.estimate import estimate
from rvc_uvr5.settings import REMOVED, SeparationSettings


class SeparationForm:
    def __init__(self, studio: Studio, always: Sequence[str] = ()) -> None:
        """Place the choice of steps here. Those in `always` are done without being offered."""
        self._studio, self._always = studio, always
        self._labels = {
            "vocals": t("Music"),
            "lead": t("Backing vocals"),
            "dereverb": t("Reverb"),
            "deecho": t("Echo"),
            "denoise": t("Noise"),
        }
        self._steps = gr.CheckboxGroup(
            [(label, step) for step, label in self._labels.items() if step not in always],
            value=[] if always else ["vocals"],
            label=t("Also take out of the vocal") if always else t("Take out of the voice"),
        )
        self._estimate = gr.HTML()
        self._models: dict[str, gr.Dropdown] = {}
        self._form = Form(SeparationSettings)

    def add_advanced(self) -> None:
        for purpose, label in self._labels.items():
            self._models[purpose] = gr.Dropdown(
                self._choices(purpose),
                value=purpose,
                label=t("Model for: {purpose}", purpose=label),
                interactive=True,
            )
        hint = t(
            "SDR is a published score: higher is cleaner. Models in {path} are listed too.",
            path="assets/uvr5_weights",
        )
        gr.HTML(paragraph(hint))
        self._form.add_row("half", "aggressiveness")
        gr.on(
            [self._studio.page.load, self._studio.tabs.select],
            lambda: [gr.update(choices=self._choices(purpose)) for purpose in self._models],
            None,
            list(self._models.values()),
            show_progress="hidden",
        )

    @property
    def controls(self) -> dict[str, Any]:
        return {"steps": self._steps, **self._models, **self._form.controls}

    @property
    def components(self) -> set[Any]:
        return set(self.controls.values())

    def settings(self, values: Inputs) -> SeparationSettings:
        wanted = (*self._always, *values[self._steps])
        steps = [values[self._models[purpose]] for purpose in REMOVED if purpose in wanted]
        if not steps:
            raise SettingsError("Tick at least one thing to take out.")
        return SeparationSettings.of(steps=steps, **self._form.values(values))

    def showing(self, values: Mapping[str, Any]) -> dict[Any, Any]:
        """The reverse of `settings`."""
        home, steps = self._studio.workspace, values.get("steps", SeparationSettings().steps)
        chosen = {
            step if step in REMOVED else choose_model(step, home).purpose: step for step in steps
        }
        models = {
            control: chosen.get(purpose, purpose) for purpose, control in self._models.items()
        }
        ticked = [purpose for purpose in chosen if purpose not in self._always]
        return self._form.showing(values) | models | {self._steps: ticked}

    def show_estimate(
        self,
        sources: Callable[[Inputs], Sequence[Path]],
        inputs: set[Any],
        device: Any,
        start: gr.Button,
    ) -> None:
        def describe(values: Inputs) -> str:
            workspace = self._studio.workspace
            try:
                steps = self.settings(values).steps
                models = [choose_model(step, workspace, values[device]) for step in steps]
                seconds = total_seconds(
                    file
                    for path in sources(values)
                    for file in (find_recordings(path) if path.is_dir() else [path])
                )
            except (RvcError, OSError):  # Pressing the button will say what is wrong.
                return ""
            said = [t(estimate(models, seconds, workspace, values[device]))] if seconds else []
            if missing := sum(model.megabytes for model in models if not model.is_here(workspace)):
                said.append(t("First {megabytes} MB are downloaded, once.", megabytes=missing))
            return paragraph(" ".join(said))

        watched = {*inputs, device, self._steps, *self._models.values()}
        # Not at each key: half a typed path may be a whole disk.
        triggers = [each.blur if isinstance(each, gr.Textbox) else each.change for each in watched]
        gr.on(triggers, describe, watched | self.components, self._estimate, show_progress="hidden")
        start.click(None, None, self._estimate, js="() => ''")  # From here on the job says it.

    def _choices(self, purpose: str) -> list[tuple[str, str]]:
        models = list_models(self._studio.workspace).values()
        listed = [
            (self._describe(model), model.name) for model in models if model.purpose == purpose
        ]
        return [(t("The best for this computer"), purpose), *listed]

    def _describe(self, model: Model) -> str:
        facts = [model.name, model.architecture]
        if model.published_sdr_db:
            facts.append(f"SDR {model.published_sdr_db:.1f} dB")
        if not model.is_here(self._studio.workspace):
            facts.append(t("{megabytes} MB download", megabytes=model.megabytes))
        facts.append(t(model.licence) if model.licence else t("no licence stated"))
        return " · ".join(facts)
