"""Putting downloaded voices into `weights/`."""

from __future__ import annotations

import filecmp
import os
import shutil
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

from pydantic import Field

from rvc.core.audio.folders import is_archive
from rvc.core.confinement import allowed_beside
from rvc.core.errors import RvcError, SettingsError, VoiceError
from rvc.core.events import Notice, Progress, Report, silent
from rvc.core.files import copy_file, scratch_folder
from rvc.core.paths import StrPath, expand_home, numbered_names, safe_name
from rvc.core.task import AddedVoices, Task, WarmTask
from rvc.core.workspace import Workspace
from rvc.models.catalogue import ENCODERS
from rvc.voices.library import (
    VOICE_SUFFIXES,
    find_index,
    in_the_way,
    lacks_index,
    new_voice_path,
    private_encoder,
    voices_called,
)
from rvc.voices.saved_settings import read_settings, settings_path, write_settings
from rvc.workflows.voices import installations
from rvc.workflows.voices.archives import Unpacker, is_packed
from rvc.workflows.voices.pairing import (
    name_of,
    pair_with_indexes,
    pair_with_settings,
    voices_among,
)

_CHOICES_SHOWN = 30


class Imported(AddedVoices):
    licence: str | None = None


class _Import(Task):
    kind: ClassVar[str] = "import"

    device: str = "cpu"
    name: str = Field(
        default="", title="Name",
        description="Optional. When there are several voices, the one to take.",
    )  # fmt: skip
    every: bool = Field(
        default=False, title="Take every voice",
        description="When a zip or a repository holds several. A folder always gives them all.",
    )  # fmt: skip

    def _add(
        self,
        files: list[Path],
        given: str,
        takes_all: bool,
        installer: _Installer,
        choice_prefix: str = "",
    ) -> Imported:
        voices = voices_among(files)
        chosen = _choose(voices, self.name, given, takes_all, choice_prefix)
        indexes = pair_with_indexes(voices, files)
        installer.settings = pair_with_settings(voices, files)
        if self.name or not takes_all:
            (voice,) = chosen
            name = self.name or safe_name(self._usual_name(voice))
            installer.add_one(voice, indexes[voice], name)
        else:
            installer.add_all({voice: indexes[voice] for voice in chosen}, given)
        names = [voice.stem for voice in installer.voices]
        return Imported(outputs=installer.voices + installer.indexes, voice=names[0], voices=names)

    def _usual_name(self, voice: Path) -> str:
        return name_of(voice)


class ImportVoice(_Import, WarmTask):
    sources: tuple[Path, ...]  # zips, folders, or a voice file with or without its index

    def run(self, workspace: Workspace, report: Report) -> Imported:
        folders = [source for source in self.sources if source.is_dir()]
        with scratch_folder(workspace.cache) as scratch:
            zips = Unpacker(scratch, report)
            files, installer = _gather(self.sources, zips), _Installer(workspace, zips, report)
            given = ", ".join(source.name for source in self.sources)
            result = self._add(files, given, self.every or bool(folders), installer)
        for folder in filter(installations.is_installation, folders):
            installations.copy_base_models(folder, workspace, report)
        return result

    def _usual_name(self, voice: Path) -> str:
        """A loose file's folder may be anything, such as Downloads."""
        return voice.stem if voice in self.sources else name_of(voice)


class ImportFromHub(_Import):
    lane: ClassVar[str] = "download"

    link: str

    def run(self, workspace: Workspace, report: Report) -> Imported:
        from rvc.models.hub import Link
        from rvc.workflows.voices import hub_voices

        if (link := Link.parse(self.link)) is None:
            raise SettingsError(
                "{link} is not a Hugging Face repository or link. From any other site, download "
                "the voice in your browser and add the file.",
                link=self.link,
            )
        report(Progress("Asking Hugging Face"))
        repository = hub_voices.look_up(link)
        offered = hub_voices.offered_by(repository, link.path)
        folder = hub_voices.download_folder(link, repository, workspace.cache)
        # ZIP/VOICE names one of the voices in one of the zips.
        given, (outer, slash, inner) = link.path or link.repo, self.name.partition("/")
        chosen = _choose(offered, outer, given, self.every)
        fetched = [
            file
            for voice in chosen
            for file in hub_voices.fetch(link, repository, offered[voice], folder, report)
        ]
        names_a_zip = len(offered) > 1 and bool(outer) and chosen[0].suffix.lower() == ".zip"
        task = self.changed(name=inner) if slash or (names_a_zip and self.every) else self
        prefix = f"{outer}/" if names_a_zip else ""
        with scratch_folder(workspace.cache) as scratch:
            zips = Unpacker(scratch, report)
            files, installer = _gather(fetched, zips), _Installer(workspace, zips, report)
            result = task._add(files, given, self.every, installer, prefix)
        shutil.rmtree(folder, ignore_errors=True)
        return result.model_copy(update={"licence": repository.licence})


def import_task(
    sources: Sequence[StrPath], to_path: Callable[[str], Path] = Path, **fields: Any
) -> Task:
    """Text names something on Hugging Face if it is an address, or `owner/name` and no file."""
    from rvc.models.hub import Link

    if len(sources) == 1 and isinstance(text := sources[0], str):
        is_address = "://" in text or text.startswith(("huggingface.co/", "hf.co/"))
        is_file = text.lower().endswith((*VOICE_SUFFIXES, ".zip"))
        if is_address or (not is_file and Link.parse(text) and not os.path.exists(to_path(text))):  # noqa: PTH110
            return ImportFromHub.of(link=text, **fields)
    paths = [expand_home(to_path(os.fspath(source))).absolute() for source in sources]
    return ImportVoice.of(sources=paths, **fields)


def import_voice(
    *sources: StrPath,
    name: str = "",
    workspace: StrPath | None = None,
    every: bool = False,
    report: Report = silent,
) -> Path:
    """Add voices to `weights/`, and return the first.

    A source is a voice file and its index, a zip, a folder, an installation of the RVC WebUI or
    Applio, or a Hugging Face repository or link.
    """
    result = import_task(sources, name=name, every=every).run(Workspace.locate(workspace), report)
    return result.outputs[0]


def _choose(
    voices: Collection[Path], name: str, given: str, takes_all: bool, choice_prefix: str = ""
) -> list[Path]:
    if not voices:
        raise VoiceError(
            "There is no voice in {name}. Choose a .pth or .safetensors file, or a zip that "
            "holds one.",
            name=given,
        )
    chosen = [voice for voice in voices if name in (voice.stem, name_of(voice))] or list(voices)
    if len(chosen) > 1 and (name or not takes_all):
        raise VoiceError(
            "{name} holds several voices: {choices}. Give the one you want as the name.",
            name=given,
            choices=", ".join(choice_prefix + name_of(each) for each in chosen[:_CHOICES_SHOWN]),
        )
    return chosen


def _gather(sources: Sequence[Path], zips: Unpacker) -> list[Path]:
    """List every file in and with the sources, and in their zips."""
    files: list[Path] = []
    for source in sources:
        if not source.exists():
            raise VoiceError("{path} is not a file. Check the name and the folder.", path=source)
        for file in installations.files_in(source) if source.is_dir() else [source]:
            if not (is_packed(file) if file == source else is_archive(file)):
                files.append(file)
                is_loose_voice = file == source and file.suffix.lower() in VOICE_SUFFIXES
                if is_loose_voice and (index := find_index(file)):
                    files.append(index)
                continue
            try:
                files += zips.files_in(file)
            except VoiceError as error:
                if file == source:
                    raise
                zips.leave_out(file.name, error)
    return list(dict.fromkeys(files))


class _Installer:
    """Puts voices into `weights/`, each only once it is known to play."""

    def __init__(self, workspace: Workspace, zips: Unpacker, report: Report) -> None:
        self.voices: list[Path] = []
        self.indexes: list[Path] = []
        self.settings: dict[Path, Path] = {}
        self._workspace, self._zips, self._report = workspace, zips, report
        self._copies: dict[Path, Path] = {}

    def add_one(self, voice: Path, index: Path | None, name: str) -> None:
        self._report(Progress("Checking the voice"))
        self._zips.take(voice, index, self.settings[voice])
        self._add(voice, index, name)

    def add_all(self, indexes: dict[Path, Path | None], given: str) -> None:
        """One bad voice never stops the rest."""
        for done, (voice, index) in enumerate(indexes.items()):
            self._report(Progress("Checking the voice", done, len(indexes), voice.name))
            try:
                self._zips.take(voice, index, self.settings[voice])
                self._add_unless_here(voice, index)
            except RvcError as error:
                if len(indexes) == 1:
                    raise
                self._zips.leave_out(voice.name, error)
        if not self.voices:
            raise VoiceError("None of the voices in {name} can be played.", name=given)

    def _add_unless_here(self, voice: Path, index: Path | None) -> None:
        """A name that another voice has is numbered."""
        for name in numbered_names(safe_name(name_of(voice))):
            taken = voices_called(name, self._workspace, copy_of=voice)
            if not taken:
                return self._add(voice, index, name)
            if same := [path for path in taken if filecmp.cmp(path, voice, False)]:
                return self._complete(same[0], index)

    def _complete(self, installed: Path, index: Path | None) -> None:
        if index and not find_index(installed):
            self._check_plays(installed, index)
            self._copy_index(index, installed.with_suffix(".index"))
        self.voices.append(installed)

    def _add(self, voice: Path, index: Path | None, name: str) -> None:
        target = new_voice_path(name, voice.suffix.lower(), self._workspace, copy_of=voice)
        takes_index = self._check_plays(voice, index)
        new_index, saved = target.with_suffix(".index"), self._settings_of(voice)
        has_index = new_index.exists()
        if index and has_index and not filecmp.cmp(index, new_index, False):
            raise in_the_way(new_index)
        try:
            # The index goes first, so that the voice never appears without it.
            if index and not has_index:
                self._copy_index(index, new_index)
            copy_file(voice, target)
        except BaseException:
            if not has_index:
                new_index.unlink(missing_ok=True)
            raise
        if saved:
            write_settings(settings_path(target, self._workspace), saved)
        self.voices.append(target)
        self.indexes += [new_index] if index else []
        if takes_index and not find_index(target):
            self._report(lacks_index(target))

    def _copy_index(self, index: Path, target: Path) -> None:
        """An experiment's many saves share one large index, which is stored once."""
        with suppress(KeyError, OSError):
            target.hardlink_to(self._copies[index])
            return
        copy_file(index, target)
        self._copies[index] = target

    def _settings_of(self, voice: Path) -> dict[str, Any]:
        try:
            saved = read_settings(allowed_beside(self.settings[voice], voice))
        except RvcError as error:  # Another program's file of that name refuses no voice.
            self._zips.leave_out(self.settings[voice].name, error)
            return {}
        # A stranger may name a known encoder, but never a path.
        if (encoder := saved.get("encoder")) and encoder not in ENCODERS:
            del saved["encoder"]
            self._report(Notice(private_encoder(voice.stem, encoder).message))
        return saved

    def _check_plays(self, voice: Path, index: Path | None) -> bool:
        """Return whether it is a kind of voice that takes an index."""
        from rvc_infer.kinds.rvc.config import FEATURE_WIDTHS
        from rvc_infer.kinds.rvc.retrieval import FeatureIndex
        from rvc_infer.voice import load_voice

        info = load_voice(voice, device="cpu", workspace=self._workspace).info
        if index and info.version:
            FeatureIndex.read(index, FEATURE_WIDTHS[info.version], info.name)
        return info.version is not None
