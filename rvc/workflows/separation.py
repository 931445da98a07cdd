"""Separating recordings into stems on disk."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import ClassVar

from pydantic import Field

from rvc.core.audio.decode import read_recording
from rvc.core.audio.encode import holds_any_level, write_audio
from rvc.core.audio.media import probe
from rvc.core.audio.mixing import difference, weighted_sum
from rvc.core.audio.spool import Spool
from rvc.core.errors import AudioError
from rvc.core.events import Notice, Report, notice, silent
from rvc.core.files import check_writable
from rvc.core.outputs import Origin, Outputs, targets
from rvc.core.paths import StrPath, expand_home
from rvc.core.settings.conversion import AudioFormat
from rvc.core.task import Task
from rvc.core.workspace import Workspace
from rvc.workflows.many_files import (
    FileResult,
    FileResults,
    Input,
    gathered,
    without_outcomes,
    work_through,
)
from rvc_uvr5.chain import Separators
from rvc_uvr5.estimate import estimate
from rvc_uvr5.settings import REMOVED, SeparationSettings

_FILES_PROBED = 200


class Separate(Task):
    kind: ClassVar[str] = "separate"
    lane: ClassVar[str] = "separate"

    sources: tuple[Path, ...]
    vocal_folder: Path
    instrumental_folder: Path  # takes all that is removed from the voice
    settings: SeparationSettings = SeparationSettings()
    format: AudioFormat | None = Field(
        default=None,
        title="Format",
        description="The type of file to write. By default FLAC, or WAV for a level above 0 dB.",
    )

    def run(self, workspace: Workspace, report: Report) -> FileResults:
        folders = (self.vocal_folder, self.instrumental_folder)
        with gathered(self.sources, folders, workspace, report) as inputs:
            for folder in folders:
                check_writable(folder / "stem")
            chain = Separators(self.settings, workspace, self.device, report)
            paths = [item.path for item in inputs]
            report(Notice(estimate(chain.models, total_seconds(paths), workspace, chain.device)))
            chain.load(chain.models[0], report)
            outputs = {folder: Outputs(folder, paths) for folder in folders}
            homes = {REMOVED[model.purpose]: outputs[folders[1]] for model in chain.models}
            work = partial(self._separate, chain, homes | {"vocals": outputs[folders[0]]})
            return work_through(inputs, "Separating", [work], report)

    def _separate(
        self, chain: Separators, homes: dict[str, Outputs], item: Input, report: Report
    ) -> FileResult:
        media = probe(item.path)
        mix = cache(lambda: read_recording(item.path, stereo=True, report=report).audio)
        ending = self.format or ("wav" if media.depth == "float" and mix().peak > 1 else "flac")
        places = targets(
            item.name,
            lambda name: [
                (at, at.folder / f"{name}_{stem}.{ending}") for stem, at in homes.items()
            ],
            Origin(source=item.identity(), recipe=chain.recipes[-1]),
        )
        written = {stem: place.path for stem, place in zip(homes, places, strict=True)}
        result = partial(FileResult, stems=written, outputs=list(written.values()))
        if all(place.is_done for place in places):
            places[-1].tell_name(report)
            return result(status="skipped")
        stems = _stems(chain, mix(), holds_any_level(ending, media.depth), report)
        for place, stem in zip(places, stems, strict=True):
            with place.writing(report if place is places[-1] else silent) as path:
                write_audio(path, stem, like=media)
        return result(status="separated")


def stem_folders(output: Path | None, workspace: Workspace) -> dict[str, Path]:
    """The two folders of a `Separate` task, under `output` or else `output/uvr5_opt/`."""
    home = output or workspace.output / "uvr5_opt"
    return {"vocal_folder": home / "vocal", "instrumental_folder": home / "instrumental"}


def total_seconds(sources: Iterable[Path]) -> float:
    """From the headers, and for many files from a sample of them."""
    paths, seconds = list(sources), 0.0
    for path in paths[:_FILES_PROBED]:
        with suppress(AudioError, OSError):
            seconds += probe(path).estimated_seconds
    return seconds * max(len(paths) / _FILES_PROBED, 1)


def separate(
    source: StrPath,
    output: StrPath | None = None,
    *,
    steps: StrPath | Sequence[StrPath] = "vocals",
    format: AudioFormat | None = None,
    half: bool = True,
    aggressiveness: int = 10,
    device: str = "auto",
    workspace: StrPath | None = None,
    report: Report = silent,
) -> dict[str, Path]:
    """Separate one recording. Return its stems' files by name, such as vocals and instrumental."""
    home, path = Workspace.locate(workspace), expand_home(source).absolute()
    probe(path)
    task = Separate.of(
        sources=[path],
        settings=SeparationSettings.of(steps=steps, half=half, aggressiveness=aggressiveness),
        format=format,
        device=device,
        **stem_folders(Path(output) if output else None, home),
    )
    result = task.run(home, without_outcomes(report))
    if failure := result.failure:
        raise AudioError(failure.template, **failure.values)
    for note in result.files[0].notes:
        report(Notice(note))
    return result.files[0].stems


def _stems(chain: Separators, mix: Spool, keeps_level: bool, report: Report) -> list[Spool]:
    """Return what each step removed, then the voice. They add up to the mix."""
    stems, voice = [], mix
    for model in chain.models:
        before, voice = voice, chain.voice(model, voice, report)
        stems.append(difference(before, voice))
    stems.append(voice)
    peak = max(stem.peak for stem in stems)
    if peak <= 1 or keeps_level:
        return stems
    report(notice("The stems were turned down to {share:.0%}, so that none clips.", share=1 / peak))
    return [weighted_sum((1 / peak, stem)) for stem in stems]
