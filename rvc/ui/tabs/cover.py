"""The Cover tab: a song, a voice and one button."""

from pathlib import Path
from typing import Any

import gradio as gr

from rvc.core.audio.encode import is_video, video_suffix
from rvc.core.audio.media import probe
from rvc.core.errors import SettingsError
from rvc.core.paths import safe_name
from rvc.jobs.store import JobStatus
from rvc.ui.studio import Studio
from rvc.ui.widgets.conversion_form import ConversionForm
from rvc.ui.widgets.forms import Form, Inputs, audio_player
from rvc.ui.widgets.job_panel import JobPanel
from rvc.ui.widgets.markup import paragraph
from rvc.ui.widgets.separation_form import SeparationForm
from rvc.ui.widgets.stem_players import StemPlayers
from rvc.workflows.cover.task import Cover, MakeCover, MixSettings
from rvc_i18n import t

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
            audio = audio_player(t("Cover"), "cover-result")
            video = gr.Video(label=t("Cover"), interactive=False, buttons=[], visible=False)
            download = gr.DownloadButton(t("Download"), visible=False, elem_id="cover-download")
            with gr.Accordion(t("Stems"), open=False, visible=False) as stems:
                gr.HTML(paragraph(t("The new vocal and the music add up to the cover.")))
                players = StemPlayers("cover")

    def songs(values: Inputs) -> list[Path]:
        if not values[song]:
            raise SettingsError("Add a song first.")
        return [Path(values[song])]

    def make_task(values: Inputs) -> MakeCover:
        (source,), chosen = songs(values), form.task_values(values)
        suffix = video_suffix(source) if probe(source).has_video else f".{chosen['format']}"
        name = safe_name(f"{source.stem} - {values[voice]}")
        output = studio.workspace.output / "covers" / f"{name}{suffix}"
        return MakeCover.of(
            voice=values[voice] or "",
            song=source,
            output=output,
            auto_named=True,
            for_browser=True,
            stems=output.parent / "stems",
            separation=separation.settings(values),
            mix=MixSettings.of(**mix.values(values)),
            **chosen,
        )

    def results(status: JobStatus) -> list[Any]:
        cover = status.result if isinstance(status.result, Cover) else Cover(outputs=[Path()])
        output = cover.outputs[0]
        ready, playable = output.is_file(), cover.playable or output
        shown, is_film = str(playable) if playable.is_file() else None, is_video(playable)
        return [
            gr.update(value=None if is_film else shown, visible=not is_film),
            gr.update(value=shown if is_film else None, visible=is_film),
            gr.update(value=str(output) if ready else None, visible=ready),
            gr.update(visible=ready),
            *players.showing(cover.stems),
        ]

    inputs = {song, voice, *separation.components, *form.components, *mix.components}
    form.follow(studio, "cover", voice, is_song=True)
    studio.remember("cover", mix.controls | separation.controls)
    panel.start_on(button.click, make_task, inputs)
    panel.show(results, [audio, video, download, stems, *players.components])
    separation.show_estimate(songs, {song}, form.task.controls["device"], button)


def _summary(status: JobStatus) -> str:
    return t(
        "Done. Saved as {path}. Another voice, key or level will not separate this song again.",
        path=status.result.outputs[0],
    )
