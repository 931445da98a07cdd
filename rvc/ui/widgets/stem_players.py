"""A player, with a download, for each stem that a job wrote."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gradio as gr

from rvc.ui.widgets.forms import audio_player
from rvc_i18n import t


def stem_labels(is_cover: bool = False) -> dict[str, str]:
    new = {"converted": t("New vocal"), "harmony": t("Harmony"), "vocals": t("Old vocal")}
    return (new if is_cover else {"vocals": t("Vocals")}) | {
        "instrumental": t("Instrumental"),
        "backing": t("Backing vocals"),
        "reverb": t("Reverb"),
        "echo": t("Echo"),
        "noise": t("Noise"),
    }


class StemPlayers:
    def __init__(self, name: str) -> None:
        self._players = {
            stem: audio_player(label, f"{name}-{stem}", buttons=["download"], visible=False)
            for stem, label in stem_labels().items()
        }
        self.components = list(self._players.values())

    def showing(self, stems: Mapping[str, Path]) -> list[Any]:
        updates = []
        for stem, player in self._players.items():
            exists = stem in stems and stems[stem].is_file()
            # A copy, because the user's own folders are never opened to the browser.
            copy = player.move_resource_to_block_cache(stems[stem]) if exists else None
            updates.append(gr.update(value=copy, visible=exists))
        return updates
