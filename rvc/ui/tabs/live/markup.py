"""The Live panel's HTML, and the words that its scripts show."""

import json

from rvc.core.settings.base import Settings
from rvc.core.settings.fields import describe
from rvc.core.settings.live import LiveSettings, MonitorSettings
from rvc.ui.widgets.markup import text
from rvc_i18n import t


def panel() -> str:
    words = _words()
    meter = 'min="-60" max="0" high="-6" optimum="-20" value="-60"'
    monitor = t("When the output goes to Discord or OBS, choose your headphones as the monitor.")
    keys = t("M mutes, and 1 to 9 choose a favourite. Keys work while this window is in front.")
    return f"""<div class="rvc-live" data-part="panel" data-words="{text(json.dumps(words))}">
      <div class="rvc-line" data-part="favourites">
        <button data-part="favour">☆ {text(t("Add to favourites"))}</button>
      </div>
      <div class="rvc-line rvc-main">
        <button data-part="start">{text(words["start"])}</button>
        <button data-part="talk" hidden>{text(t("Hold to talk"))} <kbd>T</kbd></button>
        <button data-part="mute">{text(t("Mute"))} <kbd>M</kbd></button>
      </div>
      <p data-part="status" role="status" class="rvc-hint">{text(words["stopped"])}</p>
      <p data-part="notice" role="status" class="rvc-notice" hidden></p>
      <div data-part="running" hidden>
        <label>{text(words["input"])}<meter data-part="input-level" {meter}></meter></label>
        <label>{text(words["output"])}<meter data-part="output-level" {meter}></meter></label>
        <dl>
          <div><dt>{text(t("Delay"))}</dt><dd data-part="delay">–</dd></div>
          <div><dt>{text(t("Dropouts"))}</dt><dd data-part="dropouts">–</dd></div>
          <div><dt>{text(t("Load and block"))}</dt><dd data-part="load">–</dd></div>
        </dl>
      </div>
      <div class="rvc-line">
        <button data-part="check">{text(t("Check my sound"))}</button>
        <span data-part="first-time" class="rvc-hint">
          {text(t("First time? This takes ten seconds, and plays your own voice back."))}
        </span>
        <button data-part="record" hidden>{text(words["record"])}</button>
        <a data-part="saved" download="live.wav" hidden>{text(t("Download the recording"))}</a>
      </div>
      <div data-part="findings" role="status"></div>
      <details data-part="devices">
        <summary>{text(t("Devices, volume and keys"))}</summary>
        {_device("input", words, LiveSettings)}
        {_device("output", words, LiveSettings)}
        {_device("monitor", words, MonitorSettings)}
        <p class="rvc-hint">{text(monitor)}</p>
        <label><input type="checkbox" data-part="push-to-talk"> {text(t("Push-to-talk"))}</label>
        <p class="rvc-hint">{text(keys)}</p>
      </details>
    </div>"""


def _device(role: str, words: dict[str, str], model: type[Settings]) -> str:
    gain = describe(model, f"{role}_gain_db")
    limits = f'min="{gain.minimum}" max="{gain.maximum}"'
    return f"""<div class="rvc-device">
      <label>{text(words[role])}<select data-part="{role}"></select></label>
      <label title="{text(t(gain.help))}">{text(t(gain.label))}
        <span><input type="range" {limits} data-part="{role}-gain"><output></output></span>
      </label>
    </div>"""


def _words() -> dict[str, str]:
    return {
        "start": t("Start"),
        "stop": t("Stop"),
        "record": t("Record"),
        "stopRecording": t("Stop recording"),
        "input": t("Microphone"),
        "output": t("Output"),
        "monitor": t("Monitor"),
        "usual": t("The system's default"),
        "off": t("off"),
        "remove": t("Remove"),
        "tooMany": t("There are keys for 9 favourites. Remove one first."),
        "starting": t("Starting…"),
        "running": t("You are live. Speak, and change anything while it runs."),
        "holding": t("You are heard only while you hold T."),
        "muted": t("You are muted. Press M to be heard again."),
        "stopped": t("Put on headphones, choose a voice and press Start."),
        "lost": t("The connection to RVC Studio was lost. Press Start to try again."),
        "slow": t("The connection is too slow for live sound."),
        "missing": t("{name} is unplugged or in use. The sound goes on when it is back."),
        "noDevice": t("The microphone or the output cannot be used. Allow it, or choose another."),
        "insecure": t(
            "Browsers give the microphone only to pages on this computer, or to https ones."
        ),
    }
