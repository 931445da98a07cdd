"""The ONNX tab."""

from pathlib import Path
from typing import Any

import gradio as gr

from rvc.core.errors import SettingsError
from rvc.jobs.status import JobStatus
from rvc.ui.studio import Studio, voice_news
from rvc.ui.widgets.forms import Inputs
from rvc.ui.widgets.job_panel import JobPanel
from rvc.ui.widgets.markup import paragraph
from rvc.voices.library import find_voice
from rvc.workflows.voices.onnx_export import Exported, ExportOnnx, can_export
from rvc_i18n import t

ORDER = 90


def build(studio: Studio) -> None:
    with gr.Tab(t("ONNX"), id="onnx"), gr.Row():
        with gr.Column():
            purpose = t(
                "ONNX is a file format that other voice changers open, and that runs on AMD and "
                "Intel graphics in Windows. Only RVC voices can be exported, so other kinds "
                "are not listed. If the list is empty, get one in the Voices tab."
            )
            gr.HTML(paragraph(purpose))
            voice = studio.voice_picker(only=can_export, elem_id="onnx-voice")
            with_base = gr.Checkbox(
                label=t("Export the encoder and RMVPE too"),
                info=t("Only for a player that asks for them. They take about 750 MB."),
            )
            button = gr.Button(t("Export"), variant="primary")
        with gr.Column():
            empty = t("Choose an RVC voice and press Export.")
            panel = JobPanel(studio, ExportOnnx.kind, empty=empty, done=_summary)
            files = gr.File(label=t("Download"), interactive=False, visible=False)

    def make_task(values: Inputs) -> ExportOnnx:
        workspace = studio.workspace
        if not values[voice]:
            raise SettingsError("Train or download an RVC voice first.")
        path = find_voice(values[voice], workspace)
        return ExportOnnx.of(
            voice=values[voice],
            output=workspace.weights / f"{path.stem}-onnx.onnx",
            auto_named=True,
            base_models=workspace.output / "onnx" if values[with_base] else None,
        )

    def results(status: JobStatus) -> list[Any]:
        paths = filter(Path.exists, status.result.outputs)
        offered = [files.move_resource_to_block_cache(path) for path in paths]
        return [gr.update(value=offered or None, visible=bool(offered)), voice_news()]

    panel.start_on(button.click, make_task, {voice, with_base})
    panel.show(results, [files, studio.voices_changed])


def _summary(status: JobStatus) -> str:
    return t(
        "Exported, and checked: it matches the original to {snr:.0f} dB. To use it here, choose "
        "{name} as the voice.",
        snr=status.result_as(Exported).snr_db,
        name=status.result.outputs[0].stem,
    )
