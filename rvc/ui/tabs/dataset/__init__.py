"""The Dataset tab: steps that get recordings ready for training."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import gradio as gr

from rvc.ui.studio import Studio
from rvc.ui.tabs.dataset.slicer import SlicerStep
from rvc.ui.tabs.dataset.transcription import TranscriptionStep
from rvc.ui.widgets.markup import paragraph
from rvc_i18n import t
from rvc_train.experiment.folder import list_experiments

ORDER = 30


def build(studio: Studio) -> None:
    with gr.Tab(t("Dataset"), id="dataset"):
        hint = t(
            "Optional: cut long recordings into clips at their pauses, to hear them and throw "
            "out the bad ones. Train also takes whole recordings. If there is music, "
            "start in UVR5."
        )
        gr.HTML(paragraph(hint))
        slicer = SlicerStep(studio)
        with gr.Accordion(t("Transcription (optional)"), open=False) as transcription_box:
            transcription = TranscriptionStep(studio)

    slicer.to_transcription.click(
        lambda job_id: (str(slicer.output_of(job_id)), gr.update(open=True)),
        slicer.panel.job_id,
        [transcription.folder, transcription_box],
        scroll_to_output=True,
    )

    def hand_to_training(clips_of: Callable[[str], Path], job_id: str, name: str) -> list[object]:
        # The form may show an earlier voice, whose recordings must not be swapped unnoticed.
        name = "" if name.strip() in list_experiments(studio.workspace) else name
        return [name, str(clips_of(job_id)), gr.Tabs(selected="train")]

    def connect() -> None:
        name, dataset = studio.shared["train-name"], studio.shared["train-dataset"]
        for step in (slicer, transcription):
            hand_over = partial(hand_to_training, step.output_of)
            step.onward.click(hand_over, [step.panel.job_id, name], [name, dataset, studio.tabs])

    studio.when_built(connect)
