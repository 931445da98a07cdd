"""A folder's transcripts: `transcripts.json` beside the clips, and the list for GPT-SoVITS."""

from __future__ import annotations

import csv
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PureWindowsPath

from pydantic import BaseModel, Field

from rvc.core.errors import SettingsError
from rvc.core.files import read_text, write_text
from rvc.train.records import Record

RECORD_NAME = "transcripts.json"
LIST_NAME = "transcripts.list"


class Word(BaseModel):
    text: str
    start_seconds: float
    stop_seconds: float


class Transcript(BaseModel):
    audio: str  # the digest of the clip that was heard
    text: str = ""  # empty when the clip holds no speech
    language: str = ""
    words: list[Word] = Field(default_factory=list)  # as heard; a correction leaves them
    heard_with: str = ""
    corrected: bool = False


class Transcripts(Record):
    speaker: str = ""
    clips: dict[str, Transcript] = Field(default_factory=dict)  # by path within the folder

    @classmethod
    def of(cls, folder: Path) -> Transcripts:
        """Read the record, with any corrections that were made to the list by hand."""
        record, listing = cls.read(folder / RECORD_NAME) or cls(), folder / LIST_NAME
        if (
            record.clips
            and listing.is_file()
            and listing.stat().st_mtime > (folder / RECORD_NAME).stat().st_mtime
        ):
            for number, line in enumerate(read_text(listing).splitlines(), start=1):
                if not record._take(line, folder) and any(name in line for name in record.clips):
                    raise SettingsError(
                        "Line {line} of {path} is not path|speaker|language|text. Correct it, or "
                        "delete the file.",
                        line=number,
                        path=listing,
                    )
        return record

    def _take(self, line: str, folder: Path) -> bool:
        for path, _, language, text in _readings(line):
            for name in _names_for(path, folder):
                if name in self.clips:
                    self.correct(name, text, language)
                    return True
        return False

    def present(self, folder: Path) -> dict[str, Transcript]:
        """The clips that have not been deleted since."""
        return {name: clip for name, clip in self.clips.items() if (folder / name).is_file()}

    def correct(self, name: str, text: str, language: str) -> None:
        clip, text, language = self.clips[name], _one_field(text), _one_field(language).lower()
        if (text, language) != (clip.text, clip.language):
            clip.text, clip.language, clip.corrected = text, language, True

    def save(self, folder: Path) -> Path:
        """Write the record, then the `path|speaker|language|text` list, whose path is returned."""
        self.write(folder / RECORD_NAME)
        spoken = {name: clip for name, clip in self.present(folder).items() if clip.text}
        usual = next((clip.language for clip in spoken.values() if clip.language), "en")
        lines = []
        for name, clip in sorted(spoken.items()):
            path = str((folder / name).absolute())
            if set(path) & set("|\r\n"):
                raise SettingsError(
                    "{path} cannot go into the list, because its name holds a | or a line break. "
                    "Rename it.",
                    path=path,
                )
            fields = (self.speaker or folder.name, (clip.language or usual).upper(), clip.text)
            lines.append("|".join([path, *map(_one_field, fields)]) + "\n")
        write_text(folder / LIST_NAME, "".join(lines))
        (folder / RECORD_NAME).touch()  # A list that is newer than it has been edited.
        return folder / LIST_NAME


def _names_for(path: str, folder: Path) -> list[str]:
    """If the folder has moved since the list was written, a clip is known by its path's end."""
    if Path(path).is_relative_to(folder.absolute()):
        return [Path(path).relative_to(folder.absolute()).as_posix()]
    parts = PureWindowsPath(path).parts  # which takes either slash
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _readings(line: str) -> Iterator[list[str]]:
    """Yield a line's four fields as they are written, and as a spreadsheet may have saved them."""
    rows = [line.split("|")]
    with suppress(csv.Error):
        # Quotes around a text may be the speaker's. Doubled inside it, they are a program's.
        rows.insert(0 if '""' in line else 1, next(csv.reader([line], delimiter="|"), []))
    for separator in "\t;,":
        with suppress(csv.Error):
            cells = next(csv.reader([line], delimiter=separator), [])
            rows += [cells, separator.join(cells).split("|")]
    for row in (row for row in rows if len(row) >= 4 and not row[0].startswith('"')):
        yield [*(field.strip() for field in row[:3]), " ".join(row[3:])]


def _one_field(text: str) -> str:
    return " ".join(text.replace("|", " ").split())
