"""What an output folder remembers of a batch: its lines, who speaks each, and their settings."""

from __future__ import annotations

import json
import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from rvc.core.confinement import is_allowed
from rvc.core.files import write_text
from rvc.core.outputs import Identity
from rvc.core.settings.conversion import AudioFormat, ConversionSettings
from rvc_infer.pitch.automatic import Register, find_speakers

RECORD_NAME = ".rvc-lines.json"
FORMAT_VERSION = 1


class Line(BaseModel):
    source: Identity
    speaker: Register | None = None  # whose shift it takes, once that is known
    own_settings: dict[str, Any] = {}


class Batch(BaseModel):
    voice: Identity
    format: AudioFormat = "wav"
    settings: dict[str, Any] = {}
    lines: dict[str, Line] = {}  # by their results' paths in the output folder, without an ending

    def name_of(self, source: Identity) -> str | None:
        """Of several lines that hold the same sound, it is the one at its path, or of its name."""

        def rank(name: str) -> tuple[bool, bool]:
            known = self.lines[name].source.path
            return known == source.path, Path(known).name == Path(source.path).name

        matching = (name for name, line in self.lines.items() if line.source.matches(source))
        return max(matching, key=rank, default=None)

    def redo(self, name: str, settings: ConversionSettings) -> None:
        """Have one line keep whatever it is given that the others were not."""
        values = as_json(settings).items()
        self.lines[name].own_settings = {k: v for k, v in values if self.settings.get(k, v) != v}

    def find_speakers(self, measured: dict[str, Register]) -> None:
        """Give new lines a speaker. Those that are known stay, and so does their shift."""
        known = list({line.speaker for line in self.lines.values() if line.speaker})
        for name, register in measured.items():
            self.lines[name].speaker = register.speaker_among(known)
        others = [name for name in measured if not self.lines[name].speaker]
        speakers = find_speakers([measured[name] for name in others])
        for name, speaker in zip(others, speakers, strict=True):
            self.lines[name].speaker = speaker


class Batches:
    """Those whose results lie in one folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._batches: list[Batch] = []
        with suppress(OSError, ValueError, LookupError, TypeError):
            stored = json.loads((folder / RECORD_NAME).read_bytes())["batches"]
            batches = list(map(Batch.model_validate, stored))
            if all(_stays_inside(name) for batch in batches for name in batch.lines):
                self._batches = batches

    def find(self, voice: Identity, sources: Collection[Identity]) -> Batch | None:
        """Return the batch in this voice that has any of these lines."""
        marks = {mark for source in sources for mark in (source.path, source.digest)}
        for batch in reversed(self._batches):
            known = (line.source for line in batch.lines.values())
            if batch.voice.matches(voice) and any({k.path, k.digest} & marks for k in known):
                return batch
        return None

    def save(self, batch: Batch) -> None:
        self._batches = [*(each for each in self._batches if each is not batch), batch]
        batches = [each.model_dump() for each in self._batches]
        contents = {"format_version": FORMAT_VERSION, "batches": batches}
        write_text(self.folder / RECORD_NAME, json.dumps(contents))


def find_line(folder: Path, voice: Identity, source: Identity) -> tuple[Batches, Batch, str] | None:
    """Find a recording among the lines of a batch whose results lie in or below a folder."""
    for home in filter(is_allowed, (folder, *folder.parents)):
        batch = (batches := Batches(home)).find(voice, [source])
        name = batch and batch.name_of(source)
        if batch and name and (home / name).is_relative_to(folder):
            return batches, batch, name
    return None


def as_json(settings: ConversionSettings) -> dict[str, Any]:
    return dict(json.loads(json.dumps(settings.model_dump(), default=os.fspath)))


def _stays_inside(name: str) -> bool:
    return not Path(name).anchor and ".." not in Path(name).parts
