"""A folder's transcripts: `transcripts.json` beside the clips, and the list for GPT-SoVITS."""

from __future__ import annotations

import re
import zlib
from difflib import SequenceMatcher
from pathlib import Path

from pydantic import BaseModel, Field

from rvc.core.confinement import allowed, is_allowed
from rvc.core.errors import SettingsError
from rvc.core.events import Report, silent
from rvc.core.files import digest
from rvc.core.paths import natural_key
from rvc.core.records import Record
from rvc.core.text import read_text, write_text
from rvc.workflows.dataset import transcript_lines as lines
from rvc.workflows.dataset.transcript_lines import one_field
from rvc_train.errors import DatasetError

RECORD_NAME = "transcripts.json"
LIST_NAME = "transcripts.list"

_MOST_COMPRESSION = 2.4  # Whisper's own sign of a loop
_LOOP = re.compile(r"(.{2,40}?)\1{7,}")
_SAME_WORDS = 0.6


class Word(BaseModel):
    text: str
    start_seconds: float
    stop_seconds: float


class Transcript(BaseModel):
    audio: str  # the digest of the clip that was heard
    text: str = ""  # empty when the clip holds no speech
    language: str = ""
    speaker: str = ""  # if its line in the list names one of its own
    words: list[Word] = Field(default_factory=list)  # as heard; a correction leaves them
    heard_with: str = ""
    corrected: bool = False
    earlier: list[str] = Field(default_factory=list)  # what a person wrote, that no longer applies

    @property
    def lacks_speech(self) -> bool:
        return not self.text and bool(self.heard_with or self.corrected)

    @property
    def is_looping(self) -> bool:
        """Whisper repeats itself when it cannot make out the words, as often in singing."""
        data = self.text.encode(errors="replace")
        is_dense = len(data) > _MOST_COMPRESSION * len(zlib.compress(data))
        return not self.corrected and (is_dense or bool(_LOOP.search(self.text)))

    def inherit(self, old: Transcript) -> None:
        """A correction outlives a change of the clip's sound, unless its words are other ones."""
        self.speaker, self.earlier = old.speaker, list(old.earlier)
        if not old.corrected:
            return
        before = (old.text, " ".join(word.text for word in old.words))
        likeness = max(
            SequenceMatcher(None, text.lower(), self.text.lower(), autojunk=False).ratio()
            for text in before
        )
        if likeness >= _SAME_WORDS:
            self.text, self.language, self.corrected = old.text, old.language, True
        else:
            self.earlier.append(old.text)


class Transcripts(Record):
    error = DatasetError

    speaker: str = ""
    clips: dict[str, Transcript] = Field(default_factory=dict)  # by path within the folder
    list_digest: str = ""  # of the list as it was last read or written
    other_lines: list[str] = Field(default_factory=list)  # of the list, about no clip that is here

    @classmethod
    def of(cls, folder: Path, report: Report = silent) -> Transcripts:
        """Read the record, with whatever a person has written into the list."""
        record = cls.read(allowed(folder / RECORD_NAME)) or cls()
        record._read_list(folder, report)
        return record

    def present(self, folder: Path) -> dict[str, Transcript]:
        """The clips that have not been deleted since, in order."""
        return {
            name: self.clips[name]
            for name in sorted(self.clips, key=natural_key)
            if lines.is_clip(name, folder) and is_allowed(folder / name)
        }

    def correct(self, name: str, text: str, language: str) -> None:
        clip, text, language = self.clips[name], one_field(text), one_field(language).lower()
        if (text, language) != (clip.text, clip.language):
            clip.text, clip.language, clip.corrected = text, language, True

    def name_speaker(self, speaker: str) -> None:
        self.speaker = speaker
        for clip in self.clips.values():
            clip.speaker = ""

    def save(self, folder: Path) -> Path:
        """Write the `path|speaker|language|text` list, whose path is returned, and the record."""
        self._read_list(folder)  # It may have been edited while the clips were being heard.
        spoken = {
            name: clip
            for name, clip in self.present(folder).items()
            if clip.text and not clip.is_looping
        }
        usual = next((clip.language for clip in spoken.values() if clip.language), "en")
        rows = []
        for name, clip in spoken.items():
            speaker = clip.speaker or self.speaker or folder.name
            fields = (speaker, (clip.language or usual).upper(), clip.text)
            rows.append("|".join([listed_path(folder / name), *map(one_field, fields)]))
        # The record goes first too, so that a crash between the two loses no text.
        self.write(folder / RECORD_NAME)
        write_text(folder / LIST_NAME, "".join(f"{row}\n" for row in rows + self.other_lines))
        self.list_digest = digest(folder / LIST_NAME)
        self.write(folder / RECORD_NAME)
        return folder / LIST_NAME

    def _read_list(self, folder: Path, report: Report = silent) -> None:
        listing = allowed(folder / LIST_NAME)
        written = self.other_lines  # Their clips may have arrived.
        if listing.is_file() and digest(listing) != self.list_digest:
            self.list_digest, written = digest(listing), read_text(listing, report).splitlines()
        before = {name: (clip.text, clip.language) for name, clip in self.clips.items()}
        self.other_lines = []
        for number, line in enumerate(written, start=1):
            fields = lines.fields_of(line.strip() or "|")
            names = [lines.clip_named(field, folder, self.clips) for field in fields]
            if names[0] and lines.is_well_formed(fields):
                self._take(names[0], *fields[1:], folder=folder, before=before.get(names[0]))
            elif not lines.is_well_formed(fields) and (
                any(names) or any(name in line for name in self.clips)
            ):
                raise SettingsError(
                    "Line {line} of {path} is not path|speaker|language|text. Correct it, or "
                    "delete the file.",
                    line=number,
                    path=listing,
                )
            elif not lines.is_heading(fields):
                self.other_lines.append("|".join(fields))

    def _take(
        self, name: str, *fields: str, folder: Path, before: tuple[str, str] | None
    ) -> None:  # fmt: skip
        speaker, language, text = fields
        if name not in self.clips:
            self.clips[name] = Transcript(audio=digest(allowed(folder / name)))
        clip = self.clips[name]
        clip.speaker = "" if speaker == one_field(self.speaker or folder.name) else speaker
        is_to_fill_in = not text and not clip.text
        if (one_field(text), language.lower()) != before and not is_to_fill_in:
            # Of two new lines about one clip the later applies.
            if clip.corrected and (clip.text, clip.language) != before and clip.text != text:
                clip.earlier.append(clip.text)
            self.correct(name, text, language)


def listed_path(clip: Path) -> str:
    path = str(clip.absolute())
    if set(path) & set("|\r\n"):
        raise SettingsError(
            "{path} cannot go into the list, because its name holds a | or a line break. "
            "Rename it.",
            path=path,
        )
    return path
