"""The top of the page: its name, and the choice of language."""

import gradio as gr

from rvc.ui.widgets.markup import text
from rvc_i18n import LANGUAGES, current_language, t
from rvc_i18n.languages import ENGLISH

_SWITCH = """
document.documentElement.lang = props.language;
element.addEventListener("change", (event) => location.assign(`/?language=${event.target.value}`));
"""
# Gradio opens a dropdown at any key, and so leaves it open behind someone who tabs past.
_TAB_PAST_LISTS = """
addEventListener("keydown", (event) => {
  if (event.key === "Tab" && event.target.role === "combobox") event.stopPropagation();
}, true);
"""
# Gradio never reads the answer to an event that was sent just as its stream of answers closed,
# unless a later event opens another. So an empty one follows when the page has gone quiet.
_REOPEN_STREAM = """
let timer, isOurs;
new PerformanceObserver((list) => list.getEntries().forEach(({ name }) => {
  if (!name.includes("/queue/join")) return;
  if (isOurs) return (isOurs = false);
  clearTimeout(timer);
  timer = setTimeout(() => { isOurs = true; trigger("submit"); }, 2000);
})).observe({ type: "resource" });
"""
# Gradio keeps a status for each input of each event, which is never shown, and searches the whole
# page for all of them at every step of every later event. It joins them on with `concat`.
_NO_STATUS_FOR_INPUTS = """
for (const { show_progress_on: shown } of gradio_config.dependencies) {
  if (shown) Object.defineProperty(shown, "concat", { value: () => [...shown] });
}
"""


def add_header() -> None:
    language = current_language()
    options = "".join(
        f'<option value="{code}" lang="{code}"{" selected" * (code == language)}>{name}</option>'
        for code, name in LANGUAGES.items()
    )
    caution = "" if language == ENGLISH else t("Translated by machine")
    gr.HTML(
        f"""<header class="rvc-header"><h1>RVC Studio</h1>
          <p>{text(t("Make a recording sound like another voice."))}</p>
          <span><small>{text(caution)}</small>
            <select id="language" aria-label="{text(t("Language"))}">{options}</select></span>
        </header>""",
        js_on_load=_SWITCH + _TAB_PAST_LISTS + _REOPEN_STREAM + _NO_STATUS_FOR_INPUTS,
        language=language,
    ).submit(lambda: None, show_progress="hidden", trigger_mode="multiple")
