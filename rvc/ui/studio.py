"""What the tabs share."""

import uuid
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import gradio as gr

from rvc.core.files import typed_path
from rvc.core.voice_library import list_voices
from rvc.i18n import t
from rvc.jobs.runner import JobRunner
from rvc.ui.remembering import remember


class Studio:
    def __init__(self, page: gr.Blocks, jobs: JobRunner) -> None:
        self.page = page
        self.jobs = jobs
        self.workspace = jobs.workspace
        self.tabs: gr.Tabs
        # A handler that adds, renames or removes a voice outputs `voice_news(...)` to this.
        self.voices_changed = gr.State(None)
        # One that saves or forgets a voice's settings does the same to this.
        self.settings_changed = gr.State(None)
        # Components that one tab offers to the others by name, to be used in `when_built`.
        self.shared: dict[str, Any] = {}
        # Fires once the page has loaded and has its remembered settings. For `when_built`.
        self.restored: Any
        self._remembered: dict[str, Any] = {}
        self._pickers: list[gr.Dropdown] = []
        self._takes_new_voices: list[bool] = []
        self._when_built: list[Callable[[], object]] = []

    def path(self, typed: str) -> Path:
        """As in the API, a path counts from the workspace, wherever the app was started."""
        return typed_path(typed, self.workspace.root)

    def voice_picker(self, takes_new_voices: bool = True, **options: Any) -> gr.Dropdown:
        """Make a list of the voices that stays current, and by default picks one that is added."""
        names = list(list_voices(self.workspace))
        options.setdefault("label", t("Voice"))
        # The server checks the choice itself: the list may be newer than this page's copy.
        picker = gr.Dropdown(
            names, value=names[0], interactive=True, allow_custom_value=True, **options
        )
        self._pickers.append(picker)
        self._takes_new_voices.append(takes_new_voices)
        self._remembered[options["elem_id"]] = picker
        return picker

    def remember(self, place: str, controls: Mapping[str, Any]) -> None:
        """Have these controls keep their values from one visit to the next."""
        for name, control in controls.items():
            if not isinstance(control, gr.File):
                self._remembered[f"{place}.{name}"] = control

    def when_built(self, connect: Callable[[], object]) -> None:
        """Put off wiring that needs a later tab's components."""
        self._when_built.append(connect)

    def connect(self) -> None:
        self.restored = remember(self.page, self._remembered).then
        for connect in self._when_built:
            connect()
        for trigger in (self.restored, self.tabs.select):
            trigger(
                lambda *chosen: self._refreshed(None, *chosen),
                self._pickers,
                self._pickers,
                show_progress="hidden",
            )
        self.voices_changed.change(
            self._refreshed,
            [self.voices_changed, *self._pickers],
            self._pickers,
            show_progress="hidden",
        )

    def _refreshed(self, news: tuple[str | None, str] | None, *chosen: str) -> list[Any]:
        names = list(list_voices(self.workspace))
        new = news[0] if news and news[0] in names else None

        def choice(name: str, takes_new: bool) -> dict[str, str]:
            if new and (takes_new or name not in names):
                return {"value": new}
            # A choice that still exists is not sent back: the user may have made another meanwhile.
            return {} if name in names else {"value": names[0]}

        pairs = zip(chosen, self._takes_new_voices, strict=True)
        return [gr.update(choices=names, **choice(*pair)) for pair in pairs]


def voice_news(select: str | None = None) -> tuple[str | None, str]:
    """A fresh value for `Studio.voices_changed`: every list reloads, and picks `select`."""
    return select, uuid.uuid4().hex
