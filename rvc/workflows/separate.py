"""Separating recordings into stems on disk."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

from pydantic import Field

from rvc.core.audio.decode import read_recording
from rvc.core.audio.encode import write_audio
from rvc.core.audio.media import probe
from rvc.core.audio.mixing import difference, weighted_sum
from rvc.core.audio.spool import Spool
from rvc.core.errors import AudioError
from rvc.core.events import Notice, Report, notice, silent
from rvc.core.files import StrPath, at_home, check_writable, digest, numbered_names
from rvc.core.settings import AudioFormat
from rvc.core.task import Task
from rvc.core.workspace import Workspace
from rvc.i18n import Message
from rvc.uvr5.chain import Chain
from rvc.uvr5.estimate import estimate
from rvc.uvr5.settings import REMOVED, SeparationSettings
from rvc.workflows.many_files import (
    name_outputs,
    without_outcomes,
    work_through,
)
from rvc.workflows.origins import Origins

_FILES_PROBED = 200


class Separate(Task):
    kind: ClassVar[str] = "separate"
    lane: ClassVar[str] = "separate"

    sources: tuple[Path, ...]
    vocal_folder: Path
    instrumental_folder: Path  # takes all that is removed from the voice
    settings: SeparationSettings = SeparationSettings()
    format: AudioFormat = Field(
        default="flac", title="Format", description="The type of file to write."
    )

    def run(self, workspace: Workspace, report: Report) -> dict[str, Any]:
        names = name_outputs(self.sources, self.vocal_folder, self.instrumental_folder)
        chain = Chain(self.settings, workspace, self.device)
        for folder in (self.vocal_folder, self.instrumental_folder):
            check_writable(folder / "stem")
        report(Notice(estimate(chain.models, total_seconds(names), workspace, chain.device)))
        for model in chain.models:
            model.fetch(workspace, report)
        chain.load(chain.models[0], report)
        origins = Origins(self.vocal_folder)

        def separate_one(source: Path, listen: Report) -> dict[str, Any]:
            removed = [REMOVED[model.purpose] for model in chain.models]
            probe(source)
            made_from = f"{chain.recipes[-1]} {digest(source)}"
            paths = self._paths(
                names[source], [*removed, "vocals"], lambda path: origins.origin(path) == made_from
            )
            written = {stem: str(path) for stem, path in paths.items()}
            result = {"stems": written, "outputs": list(written.values())}
            if all(path.exists() for path in paths.values()):
                return {"status": "skipped", **result}
            stems = _stems(chain, read_recording(source, stereo=True).audio, listen)
            origins.note(paths["vocals"], made_from)
            for path, stem in zip(paths.values(), stems, strict=True):
                write_audio(path, stem)
            return {"status": "separated", **result}

        files = work_through(names, "Separating", [separate_one], report)
        return {"outputs": [path for file in files for path in file["outputs"]], "files": files}

    def _paths(
        self, name: str, stems: list[str], is_same: Callable[[Path], bool]
    ) -> dict[str, Path]:
        """Stems take minutes to make, so those of another recording or model are never replaced."""
        for numbered in numbered_names(name):
            paths = {
                stem: (self.vocal_folder if stem == "vocals" else self.instrumental_folder)
                / f"{numbered}_{stem}.{self.format}"
                for stem in stems
            }
            if is_same(paths["vocals"]) or not any(path.exists() for path in paths.values()):
                break
        return paths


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
    format: AudioFormat = "flac",
    half: bool = True,
    aggressiveness: int = 10,
    device: str = "auto",
    workspace: StrPath | None = None,
    report: Report = silent,
) -> dict[str, Path]:
    """Separate one recording. Return its stems' files by name, such as vocals and instrumental."""
    home, path = Workspace.locate(workspace), at_home(source).absolute()
    probe(path)
    task = Separate.of(
        sources=[path],
        settings=SeparationSettings.of(steps=steps, half=half, aggressiveness=aggressiveness),
        format=format,
        device=device,
        **stem_folders(Path(output) if output else None, home),
    )
    (file,) = task.run(home, without_outcomes(report))["files"]
    notes = list(map(Message.from_json, file["notes"]))
    if file["status"] == "failed":
        raise AudioError(notes[0].template, **notes[0].values)
    for note in notes:
        report(Notice(note))
    return {stem: Path(written) for stem, written in file["stems"].items()}


def _stems(chain: Chain, mix: Spool, report: Report) -> list[Spool]:
    """Return what each step removed, then the voice. They add up to the mix."""
    stems, voice = [], mix
    for model in chain.models:
        before, voice = voice, chain.voice(model, voice, report)
        stems.append(difference(before, voice))
    stems.append(voice)
    peak = max(stem.peak for stem in stems)
    if peak <= 1:
        return stems
    report(notice("The stems were turned down to {share:.0%}, so that none clips.", share=1 / peak))
    return [weighted_sum((1 / peak, stem)) for stem in stems]
