"""Numbering the speakers of a dataset that has one in each subfolder."""

from collections.abc import Collection, Iterable

from rvc.core.paths import natural_key
from rvc_train.errors import TrainingError
from rvc_train.experiment.clips import Manifest

MOST_SPEAKERS = 109  # the rows of the pretrained generators


def check_speaker_count(names: Iterable[str]) -> None:
    _check_count(set(map(_folder_of, names)))


def number_speakers(manifest: Manifest, by_folder: bool, is_trained: bool) -> None:
    """Once training has begun a speaker keeps its number, and new ones follow."""
    folders = {
        name: _folder_of(name) if by_folder else ""
        for name, source in manifest.sources.items()
        if source.measures
    }
    adopted = [source.speaker for source in manifest.sources.values() if source.is_adopted]
    known = manifest.speakers if by_folder and manifest.speakers != [""] else []
    if not (is_trained or adopted or set(known) == set(folders.values())):
        known = []
    if by_folder and adopted and not known:
        known = [f"#{number}" for number in range(max(adopted) + 1)]
    manifest.speakers = known + sorted(set(folders.values()) - set(known), key=natural_key)
    _check_count(manifest.speakers)
    for name, folder in folders.items():
        manifest.sources[name].speaker = manifest.speakers.index(folder)


def _folder_of(name: str) -> str:
    return name.partition("/")[0] if "/" in name else "."


def _check_count(speakers: Collection[str]) -> None:
    if len(speakers) > MOST_SPEAKERS:
        raise TrainingError(
            "There are {count} subfolders, but a voice holds at most {most} speakers. Move some "
            "out, or train them all as one speaker.",
            count=len(speakers),
            most=MOST_SPEAKERS,
        )
