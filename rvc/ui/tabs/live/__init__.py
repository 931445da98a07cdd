"""The Live tab. Sound never passes through Gradio: the page talks to the WebSocket itself."""

import json
from pathlib import Path

import gradio as gr

from rvc.api.live import ROUTE
from rvc.core.settings.live import LiveSettings, live_settings
from rvc.core.task import Task
from rvc.ui.studio import Studio
from rvc.ui.widgets.conversion_form import (
    follow_saved_settings,
    give_way_to_transposition,
    origin_boxes,
)
from rvc.ui.widgets.forms import Form
from rvc.ui.widgets.markup import text
from rvc.ui.widgets.song_controls import add_control
from rvc_i18n import t

ORDER = 22
_SCRIPTS = Path(__file__).parent


def build(studio: Studio) -> None:
    with gr.Tab(t("Live"), id="live"), gr.Row():
        with gr.Column():
            voice = studio.voice_picker(takes_new_voices=False, elem_id="live-voice")
            panel = gr.HTML(
                _panel(),
                js_on_load=(_SCRIPTS / "panel.js").read_text(encoding="utf-8"),
                worklet=(_SCRIPTS / "worklet.js").read_text(encoding="utf-8"),
                route=ROUTE,
                elem_id="live",
            )
        with gr.Column():
            form, task = Form(LiveSettings), Form(Task)
            for name in ("bypass", "semitones", "formant_shift", "index_rate", "gate_db"):
                form.add(name, elem_id=f"live-{name}")
            with gr.Accordion(t("Advanced"), open=False):
                form.add(
                    "auto_pitch",
                    value="speech",
                    choices=["off", "speech", "singing"],
                    info=t("Learns your range as you talk, and moves it to the voice's."),
                )
                with gr.Row():
                    form.add("block_ms")
                    form.add("pitch_method", info=t("auto is pm on a CPU, and rmvpe on a GPU."))
                for name in live_settings("adjustable"):
                    if name == "harmony_level":
                        add_control(studio, form, "harmony")
                    if name not in form.controls:
                        add_control(studio, form, name)
                with gr.Row():
                    form.add("speaker")
                    device = task.add("device", info=t("Applies from the next Start."))
            kept = {name: each for name, each in form.controls.items() if name != "bypass"}
            origin, offered = origin_boxes()
    follow_saved_settings(studio, "live", voice, kept, origin, offered)
    give_way_to_transposition(form)
    studio.remember("live", kept | task.controls)
    # The panel says this when the server has refused a voice, and plays on with another.
    panel.submit(None, None, voice, js="() => window.rvcLivePlaying")
    controls = [origin, device, *form.controls.values()]
    tell_the_panel = f"""(origin, device, ...values) => {{
        const [voice] = JSON.parse(origin || "[]");
        const pairs = {json.dumps(list(form.controls))}.map((name, at) => [name, values[at]]);
        const settings = Object.fromEntries(pairs.filter(([, value]) => value !== null));
        window.rvcLiveChoice = {{ voice, device, settings }};
        window.dispatchEvent(new Event("rvc-live-choice"));
    }}"""
    gr.on(
        [studio.page.load, *(each.change for each in controls)], None, controls, js=tell_the_panel
    )


def _panel() -> str:
    words = {
        "start": t("Start"),
        "stop": t("Stop"),
        "record": t("Record"),
        "stopRecording": t("Stop recording"),
        "usual": t("The system's default"),
        "starting": t("Starting…"),
        "running": t("You are live. Speak, and change anything while it runs."),
        "stopped": t("Put on headphones, choose a voice and press Start."),
        "lost": t("The connection to RVC Studio was lost. Press Start to try again."),
        "slow": t("The connection is too slow for live sound."),
        "unplugged": t("The microphone was unplugged. Choose another and press Start."),
        "noDevice": t("The microphone or the output cannot be used. Allow it, or choose another."),
        "insecure": t(
            "Browsers give the microphone only to pages on this computer, or to https ones."
        ),
    }
    meter = 'min="-60" max="0" high="-6" optimum="-20" value="-60"'
    return f"""<div class="rvc-live" data-part="panel" data-words="{text(json.dumps(words))}">
      <label>{text(t("Microphone"))}<select data-part="input"></select>
        <meter data-part="input-level" {meter}></meter></label>
      <label>{text(t("Output"))}<select data-part="output"></select>
        <meter data-part="output-level" {meter}></meter></label>
      <button data-part="start">{text(words["start"])}</button>
      <button data-part="record" disabled>{text(words["record"])}</button>
      <p data-part="status" role="status" class="rvc-hint">{text(words["stopped"])}</p>
      <p data-part="notice" role="status" class="rvc-notice" hidden></p>
      <dl>
        <div><dt>{text(t("Delay"))}</dt><dd data-part="delay">–</dd></div>
        <div><dt>{text(t("Dropouts"))}</dt><dd data-part="dropouts">–</dd></div>
        <div><dt>{text(t("Load and block"))}</dt><dd data-part="load">–</dd></div>
      </dl>
      <a data-part="saved" download="live.wav" hidden>{text(t("Download the recording"))}</a>
    </div>"""
