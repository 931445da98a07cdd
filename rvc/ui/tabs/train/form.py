"""The settings of an experiment as controls."""

from typing import Any

import gradio as gr

from rvc.core.devices import list_devices, list_gpus
from rvc.core.paths import typed_path
from rvc.core.settings.fields import describe
from rvc.ui.widgets.forms import Form, Inputs, text_line
from rvc.voices.kinds import TRAINABLE
from rvc_i18n import t
from rvc_train.experiment.choices import suited_kind, usual_settings
from rvc_train.experiment.folder import Experiment
from rvc_train.settings import TrainingSettings, device_names

_PATHS = ("dataset", "pretrained_generator", "pretrained_discriminator")


class TrainingForm(Form):
    def __init__(self) -> None:
        super().__init__(TrainingSettings)
        self._kind = suited_kind()
        self._usual = usual_settings(self._kind)

    def add(self, name: str, **options: Any) -> Any:
        usual = {"value": self._usual[name]} if name in self._usual else {}
        return super().add(name, **usual | options)

    def add_path(self, name: str) -> gr.Textbox:
        """A typed path, since the experiment must find the file again long after any upload."""
        field = describe(TrainingSettings, name)
        self.controls[name] = text_line(t(field.label), t(field.help))
        return self.controls[name]

    def add_kind(self) -> None:
        """Start on the kind that suits the hardware, and say why."""
        kind = self._kind
        if kind == "rvc":
            reason = t("An NVIDIA card was found, so rvc suits: it works in every RVC program.")
        else:
            reason = t("No NVIDIA card was found, so light suits: rvc would take days to train.")
        self.add("kind", value=kind, info=reason, choices=list(TRAINABLE))
        with gr.Row():
            self.add("epochs", visible=not TRAINABLE[kind].goes_by_the_clock)
            self.add("minutes")
            self.add("sample_rate")

    def follow_kind(self) -> None:
        """For when all controls are there, since a kind may have its own value for any."""
        chooser, epochs = self.controls["kind"], self.controls["epochs"]
        quiet = {"show_progress": "hidden"}
        # Only the user's own choice resets the schedule; recalling an experiment must not.
        chooser.select(
            lambda chosen: list(usual_settings(chosen).values()),
            chooser,
            [self.controls[name] for name in self._usual],
            **quiet,
        )

        def show_epochs(chosen: str, count: float) -> Any:
            """Epochs that were given elsewhere are shown for any kind."""
            is_usual = count == usual_settings(chosen)["epochs"]
            return gr.update(visible=not (TRAINABLE[chosen].goes_by_the_clock and is_usual))

        gr.on(
            [chooser.change, epochs.change], show_epochs, [chooser, epochs], epochs,
            trigger_mode="always_last", **quiet,
        )  # fmt: skip

    def add_advanced(self) -> None:
        cards = ",".join(gpu.device for gpu in list_gpus())
        with gr.Tabs():
            with gr.Tab(t("Schedule")):
                self.add_row("save_every", "keep_saves")
                self.add_row("learning_rate", "seed")
            with gr.Tab(t("Hardware")):
                self.device = gr.Dropdown(
                    ["auto", *([cards] if "," in cards else []), *list_devices()],
                    value="auto",
                    label=t("Devices"),
                    info=t(
                        "auto takes the first graphics card. For several, type their numbers: 0,1."
                    ),
                    allow_custom_value=True,
                )
                self.add_row("batch_size", "mixed_precision")
            with gr.Tab(t("Voice")):
                self.add_row("version", "uses_pitch")
                self.add_row("pitch_method", "encoder")
                self.add_row("speaker_folders", "clip_seconds")
                self.add("denoise")
            with gr.Tab(t("Starting point")):
                self.add_path("pretrained_generator")
                self.add_path("pretrained_discriminator")
                self.add_row("from_scratch", "network")

    def settings(self, inputs: Inputs, experiment: Experiment) -> TrainingSettings:
        values = self.values(inputs)
        for name in _PATHS:
            typed, recorded = values.get(name, "").strip(), getattr(experiment.settings, name)
            if recorded and typed == str(recorded):  # which may lie outside the workspace
                values[name] = recorded
            else:
                values[name] = typed_path(typed, experiment.workspace.root) if typed else None
        return TrainingSettings.of(**values)

    def devices(self, inputs: Inputs) -> str:
        return ",".join(device_names(inputs[self.device] or "auto"))

    def usual_start(self) -> dict[Any, Any]:
        usual, names = TrainingSettings(), ("from_scratch", "network", "sample_rate", "person")
        return {self.controls[name]: getattr(usual, name) for name in names}

    def filled_with(self, settings: TrainingSettings) -> dict[Any, Any]:
        values = dict(settings) | {name: str(getattr(settings, name) or "") for name in _PATHS}
        return {control: values[name] for name, control in self.controls.items()}
