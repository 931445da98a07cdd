"""Preprocessing: a folder of recordings becomes an experiment's clips."""

import os
import threading
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from rvc.core.audio.decode import read_recording
from rvc.core.audio.folders import find_recordings
from rvc.core.audio.resample import resample, resample_blocks
from rvc.core.audio.spool import Samples, Spool
from rvc.core.errors import AudioError, Stopped, explain
from rvc.core.events import Progress, Report, notice
from rvc.i18n import message
from rvc.infer.conditioning import HIGH_PASS_HZ
from rvc.infer.frames import CONTENT_RATE_HZ, FRAMES_PER_SECOND
from rvc.infer.pitch.signal_methods import praat
from rvc.train import clips, webui_folder
from rvc.train.clips import SHORTEST_CLIP_FRAMES, Manifest, Source, write_wave
from rvc.train.dataset_check import DatasetCheck, check_dataset
from rvc.train.errors import TrainingError
from rvc.train.experiment import Experiment
from rvc.train.measures import measure
from rvc.train.parallel import in_parallel
from rvc.train.settings import SlicerSettings
from rvc.train.slicer import Span, find_slices, split_into_pieces
from rvc.train.slicing import stamp

MOST_SPEAKERS = 109  # the rows of the pretrained generators
_LOUDEST_PEAK = 2.5
_MOST_THREADS = 8
_FILES_BETWEEN_RECORDS = 100
_PRAAT = threading.Lock()  # Praat keeps global state


def preprocess(experiment: Experiment, report: Report) -> DatasetCheck:
    """Cut the recordings that are new or changed, and drop the clips of those that are gone."""
    settings, old = experiment.settings, experiment.manifest()
    if settings.dataset is None:
        raise TrainingError("Choose a folder of recordings for {name} first.", name=experiment.name)
    paths = {
        path.relative_to(settings.dataset).as_posix(): path
        for path in find_recordings(settings.dataset, _own_folder(experiment))
    }
    manifest = _carry_over(experiment, old, paths)
    pending = [name for name in paths if name not in manifest.sources]
    numbers = {name: manifest.next_number + place for place, name in enumerate(pending)}
    manifest.next_number += len(pending)
    had_clips = bool(old and old.used())
    stopping = threading.Event()

    def cut(name: str) -> Source:
        return _cut_file(paths[name], numbers[name], experiment, stopping)

    def keep_progress() -> None:
        # A folder with nothing usable must not cost the experiment the clips that it has.
        if manifest.used() or not had_clips:
            manifest.write(experiment.manifest_path)

    report(Progress("Preparing the recordings", 0, len(pending)))
    with in_parallel(cut, pending, min(os.cpu_count() or 1, _MOST_THREADS)) as outcomes:
        try:
            for done, (name, source) in enumerate(outcomes, start=1):
                manifest.sources[name] = source
                if done % _FILES_BETWEEN_RECORDS == 0:
                    keep_progress()
                report(Progress("Preparing the recordings", done, len(pending), name))
        except Stopped:
            keep_progress()
            raise
        finally:
            stopping.set()
    _number_speakers(manifest, settings.speaker_folders, bool(experiment.state_files()))
    manifest.complete = True
    keep_progress()
    check = check_dataset(manifest)
    if not check.clips:
        name, reason = next(iter(check.skipped.items()))
        raise TrainingError(
            "No recording in {path} can be used. The first, {name}: {cause}",
            path=settings.dataset,
            name=name,
            cause=reason,
        )
    _remove_stale_clips(experiment, manifest)
    return check


def adopt_webui_clips(experiment: Experiment, report: Report) -> None:
    """Take over the clips of an RVC WebUI folder, the first time that one is opened."""
    if experiment.manifest() or not webui_folder.is_one(experiment.folder):
        return
    experiment.remember(fills_unvoiced=webui_folder.fills_unvoiced(experiment.folder))
    manifest = webui_folder.read_manifest(experiment.folder, experiment.settings)
    manifest.write(experiment.manifest_path)
    report(
        notice(
            "{name} comes from the RVC WebUI. Its settings and clips ({count}) are taken over.",
            name=experiment.name,
            count=len(manifest.sources),
        )
    )


def high_pass(audio: Spool, rate: int) -> Spool:
    """Resample, and filter out rumble forwards only."""
    from scipy import signal

    sections = signal.butter(5, HIGH_PASS_HZ, "high", fs=rate, output="sos")
    state, result = np.zeros((len(sections), 2)), Spool(rate)
    for block in resample_blocks(audio.blocks(), audio.rate, rate):
        if len(block):
            filtered, state = signal.sosfilt(sections, block, zi=state)
            result.append(filtered)
    return result


def levelled_pieces(audio: Spool, seconds: float) -> Iterator[tuple[Span, Samples]]:
    """Cut on silence and to length, and bring each piece most of the way to a common peak."""
    for span in find_slices(audio, SlicerSettings()) if len(audio) else ():
        for start, stop in split_into_pieces(span, audio.rate, seconds):
            piece = audio.read(start, stop)
            peak = float(np.abs(piece).max())
            if 0 < peak <= _LOUDEST_PEAK:
                yield (start, stop), piece * np.float32(0.675 / peak + 0.25)


def _own_folder(experiment: Experiment) -> Path:
    """A dataset may lie above the workspace, but no clip may become a recording."""
    dataset = (experiment.settings.dataset or Path()).resolve()
    folder = experiment.folder.resolve()
    if dataset in (folder, folder / clips.AUDIO_FOLDER, folder / clips.AUDIO_16K_FOLDER):
        raise TrainingError(
            "{path} is where the experiment keeps its own clips. Choose the folder of your "
            "recordings.",
            path=dataset,
        )
    return experiment.workspace.logs if dataset != folder.parent else folder


def _carry_over(experiment: Experiment, old: Manifest | None, paths: dict[str, Path]) -> Manifest:
    settings = experiment.settings
    manifest = Manifest(rate_hz=settings.rate_hz, clip_seconds=settings.clip_seconds)
    if old is None:
        manifest.next_number = _first_free_number(experiment)
        return manifest
    manifest.next_number, manifest.speakers = old.next_number, old.speakers
    if (old.rate_hz, old.clip_seconds) == (manifest.rate_hz, manifest.clip_seconds):
        for name, source in old.sources.items():
            made = [experiment.clip(clip) for clip in source.clips]
            is_whole = all(c.audio_path.is_file() and c.audio_16k_path.is_file() for c in made)
            # A skipped file is tried again: its cause may have been mended.
            if made and is_whole and name in paths and source.stamp == stamp(paths[name]):
                manifest.sources[name] = source
    return manifest


def _first_free_number(experiment: Experiment) -> int:
    """Features may have outlived a deleted manifest."""
    names = (path.name for path in experiment.folder.glob(f"{clips.FEATURE_FOLDERS}/*.npy"))
    numbers = (name.partition("_")[0] for name in names)
    return 1 + max((int(number) for number in numbers if number.isdecimal()), default=-1)


def _cut_file(path: Path, number: int, experiment: Experiment, stopping: threading.Event) -> Source:
    rate = experiment.settings.rate_hz
    try:
        source = Source(stamp=stamp(path))
        original = read_recording(path).audio
    except (AudioError, PermissionError, FileNotFoundError) as error:
        return Source(skipped=explain(error).to_json())
    tracks = []
    for _, piece in levelled_pieces(high_pass(original, rate), experiment.settings.clip_seconds):
        frames = len(piece) * FRAMES_PER_SECOND // rate
        if stopping.is_set():
            break
        if frames > SHORTEST_CLIP_FRAMES:
            clip = experiment.clip(f"{number}_{len(source.clips)}")
            piece_16k = resample(piece, rate, CONTENT_RATE_HZ)
            write_wave(clip.audio_path, piece, rate)
            write_wave(clip.audio_16k_path, piece_16k, CONTENT_RATE_HZ)
            source.clips[clip.name] = frames
            with _PRAAT:
                tracks.append(praat(piece_16k))
    if tracks:
        source.measures = measure(original, np.concatenate(tracks))
    elif original.peak > _LOUDEST_PEAK:
        source.skipped = message("It is far louder than full scale. Turn it down.").to_json()
    elif original.seconds * FRAMES_PER_SECOND <= SHORTEST_CLIP_FRAMES + 1:
        source.skipped = message("It is shorter than half a second.").to_json()
    else:
        source.skipped = message("It is silent, or too quiet to use.").to_json()
    return source


def _number_speakers(manifest: Manifest, by_folder: bool, is_trained: bool) -> None:
    """Once training has begun a speaker keeps its number, and new ones follow."""
    folders = {
        name: (name.partition("/")[0] if "/" in name else ".") if by_folder else ""
        for name, source in manifest.sources.items()
        if source.clips
    }
    known = manifest.speakers if is_trained and by_folder and manifest.speakers != [""] else []
    manifest.speakers = known + sorted(set(folders.values()) - set(known))
    if len(manifest.speakers) > MOST_SPEAKERS:
        raise TrainingError(
            "There are {count} subfolders, but a voice holds at most {most} speakers. Move some "
            "out, or train them all as one speaker.",
            count=len(manifest.speakers),
            most=MOST_SPEAKERS,
        )
    for name, folder in folders.items():
        manifest.sources[name].speaker = manifest.speakers.index(folder)


def _remove_stale_clips(experiment: Experiment, manifest: Manifest) -> None:
    names = {name for source in manifest.sources.values() for name in source.clips}
    folders = (
        clips.AUDIO_FOLDER,
        clips.AUDIO_16K_FOLDER,
        clips.COARSE_PITCH_FOLDER,
        clips.PITCH_FOLDER,
        clips.FEATURE_FOLDERS,
    )
    for folder in folders:
        for path in experiment.folder.glob(f"{folder}/[0-9]*_[0-9]*.*"):
            if path.name.partition(".")[0] not in names:
                path.unlink()
