"""The control that takes one recording: dropped in, recorded, or inside any other file."""

from pathlib import Path
from typing import Any

import gradio as gr

from rvc.core.audio.decode import read_recording
from rvc.core.audio.encode import write_audio
from rvc.core.errors import RvcError, explain
from rvc.core.events import Event, Notice
from rvc.ui.widgets.markup import paragraph, text
from rvc_i18n import t


def recording_input(label: str, elem_id: str, example: Path | None = None) -> gr.Audio:
    audio = gr.Audio(
        label=label, sources=["upload", "microphone"], type="filepath", buttons=[], elem_id=elem_id
    )
    with gr.Row():
        if example:
            button = gr.Button(t("Use the example clip"), size="sm")
            button.click(lambda: _playable_copy(example, Path(audio.GRADIO_CACHE)), None, audio)
        # The audio control itself turns away videos and endings that it does not know.
        other = gr.UploadButton(t("Open a video or other file"), size="sm")
    problem = gr.HTML(visible=False)

    def open_other(upload: str) -> tuple[Any, Any]:
        try:
            return _playable_copy(Path(upload), Path(upload).parent), gr.update(visible=False)
        except (RvcError, OSError) as error:
            return None, gr.update(value=paragraph(t(explain(error)), "error"), visible=True)

    other.upload(open_other, other, [audio, problem])
    audio.input(lambda: gr.update(visible=False), None, problem, show_progress="hidden")
    return audio


def _playable_copy(source: Path, folder: Path) -> str:
    recording = read_recording(source, report=_warn)
    is_float = recording.media and recording.media.depth == "float"
    copy = folder / "sound" / f"{source.stem}.{'wav' if is_float else 'flac'}"
    write_audio(copy, recording.audio, like=recording.media)
    return str(copy)


def _warn(event: Event) -> None:
    if isinstance(event, Notice):
        gr.Warning(text(t(event.message)))
