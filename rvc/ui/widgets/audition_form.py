"""Trying voices and settings on ten seconds."""

from collections.abc import Callable
from typing import Any

import gradio as gr

from rvc.core.settings.conversion import ConversionSettings
from rvc.core.settings.fields import describe
from rvc.ui.studio import Studio
from rvc.ui.widgets.forms import Form, Inputs
from rvc.ui.widgets.job_panel import JobPanel
from rvc.ui.widgets.song_controls import add_control
from rvc.workflows.audition import Audition, AuditionSong
from rvc.workflows.convert.file import ConvertFile
from rvc.workflows.cover.task import MakeCover
from rvc_i18n import t

_VALUES = {
    "semitones": "-12,0,12", "formant_shift": "-2,0,2", "index_rate": "0.3,0.75,1",
    "tune": "0,0.5,1", "effects": "none,clean,room,hall",
}  # fmt: skip


class AuditionForm:
    def __init__(self, studio: Studio) -> None:
        self._output, self._form = studio.workspace.output / "auditions", Form(Audition)
        choices = [(t("None"), "")]
        for name, values in _VALUES.items():
            label, shown = describe(ConversionSettings, name).label, map(t, values.split(","))
            choices.append((f"{t(label)}: {', '.join(shown)}", f"{name}={values}"))
        with gr.Accordion(t("Audition: try ten seconds first"), open=False):
            add_control(studio, self._form, "more_voices")
            self._form.add("vary", choices=choices, info=t("Each value gives a take to compare."))
            self._button = gr.Button(t("Audition"))

    def connect(
        self,
        panel: JobPanel,
        make_whole: Callable[[Inputs], ConvertFile | MakeCover],
        inputs: set[Any],
    ) -> None:
        def make_task(values: Inputs) -> Audition:
            whole = make_whole(values)
            fields = {name: getattr(whole, name) for name in ("voice", "settings", "device")}
            fields |= self._form.values(values) | {"output": self._output, "is_take": True}
            if isinstance(whole, ConvertFile):
                return Audition.of(source=whole.source, **fields)
            return AuditionSong.of(
                source=whole.song, separation=whole.separation, mix=whole.mix, **fields
            )

        panel.start_on(self._button.click, make_task, inputs | self._form.components)
