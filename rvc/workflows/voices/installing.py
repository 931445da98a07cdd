"""Putting voices into `weights/`, each only once it is known to play."""

import filecmp
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from rvc.core.confinement import allowed_beside
from rvc.core.errors import IncompatibleIndexError, RvcError, VoiceError
from rvc.core.events import Notice, Progress, Report
from rvc.core.files import copy_file
from rvc.core.paths import numbered_names, safe_name
from rvc.core.workspace import Workspace
from rvc.models.catalogue import ENCODERS
from rvc.voices.info import VoiceInfo
from rvc.voices.library import (
    find_index,
    in_the_way,
    lacks_index,
    new_voice_path,
    private_encoder,
    voices_called,
)
from rvc.voices.pictures import set_picture, thumbnail
from rvc.voices.profile import PICTURE, PREVIEW, Profile, clear_leftovers, companion, update_profile
from rvc.voices.saved_settings import checked, read_settings, settings_path, write_settings
from rvc.workflows.voices.bundles import Bundle
from rvc.workflows.voices.previews import keep_as_preview
from rvc.workflows.voices.unpacker import Unpacker

T = TypeVar("T")


class Installer:
    def __init__(
        self,
        workspace: Workspace,
        zips: Unpacker,
        report: Report,
        credits: Mapping[str, str] | None = None,
    ) -> None:
        """`credits` are the author and licence of a voice that states none itself."""
        self.voices: list[Path] = []
        self.indexes: list[Path] = []
        self.without_range: list[Path] = []
        self._workspace, self._zips, self._report = workspace, zips, report
        self._credits = credits or {}
        self._copies: dict[Path, Path] = {}

    def add_one(self, bundle: Bundle, name: str) -> None:
        self._report(Progress("Checking the voice"))
        self._zips.take(*bundle.files)
        self._add(bundle, name)

    def add_all(self, bundles: Sequence[Bundle], given: str) -> None:
        """One bad voice never stops the rest."""
        for done, bundle in enumerate(bundles):
            self._report(Progress("Checking the voice", done, len(bundles), bundle.voice.name))
            try:
                self._zips.take(*bundle.files)
                self._add_unless_here(bundle)
            except RvcError as error:
                if len(bundles) == 1:
                    raise
                self._zips.leave_out(bundle.voice.name, error)
        if not self.voices:
            raise VoiceError("None of the voices in {name} can be played.", name=given)

    def _add_unless_here(self, bundle: Bundle) -> None:
        """A name that another voice has is numbered."""
        for name in numbered_names(safe_name(bundle.name)):
            taken = voices_called(name, self._workspace, copy_of=bundle.voice)
            if not taken:
                return self._add(bundle, name)
            if same := [path for path in taken if filecmp.cmp(path, bundle.voice, False)]:
                return self._complete(same[0], bundle.index)

    def _complete(self, installed: Path, index: Path | None) -> None:
        is_wanted = index and not find_index(installed)
        if index and is_wanted and self._index_fits(index, self._check_plays(installed)):
            self._copy_index(index, installed.with_suffix(".index"))
        self.voices.append(installed)

    def _add(self, bundle: Bundle, name: str) -> None:
        voice, index = bundle.voice, bundle.index
        target = new_voice_path(name, voice.suffix.lower(), self._workspace, copy_of=voice)
        info = self._check_plays(voice)
        index = index if index and self._index_fits(index, info) else None
        new_index, saved = target.with_suffix(".index"), self._settings_of(bundle)
        has_index = new_index.exists()
        if index and has_index and not filecmp.cmp(index, new_index, False):
            raise in_the_way(new_index)
        clear_leftovers(target, self._workspace)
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
        self._add_extras(bundle, info, target)
        if info.version and not find_index(target):
            self._report(lacks_index(target))

    def _add_extras(self, bundle: Bundle, info: VoiceInfo, target: Path) -> None:
        workspace, voice = self._workspace, bundle.voice
        theirs = self._optional(bundle.profile, voice, Profile.read) or Profile()
        facts = {**self._credits, **({"author": info.author} if info.author else {})}
        facts |= bundle.slot.profile if bundle.slot else {}
        facts |= theirs.model_dump(exclude_defaults=True, exclude={"favourite"})
        if facts:
            self._optional(target, target, lambda _: update_profile(target, workspace, **facts))
        if bundle.picture and (picture := self._optional(bundle.picture, voice, thumbnail)):
            set_picture(companion(target, PICTURE, workspace), picture)
        preview = companion(target, PREVIEW, workspace)
        self._optional(bundle.preview, voice, lambda path: keep_as_preview(path, preview))
        if info.uses_pitch and not info.pitch_range:
            from rvc_infer.voice import load_voice

            installed = load_voice(target, device="cpu", workspace=workspace)
            if not installed.find_pitch_range(self._report):
                self.without_range.append(target)

    def _optional(self, file: Path, voice: Path, read: Callable[[Path], T]) -> T | None:
        """What merely comes with a voice refuses no voice."""
        try:
            return read(file) if allowed_beside(file, voice).is_file() else None
        except RvcError as error:
            self._zips.leave_out(file.name, error)
            return None

    def _copy_index(self, index: Path, target: Path) -> None:
        """An experiment's many saves share one large index, which is stored once."""
        with suppress(KeyError, OSError):
            target.hardlink_to(self._copies[index])
            return
        copy_file(index, target)
        self._copies[index] = target

    def _settings_of(self, bundle: Bundle) -> dict[str, Any]:
        saved = self._optional(bundle.settings, bundle.voice, read_settings) or {}
        for name, value in bundle.slot.settings.items() if bundle.slot else ():
            try:
                saved = checked({name: value}) | saved
            except RvcError as error:
                self._zips.leave_out(name, error)
        # A stranger may name a known encoder, but never a path.
        if (encoder := saved.get("encoder")) and encoder not in ENCODERS:
            del saved["encoder"]
            self._report(Notice(private_encoder(bundle.voice.stem, encoder).message))
        return saved

    def _check_plays(self, voice: Path) -> VoiceInfo:
        from rvc_infer.voice import load_voice

        return load_voice(voice, device="cpu", workspace=self._workspace).info

    def _index_fits(self, index: Path, info: VoiceInfo) -> bool:
        """A voice plays without its index, so a bad one is left out and refuses no voice."""
        from rvc_infer.kinds.rvc.config import FEATURE_WIDTHS
        from rvc_infer.kinds.rvc.retrieval import FeatureIndex

        try:
            if info.version:
                FeatureIndex.read(index, FEATURE_WIDTHS[info.version], info.name)
        except IncompatibleIndexError as error:
            self._zips.leave_out(index.name, error)
            return False
        return True
