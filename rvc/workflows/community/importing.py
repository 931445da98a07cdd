"""Putting downloaded voices into `weights/`."""

import filecmp
import os
import shutil
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

from pydantic import Field

from rvc.core.base_models import ENCODERS
from rvc.core.errors import RvcError, SettingsError, VoiceError, explain
from rvc.core.events import Progress, Report, notice, silent
from rvc.core.files import StrPath, at_home, copy_file, numbered_names, safe_name, scratch_folder
from rvc.core.task import Task
from rvc.core.voice_library import VOICE_SUFFIXES, find_index, lacks_index, new_voice_path
from rvc.core.voice_settings import read_settings, settings_path, write_settings
from rvc.core.workspace import Workspace
from rvc.workflows.community import installations
from rvc.workflows.community.archives import unpack
from rvc.workflows.community.pairing import name_of, pair_with_indexes, voices_among

_CHOICES_SHOWN = 30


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
        self, files: list[Path], given: str, takes_all: bool, workspace: Workspace, report: Report
    ) -> dict[str, Any]:
        voices = voices_among(files)
        chosen, indexes = self._choose(voices, given, takes_all), pair_with_indexes(voices, files)
        shelf = _Shelf(workspace, report)
        if self.name or not takes_all:
            (voice,) = chosen
            report(Progress("Checking the voice"))
            shelf.add(voice, indexes[voice], self.name or safe_name(self._usual_name(voice)))
        else:
            shelf.add_all({voice: indexes[voice] for voice in chosen}, given)
        names = [voice.stem for voice in shelf.voices]
        outputs = map(str, [*shelf.voices, *shelf.indexes])
        return {"outputs": list(outputs), "voice": names[0], "voices": names}

    def _usual_name(self, voice: Path) -> str:
        return name_of(voice)

    def _choose(self, voices: Collection[Path], given: str, takes_all: bool) -> list[Path]:
        if not voices:
            raise VoiceError(
                "There is no voice in {name}. Choose a .pth or .safetensors file, or a zip that "
                "holds one.",
                name=given,
            )
        named = [voice for voice in voices if self.name in (voice.stem, name_of(voice))]
        if len(named or voices) > 1 and (self.name or not takes_all):
            raise VoiceError(
                "{name} holds several voices: {choices}. Give the one you want as the name.",
                name=given,
                choices=", ".join(map(name_of, list(named or voices)[:_CHOICES_SHOWN])),
            )
        return named or list(voices)


class ImportVoice(_Import):
    lane: ClassVar[str] = "convert"
    warm: ClassVar[bool] = True

    sources: tuple[Path, ...]  # zips, folders, or a voice file with or without its index

    def run(self, workspace: Workspace, report: Report) -> dict[str, Any]:
        folders = [source for source in self.sources if source.is_dir()]
        with scratch_folder(workspace.cache) as scratch:
            files = _gather(self.sources, scratch, report)
            given = ", ".join(source.name for source in self.sources)
            result = self._add(files, given, self.every or bool(folders), workspace, report)
        for folder in filter(installations.is_installation, folders):
            installations.copy_base_models(folder, workspace, report)
        return result

    def _usual_name(self, voice: Path) -> str:
        """A loose file's folder may be anything, such as Downloads."""
        return voice.stem if voice in self.sources else name_of(voice)


class ImportFromHub(_Import):
    lane: ClassVar[str] = "download"

    link: str

    def run(self, workspace: Workspace, report: Report) -> dict[str, Any]:
        from rvc.core.hub import Link
        from rvc.workflows.community import hub_voices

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
        fetched = [
            file
            for voice in self._choose(offered, link.path or link.repo, self.every)
            for file in hub_voices.fetch(link, repository, offered[voice], folder, report)
        ]
        with scratch_folder(workspace.cache) as scratch:
            files = _gather(fetched, scratch, report)
            result = self._add(files, link.path or link.repo, self.every, workspace, report)
        shutil.rmtree(folder, ignore_errors=True)
        return result | {"licence": repository.licence}


def import_task(
    sources: Sequence[StrPath], to_path: Callable[[str], Path] = Path, **fields: Any
) -> Task:
    """Text names something on Hugging Face if it is an address, or `owner/name` and no file."""
    from rvc.core.hub import Link

    if len(sources) == 1 and isinstance(text := sources[0], str):
        is_local = os.path.exists(text) or text.lower().endswith((*VOICE_SUFFIXES, ".zip"))  # noqa: PTH110
        is_address = "://" in text or text.startswith(("huggingface.co/", "hf.co/"))
        if is_address or (not is_local and Link.parse(text)):
            return ImportFromHub.of(link=text, **fields)
    paths = [at_home(to_path(os.fspath(source))).absolute() for source in sources]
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
    return Path(result["outputs"][0])


def _gather(sources: Sequence[Path], scratch: Path, report: Report) -> list[Path]:
    """List every file in and with the sources, with zips unpacked."""
    files: list[Path] = []
    for source in sources:
        if not source.exists():
            raise VoiceError("{path} is not a file. Check the name and the folder.", path=source)
        for file in installations.files_in(source) if source.is_dir() else [source]:
            if file.suffix.lower() != ".zip":
                files.append(file)
                is_loose_voice = file == source and file.suffix.lower() in VOICE_SUFFIXES
                if is_loose_voice and (index := find_index(file)):
                    files.append(index)
                continue
            try:
                files += unpack(file, scratch / str(len(files)), report)
            except VoiceError as error:
                if file == source:
                    raise
                report(notice("{name} was left out: {cause}", name=file.name, cause=error.message))
    return list(dict.fromkeys(files))


class _Shelf:
    """Puts voices into `weights/`, each only once it is known to play."""

    def __init__(self, workspace: Workspace, report: Report) -> None:
        self.voices: list[Path] = []
        self.indexes: list[Path] = []
        self._workspace, self._report = workspace, report
        self._copies: dict[Path, Path] = {}

    def add_all(self, indexes: dict[Path, Path | None], given: str) -> None:
        """One bad voice never stops the rest, and one that is already here is not added twice."""
        for done, (voice, index) in enumerate(indexes.items()):
            self._report(Progress("Checking the voice", done, len(indexes), voice.name))
            try:
                for name in numbered_names(safe_name(name_of(voice))):
                    places = [self._workspace.weights / f"{name}{end}" for end in VOICE_SUFFIXES]
                    taken = list(filter(Path.exists, places))
                    if same := [path for path in taken if filecmp.cmp(path, voice, False)]:
                        if index and not find_index(same[0]):
                            self._check_plays(voice, index)
                            self._copy_index(index, same[0].with_suffix(".index"))
                        self.voices.append(same[0])
                        break
                    if not taken:
                        self.add(voice, index, name)
                        break
            except RvcError as error:
                if len(indexes) == 1:
                    raise
                said = notice("{name} was left out: {cause}", name=voice.name, cause=explain(error))
                self._report(said)
        if not self.voices:
            raise VoiceError("None of the voices in {name} can be played.", name=given)

    def add(self, voice: Path, index: Path | None, name: str) -> None:
        target = new_voice_path(name, voice.suffix.lower(), self._workspace)
        takes_index = self._check_plays(voice, index)
        new_index, saved = target.with_suffix(".index"), self._settings_of(voice)
        has_index = new_index.exists()
        if index and has_index and not filecmp.cmp(index, new_index, False):
            raise VoiceError(
                "{path} is in the way. Move it, or choose another name.", path=new_index
            )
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
            saved = read_settings(settings_path(voice, self._workspace))
        except SettingsError:  # Another program's file of that name is no reason to refuse a voice.
            return {}
        # A stranger may name a known encoder, but never a path.
        return {key: value for key, value in saved.items() if key != "encoder" or value in ENCODERS}

    def _check_plays(self, voice: Path, index: Path | None) -> bool:
        """Return whether it is a kind of voice that takes an index."""
        from rvc.infer.classic.retrieval import FeatureIndex
        from rvc.infer.loading import load_renderer
        from rvc.infer.nets.config import FEATURE_WIDTHS
        from rvc.infer.runtime import Runtime

        info = load_renderer(voice, Runtime.shared(self._workspace, "cpu")).info
        if index and info.version:
            FeatureIndex.read(index, FEATURE_WIDTHS[info.version], info.name)
        return info.version is not None
