"""The Cover tab: a song, a voice and one button."""

from pathlib import Path
from typing import Any

import gradio as gr

from rvc.core.audio.encode import VIDEO_SUFFIXES
from rvc.core.audio.media import probe
from rvc.core.errors import SettingsError
from rvc.core.files import reserve_path, safe_name
from rvc.i18n import t
from rvc.jobs.store import JobStatus
from rvc.ui.conversion_form import ConversionForm
from rvc.ui.forms import Form, Inputs
from rvc.ui.job_panel import JobPanel
from rvc.ui.separation_form import SeparationForm
from rvc.ui.stem_players import StemPlayers
from rvc.ui.studio import Studio
from rvc.workflows.cover.task import MakeCover, MixSettings

ORDER = 10


def build(studio: Studio) -> None:
    with gr.Tab(t("Cover"), id="cover"), gr.Row():
        with gr.Column():
            song = gr.File(label=t("Song or music video"), height=170, elem_id="cover-song")
            voice = studio.voice_picker(elem_id="cover-voice")
            separation = SeparationForm(studio, always=["vocals"])
            button = gr.Button(t("Make the cover"), variant="primary")
            form, mix = ConversionForm(), Form(MixSettings)
            with gr.Accordion(t("Key, level and reverb"), open=False):
                key_help = t("In semitones. The music moves too, except by whole octaves.")
                form.settings.add(
                    "semitones", label=t("Key change"), info=key_help, minimum=-24, maximum=24
                )
                mix.add("vocal_level")
                mix.add("reverb")
            with gr.Accordion(t("Advanced"), open=False), gr.Tabs():
                form.add_tabs(auto_pitch="singing", audio_format="mp3")
                with gr.Tab(t("Separation")):
                    separation.add_advanced()
        with gr.Column():
            empty = t("Add a song, choose a voice and press Make the cover.")
            panel = JobPanel(studio, MakeCover.kind, empty=empty, done=_summary)
            audio = gr.Audio(
                label=t("Cover"), interactive=False, buttons=[], elem_id="cover-result"
            )
            video = gr.Video(label=t("Cover"), interactive=False, buttons=[], visible=False)
            download = gr.DownloadButton(t("Download"), visible=False, elem_id="cover-download")
            with gr.Accordion(t("Stems"), open=False, visible=False) as stems:
                players = StemPlayers("cover")

    def songs(values: Inputs) -> list[Path]:
        if not values[song]:
            raise SettingsError("Add a song first.")
        return [Path(values[song])]

    def make_task(values: Inputs) -> MakeCover:
        (source,), chosen = songs(values), form.task_values(values)
        suffix = f".{chosen['format']}"
        if probe(source).has_video:
            suffix = source.suffix.lower() if source.suffix.lower() in VIDEO_SUFFIXES else ".mkv"
        name = safe_name(f"{source.stem} - {values[voice]}")
        output = reserve_path(studio.workspace.output / "covers" / f"{name}{suffix}")
        return MakeCover.of(
            voice=values[voice] or "",
            song=source,
            output=output,
            stems=output.parent / "stems",
            separation=separation.settings(values),
            mix=MixSettings.of(**mix.values(values)),
            **chosen,
        )

    def results(status: JobStatus) -> list[Any]:
        output = Path(status.settings["output"])
        ready = status.state == "done" and output.is_file()
        is_video = ready and output.suffix in VIDEO_SUFFIXES
        # Gradio would encode again whatever a browser cannot play.
        plays = is_video and output.suffix in (".mp4", ".webm")
        return [
            gr.update(value=str(output) if ready and not is_video else None, visible=not is_video),
            gr.update(value=str(output) if plays else None, visible=plays),
            gr.update(value=str(output) if ready else None, visible=ready),
            gr.update(visible=ready),
            *players.showing(status.result.get("stems", {})),
        ]

    inputs = {song, voice, *separation.components, *form.components, *mix.components}
    form.follow(studio, "cover", voice, is_song=True)
    studio.remember("cover", mix.controls | separation.controls)
    panel.start_on(button.click, make_task, inputs)
    panel.show(results, [audio, video, download, stems, *players.components])
    separation.show_estimate(songs, {song}, form.task.controls["device"])


def _summary(status: JobStatus) -> str:
    return t(
        "Done. Saved as {path}. Another voice, key or level will not separate this song again.",
        path=status.settings["output"],
    )
