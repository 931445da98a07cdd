"""Checkpoint tools: inspect, rename, annotate, remove, extract and merge voices."""

from __future__ import annotations

import json
import shutil
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import Field

from rvc.core.confinement import allowed
from rvc.core.errors import RvcError, VoiceError
from rvc.core.events import Progress, Report
from rvc.core.files import atomic_write, copy_file
from rvc.core.paths import StrPath, checked_name, expand_home
from rvc.core.task import AddedVoices, WarmTask
from rvc.core.text import printable
from rvc.core.workspace import Home, Workspace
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
from rvc.voices.pictures import set_picture, thumbnail
from rvc.voices.profile import (
    OWN_FILES,
    PICTURE,
    PREVIEW,
    clear_leftovers,
    companion,
    read_profile,
    update_profile,
)
from rvc.workflows.voices.pitch_answers import answered_range

if TYPE_CHECKING:
    from rvc_infer.kinds.rvc.voice_file import VoiceFile


def edit_voice(
    voice: StrPath,
    *,
    name: str | None = None,
    notes: str | None = None,
    author: str | None = None,
    licence: str | None = None,
    favourite: bool | None = None,
    picture: StrPath | None = None,
    pitch_range: StrPath | float | None = None,
    workspace: Home = None,
) -> Path:
    """Change what is given, and return the voice's path. A new name takes its other files along.

    `pitch_range` is "low", "high", the usual pitch in Hz or a recording of the speaker. An empty
    `pitch_range` or `picture` removes it.
    """
    home = Workspace.locate(workspace)
    path = find_voice(voice, home)
    name = None if name == path.stem else name
    if name is not None or notes is not None:
        _own_voice(voice, home)
    target = path if name is None else path.with_name(f"{checked_name(name)}{path.suffix}")
    listed = voices_called(target.stem, home) if path.parent == home.weights else []
    for taken in (*map(target.with_suffix, VOICE_SUFFIXES), *listed):
        if target != path and taken.exists() and not taken.samefile(path):
            raise voice_exists(taken)
    facts: dict[str, Any] = {"author": author, "licence": licence, "favourite": favourite}
    facts = {key: value for key, value in facts.items() if value is not None}
    if pitch_range and not kind_of(path).is_rvc:
        raise VoiceError(
            "{name} has the pitch range of its own recordings. To move it, save a transposition "
            "in its settings.",
            name=path.stem,
        )
    if pitch_range is not None:
        facts |= {"pitch_range": answered_range(pitch_range), "pitch_source": "answered"}
    drawn = thumbnail(allowed(expand_home(picture))) if picture else None
    if notes is not None:
        _write_notes(path, notes)
    if facts:
        update_profile(path, home, **facts)
    if pitch_range is not None:
        companion(path, PREVIEW, home).unlink(missing_ok=True)
    if picture is not None:
        set_picture(companion(path, PICTURE, home), drawn)
    if target != path:
        clear_leftovers(target, home)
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


def extract_voice(
    checkpoint: StrPath, output: StrPath, *, sample_rate: int | None = None, workspace: Home = None
) -> Path:
    """Make a voice from a G_*.pth file. `output` is a name in weights/, or a .pth path.

    Only RefineGAN needs the `sample_rate`, and only without Applio's config.json beside it.
    """
    from rvc_train.experiment.features import pitch_range
    from rvc_train.experiment.folder import Experiment

    home = Workspace.locate(workspace)
    source, target = Path(checkpoint).absolute(), _new_path(output, home)
    if not source.is_file():
        raise VoiceError("{path} is not a file. Choose a G_ file in logs/.", path=source)
    voice = read_rvc_voice(source, sample_rate or _rate_beside(source))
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
    clear_leftovers(target, home)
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
    both = (with_kept_range(read_rvc_voice(each), each, home) for each in (a, b))
    merged = merge(next(both), next(both), ratio, (a.stem, b.stem))
    clear_leftovers(target, home)
    merged.write(target)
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
        voice = load_voice(path, device="cpu", workspace=workspace)
        voice.find_pitch_range(download=False)
        return Described(outputs=[path], voice=listed_name(path, workspace), info=voice.info)


class InspectVoice(VoiceTool):
    kind: ClassVar[str] = "inspect"

    voice: str

    def apply(self, workspace: Workspace) -> Path:
        return find_voice(self.voice, workspace)


class EditVoice(VoiceTool):
    voice: str
    name: str | None = None
    notes: str | None = None
    author: str | None = None
    licence: str | None = None
    favourite: bool | None = None
    picture: Path | None = None
    pitch_range: str | None = None  # low, high or a pitch in Hz; empty forgets it
    pitch_clip: Path | None = None  # a recording of the speaker, in place of that

    def apply(self, workspace: Workspace) -> Path:
        changes = self.model_dump(exclude={"device", "pitch_clip"})
        changes["pitch_range"] = self.pitch_clip or self.pitch_range
        return edit_voice(**changes, workspace=workspace)


class ExtractVoice(VoiceTool):
    checkpoint: Path
    output: str
    sample_rate: int | None = Field(
        default=None, ge=24_000, le=48_000, title="Sample rate",
        description="In Hz. Only a RefineGAN checkpoint needs it.",
    )  # fmt: skip

    def apply(self, workspace: Workspace) -> Path:
        return extract_voice(
            self.checkpoint, self.output, sample_rate=self.sample_rate, workspace=workspace
        )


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


def listed_name(voice: Path, workspace: Workspace) -> str:
    return next(
        (name for name, path in list_voices(workspace).items() if path == voice), voice.stem
    )


def plain_name(typed: str) -> str:
    """Never a path: the tools take a name that ends in .pth for one."""
    name = checked_name(typed)
    while Path(name).suffix.lower() == ".pth":
        name = Path(name).stem
    return name


def check_is_rvc(path: Path) -> None:
    if not kind_of(path).is_rvc:
        raise VoiceError(
            "{name} is another kind of voice, and only an RVC voice will do here. Choose one "
            "that you downloaded, or train one of that kind.",
            name=path.stem,
        )


def read_rvc_voice(path: Path, rate_hz: int | None = None) -> VoiceFile:
    from rvc_infer.kinds.rvc.voice_file import VoiceFile

    check_is_rvc(path)
    _refuse_onnx(path)
    voice = VoiceFile.read(path, rate_hz)
    voice.build(path.name)  # refuses missing and broken weights
    return voice


def with_kept_range(voice: VoiceFile, path: Path, workspace: Workspace) -> VoiceFile:
    return replace(
        voice, pitch_range=read_profile(path, workspace).pitch_range or voice.pitch_range
    )


def _refuse_onnx(path: Path) -> None:
    if kind_of(path).name == "onnx":
        raise VoiceError(
            "{name} is an ONNX voice, which cannot be merged or given notes. Use its .pth file.",
            name=path.name,
        )


def _rate_beside(checkpoint: Path) -> int | None:
    with suppress(OSError, ValueError, LookupError, TypeError):
        return int(
            json.loads(checkpoint.with_name("config.json").read_bytes())["data"]["sample_rate"]
        )
    return None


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
    """The index and its other files go along, as copies if another voice needs them too."""
    index = find_index(voice)
    others = [p for p in voice.parent.iterdir() if p != voice and p.suffix in VOICE_SUFFIXES]
    copies, unneeded = {}, []
    new_index = target.with_suffix(".index")
    if index and not (new_index.exists() and new_index.samefile(index)):
        if new_index.exists():
            raise in_the_way(new_index)
        copies[new_index] = index
        is_shared = any(match_index(other.stem, [index]) for other in others)
        unneeded += [index] if index.parent == voice.parent and not is_shared else []
    for ending in OWN_FILES:
        old, new = (each.with_name(each.stem + ending) for each in (voice, target))
        if old.is_file() and not (new.exists() and new.samefile(old)):
            copies[new] = old
            unneeded += [] if any(other.stem == voice.stem for other in others) else [old]
    for copy, original in copies.items():
        copy_file(original, copy)
    shutil.move(voice, target, lambda _, __: copy_file(voice, target))  # which may be another disk
    for path in unneeded:
        path.unlink()


def _write_notes(path: Path, notes: str) -> None:
    """Change the notes, and not one other thing in the file."""
    _refuse_onnx(path)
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
