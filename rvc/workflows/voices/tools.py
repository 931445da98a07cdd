"""Checkpoint tools: inspect, rename, annotate, remove, extract and merge voices."""

from __future__ import annotations

import json
import shutil
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from pydantic import Field

from rvc.core.confinement import allowed
from rvc.core.errors import RvcError, VoiceError
from rvc.core.events import Progress, Report
from rvc.core.files import atomic_write, copy_file
from rvc.core.paths import StrPath, checked_name, expand_home
from rvc.core.task import AddedVoices, WarmTask
from rvc.core.text import printable
from rvc.core.workspace import Workspace
from rvc.models.checkpoints import load_checkpoint, safetensors_metadata, save_checkpoint
from rvc.voices.info import VoiceInfo, fills_unvoiced
from rvc.voices.kinds import KIND_KEY, kind_of
from rvc.voices.library import (
    BUNDLED_VOICES,
    VOICE_SUFFIXES,
    borrowed_from,
    find_index,
    find_voice,
    in_the_way,
    list_voices,
    match_index,
    new_voice_path,
    removed_path,
    voice_exists,
    voices_called,
)
from rvc.voices.saved_settings import SUFFIX as SETTINGS_SUFFIX

if TYPE_CHECKING:
    from rvc_infer.kinds.rvc.voice_file import VoiceFile

Home = StrPath | Workspace | None


def edit_voice(
    voice: StrPath, *, name: str | None = None, notes: str | None = None, workspace: Home = None
) -> Path:
    """Rename a voice with its index, replace its notes, or both. Return its path."""
    home = Workspace.locate(workspace)
    path = _own_voice(voice, home)
    target = path if name is None else path.with_name(f"{checked_name(name)}{path.suffix}")
    listed = voices_called(target.stem, home) if path.parent == home.weights else []
    for taken in (*map(target.with_suffix, VOICE_SUFFIXES), *listed):
        if target != path and taken.exists() and not taken.samefile(path):
            raise voice_exists(taken)
    if notes is not None:
        _write_notes(path, notes)
    if target != path:
        _move(path, target)
    return target


def remove_voice(voice: StrPath, workspace: Workspace) -> Path:
    """Move a voice and its index out of sight, so that a mistake can be undone."""
    path = _own_voice(voice, workspace)
    if path not in list_voices(workspace).values():
        raise VoiceError("{path} is not in weights/, so it is left alone.", path=path)
    target = removed_path(path, workspace)
    _move(path, target)
    return target


def extract_voice(checkpoint: StrPath, output: StrPath, *, workspace: Home = None) -> Path:
    """Make a voice from a G_*.pth file. `output` is a name in weights/, or a .pth path."""
    from rvc_train.experiment.features import pitch_range
    from rvc_train.experiment.folder import Experiment

    source, target = Path(checkpoint).absolute(), _new_path(output, Workspace.locate(workspace))
    if not source.is_file():
        raise VoiceError("{path} is not a file. Choose a G_ file in logs/.", path=source)
    voice = read_rvc_voice(source)
    voice = replace(voice, notes=voice.notes or f"Extracted from {source.name}")
    index = None
    # Only its experiment knows the encoder, the pitch range and how many speakers were trained.
    with suppress(RvcError):
        experiment = Experiment(source.parent.name, Workspace(source.parent.parent.parent))
        if experiment.folder == source.parent and (clips := experiment.clips()):
            index = experiment.index_path
            speakers = 1 + max(clip.speaker for clip in clips)
            voice = replace(
                voice,
                encoder=experiment.settings.encoder,
                config=replace(voice.config, speakers=speakers),
                weights=voice.weights | {"emb_g.weight": voice.weights["emb_g.weight"][:speakers]},
                pitch_range=pitch_range(clips),
                fills_unvoiced=experiment.record.fills_unvoiced,
            )
    if index:
        if (new_index := target.with_suffix(".index")).exists():
            raise in_the_way(new_index)
        copy_file(index, new_index)
    voice.write(target)
    return target


def merge_voices(
    first: StrPath, second: StrPath, output: StrPath, *, ratio: float = 0.5, workspace: Home = None
) -> Path:
    """Blend two RVC voices. `ratio` is the first one's share. Indexes are not merged."""
    from rvc_infer.kinds.rvc.merging import merge

    ratio = MergeVoices.of(first="", second="", output="", ratio=ratio).ratio
    home = Workspace.locate(workspace)
    a, b, target = find_voice(first, home), find_voice(second, home), _new_path(output, home)
    merge(read_rvc_voice(a), read_rvc_voice(b), ratio, (a.stem, b.stem)).write(target)
    return target


class Described(AddedVoices):
    info: VoiceInfo


class VoiceTool(WarmTask):
    """Each tool ends by describing the voice that it leaves."""

    kind: ClassVar[str] = "voice-tool"

    def apply(self, workspace: Workspace) -> Path:
        raise NotImplementedError

    def run(self, workspace: Workspace, report: Report) -> Described:
        report(Progress("Opening the voice"))
        from rvc_infer.voice import load_voice

        path = self.apply(workspace)
        names = {each: name for name, each in list_voices(workspace).items()}
        info = load_voice(path, device="cpu", workspace=workspace).info
        return Described(outputs=[path], voice=names.get(path, path.stem), info=info)


class InspectVoice(VoiceTool):
    kind: ClassVar[str] = "inspect"

    voice: str

    def apply(self, workspace: Workspace) -> Path:
        return find_voice(self.voice, workspace)


class EditVoice(VoiceTool):
    voice: str
    name: str | None = None
    notes: str | None = None

    def apply(self, workspace: Workspace) -> Path:
        return edit_voice(self.voice, name=self.name, notes=self.notes, workspace=workspace)


class ExtractVoice(VoiceTool):
    checkpoint: Path
    output: str

    def apply(self, workspace: Workspace) -> Path:
        return extract_voice(self.checkpoint, self.output, workspace=workspace)


class MergeVoices(VoiceTool):
    first: str
    second: str
    output: str
    ratio: float = Field(
        default=0.5, ge=0, le=1, title="Share of the first voice",
        description="1 is all the first voice, and 0 all the second.",
    )  # fmt: skip

    def apply(self, workspace: Workspace) -> Path:
        voices = self.first, self.second, self.output
        return merge_voices(*voices, ratio=self.ratio, workspace=workspace)


def check_is_rvc(path: Path) -> None:
    if not kind_of(path).is_rvc:
        raise VoiceError(
            "{name} is an instant or a light voice, and only an RVC voice will do here. Choose one "
            "that you downloaded, or train one of that kind.",
            name=path.stem,
        )


def read_rvc_voice(path: Path) -> VoiceFile:
    from rvc_infer.kinds.rvc.voice_file import VoiceFile

    check_is_rvc(path)
    voice = VoiceFile.read(path)
    voice.build(path.name)  # refuses missing and broken weights
    return voice


def _new_path(output: StrPath, workspace: Workspace) -> Path:
    if Path(output).suffix.lower() != ".pth":
        return new_voice_path(str(output), ".pth", workspace)
    if (path := allowed(expand_home(output).absolute())).exists():
        raise voice_exists(path)
    return path


def _own_voice(voice: StrPath, workspace: Workspace) -> Path:
    path = find_voice(voice, workspace)
    if path.parent == BUNDLED_VOICES:
        raise VoiceError("{name} comes with RVC Studio, and cannot be changed.", name=path.stem)
    if borrowed_from(path, workspace):
        raise VoiceError(
            "{path} is in weight_root, which is only read. Import the voice, and change the copy.",
            path=path,
        )
    return path


def _move(voice: Path, target: Path) -> None:
    """The index and the saved settings go along, as copies if another voice needs them too."""
    index, settings = find_index(voice), voice.with_name(voice.stem + SETTINGS_SUFFIX)
    others = [p for p in voice.parent.iterdir() if p != voice and p.suffix in VOICE_SUFFIXES]
    copies, unneeded = {}, []
    new_index = target.with_suffix(".index")
    if index and not (new_index.exists() and new_index.samefile(index)):
        if new_index.exists():
            raise in_the_way(new_index)
        copies[new_index] = index
        is_shared = any(match_index(other.stem, [index]) for other in others)
        unneeded += [index] if index.parent == voice.parent and not is_shared else []
    new_settings = target.with_name(target.stem + SETTINGS_SUFFIX)
    if settings.is_file() and not (new_settings.exists() and new_settings.samefile(settings)):
        copies[new_settings] = settings
        unneeded += [] if any(other.stem == voice.stem for other in others) else [settings]
    for copy, original in copies.items():
        copy_file(original, copy)
    shutil.move(voice, target, lambda _, __: copy_file(voice, target))  # which may be another disk
    for path in unneeded:
        path.unlink()


def _write_notes(path: Path, notes: str) -> None:
    """Change the notes, and not one other thing in the file."""
    if (metadata := safetensors_metadata(path)) is None:
        contents = load_checkpoint(path)
        if "weight" not in contents:
            raise VoiceError(
                "{name} is a checkpoint, which has no notes. Extract a voice from it first.",
                name=path.name,
            )
        if isinstance(facts := contents.get("rvc_studio"), dict):
            facts["fills_unvoiced"] = fills_unvoiced(facts, contents.get("info"))
        save_checkpoint(path, {**contents, "info": notes})
        return
    from safetensors.torch import save

    changed = {"notes": printable(notes)} if KIND_KEY in metadata else {"info": json.dumps(notes)}
    with atomic_write(path) as file:
        file.write(save(load_checkpoint(path), metadata | changed))
