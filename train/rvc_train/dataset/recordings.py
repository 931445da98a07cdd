"""The recordings in what a person hands over as a dataset, without leftovers of earlier work."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from rvc.core.audio.folders import find_recordings, is_archive, unpack_recordings
from rvc.core.errors import AudioError, RvcError
from rvc.core.events import Report
from rvc.core.files import digest, scratch_folder
from rvc.core.outputs import results_among
from rvc_i18n import Message, message
from rvc_train.dataset.slice_records import Slices

_STEM = re.compile(r"(.+)_(vocals|instrumental|backing|reverb|echo|noise|converted)")


@dataclass
class Recordings:
    folder: Path
    paths: dict[str, Path]  # by name within the folder, in order
    left_out: dict[str, Message] = field(default_factory=dict)  # the reason, by name

    def leave_out(self, reasons: dict[Path, Message]) -> None:
        for name, path in list(self.paths.items()):
            if path in reasons:
                self.left_out[name] = reasons[path]
                del self.paths[name]


@contextmanager
def opened(
    source: Path, scratch_home: Path, skip: Sequence[Path], report: Report
) -> Iterator[Recordings]:
    """Take a folder, one recording, or a zip, which is unpacked for as long as the block lasts."""
    if is_archive(source):
        with scratch_folder(scratch_home) as scratch:
            yield _in_folder(unpack_recordings(source, scratch), (), report)
    elif source.is_file():
        yield Recordings(source.parent, {source.name: source})
    else:
        check_exists(source)
        yield _in_folder(source, skip, report)


def check_exists(source: Path) -> None:
    if not source.exists():
        raise AudioError("{path} does not exist. Check the name and the folder.", path=source)


def _in_folder(folder: Path, skip: Sequence[Path], report: Report) -> Recordings:
    paths = find_recordings(folder, skip, report)
    found = Recordings(folder, {path.relative_to(folder).as_posix(): path for path in paths})
    made = results_among(paths, folder) | _slices_among(paths, folder)
    found.leave_out(
        {
            path: message("It was made from {name}, which is here too.", name=source.name)
            for path, source in made.items()
            if not path.stem.endswith("_vocals")
        }
        | _around_vocals(paths)
    )
    return found


def _slices_among(paths: list[Path], top: Path) -> dict[Path, Path]:
    """Map the slicer's clips to their recordings, where those are among the paths too."""
    folders = {folder for path in paths for folder in path.parents if folder.is_relative_to(top)}
    real = {os.path.realpath(path): path for path in paths}
    found: dict[Path, Path] = {}
    for folder in folders:
        with suppress(RvcError, OSError):  # A damaged record only makes its clips strangers.
            for key, sliced in Slices.of(folder).recordings.items():
                moved = (
                    path
                    for path in paths
                    if path.name == Path(sliced.name).name and sliced.digest in ("", digest(path))
                )
                if source := real.get(os.path.realpath(key)) or next(moved, None):
                    found |= {folder / each.file: source for each in sliced.slices}
    return found


def _around_vocals(paths: list[Path]) -> dict[Path, Message]:
    """Of a separated song only the vocals are the voice: not the other stems, nor the song."""
    stems = {path: named for path in paths if (named := _STEM.fullmatch(path.stem))}
    vocals = {named[1]: path for path, named in stems.items() if named[2] == "vocals"}
    reasons = {
        path: message("It is a stem without the voice.")
        for path, named in stems.items()
        if named[2] == "instrumental" or (named[2] != "vocals" and named[1] in vocals)
    }
    for song, stem in vocals.items():
        namesakes = [path for path in paths if path.stem == song]
        if len(namesakes) == 1:
            reasons[namesakes[0]] = message("Its vocals are used instead: {name}.", name=stem.name)
    return reasons
