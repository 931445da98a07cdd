"""The Convert tab: a voice, a recording and one button."""

from pathlib import Path
from typing import Any

import gradio as gr

from rvc.core.errors import SettingsError
from rvc.core.paths import safe_name
from rvc.jobs.store import JobStatus
from rvc.ui.studio import Studio
from rvc.ui.widgets.add_voice import build_add_voice
from rvc.ui.widgets.conversion_form import ConversionForm
from rvc.ui.widgets.forms import Inputs, audio_player
from rvc.ui.widgets.job_panel import JobPanel
from rvc.ui.widgets.markup import paragraph
from rvc.ui.widgets.recording_input import recording_input
from rvc.voices.library import EXAMPLE_CLIP
from rvc.workflows.convert.file import Converted, ConvertFile
from rvc_i18n import t

ORDER = 0


def build(studio: Studio) -> None:
    with gr.Tab(t("Convert"), id="convert"), gr.Row():
        with gr.Column():
            voice = studio.voice_picker(elem_id="convert-voice")
            with gr.Accordion(t("Add a voice"), open=False):
                build_add_voice(studio)
            source = recording_input(t("Before: your recording"), "convert-source", EXAMPLE_CLIP)
            button = gr.Button(t("Convert"), variant="primary", elem_id="convert-button")
            rights = t(
                "Use only voices that you have the right to use, and never to deceive. Results "
                "are tagged as converted."
            )
            gr.HTML(paragraph(rights))
            form = ConversionForm()
            with gr.Accordion(t("Advanced"), open=False):
                with gr.Tabs():
                    form.add_tabs()
                form.add_saving(studio, voice)
        with gr.Column():
            empty = t("Choose a voice, add a recording and press Convert.")
            panel = JobPanel(studio, ConvertFile.kind, empty=empty, done=_summary)
            after = audio_player(t("After"), "convert-result")
            download = gr.DownloadButton(t("Download"), visible=False, elem_id="convert-download")
            with gr.Column(visible=False) as comparison:
                gr.HTML(paragraph(t("Above: before. Below: after. The blue line is the pitch.")))
                picture = gr.Image(
                    show_label=False, interactive=False, buttons=[], elem_id="picture"
                )

    def make_task(values: Inputs) -> ConvertFile:
        if not values[source]:
            raise SettingsError("Add a recording first: drop one in, record, or use the example.")
        chosen, recording = form.task_values(values), Path(values[source])
        name = safe_name(f"{recording.stem} - {values[voice]}")
        return ConvertFile.of(
            voice=values[voice] or "",
            source=recording,
            output=studio.workspace.output / "converted" / f"{name}.{chosen['format']}",
            auto_named=True,
            draws_picture=True,
            **chosen,
        )

    form.follow(studio, "convert", voice)
    panel.start_on(button.click, make_task, {voice, source, *form.components})
    panel.show(_results, [after, download, comparison, picture])


def _summary(status: JobStatus) -> str:
    saved = t("Done. Saved as {path}.", path=status.result.outputs[0])
    if not (semitones := status.result_as(Converted).semitones):
        return saved
    return f"{saved} {t('The pitch moved by {semitones:+.1f} semitones.', semitones=semitones)}"


def _results(status: JobStatus) -> list[Any]:
    result, hidden = status.result, gr.update(visible=False)
    if not (isinstance(result, Converted) and result.outputs[0].is_file()):
        return [None, hidden, hidden, None]
    output, picture = str(result.outputs[0]), result.picture if result.picture.is_file() else None
    return [
        output,
        gr.update(value=output, visible=True),
        gr.update(visible=bool(picture)),
        picture,
    ]
