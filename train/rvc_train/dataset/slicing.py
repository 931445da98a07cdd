"""The slicer as a stage of its own: recordings in, a folder of clips out."""

from collections.abc import Container, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from rvc.core.audio.decode import read_recording
from rvc.core.audio.encode import write_audio
from rvc.core.audio.spool import Spool
from rvc.core.confinement import allowed
from rvc.core.errors import AudioError, explain
from rvc.core.events import Progress, Report, notice
from rvc.core.files import digest
from rvc.core.outputs import EARLIER_TAKES, keep_earlier
from rvc.core.paths import free_path, safe_name
from rvc_train.dataset import recordings
from rvc_train.dataset.cut_points import find_slices
from rvc_train.dataset.slice_records import RECORD_NAME, Slice, SlicedRecording, Slices
from rvc_train.settings import SlicerSettings

_OUTLINE_POINTS = 1200


def slice_recordings(
    sources: Sequence[Path], output: Path, settings: SlicerSettings, report: Report
) -> dict[str, SlicedRecording]:
    """Cut files, and the files in folders and zips, on silence. Subfolders keep their names."""
    with ExitStack() as unpacked:
        files: dict[str, tuple[str, Path]] = {}  # the name and the file, by the record's key
        for source in sources:
            if source.resolve() == output.resolve():
                raise AudioError(
                    "{path} holds the recordings themselves. Choose another folder for the clips.",
                    path=output,
                )
            found = unpacked.enter_context(recordings.opened(source, output, [output], report))
            for name, path in found.paths.items():
                files[str(path if path == source else source / name)] = name, path
            for name, cause in found.left_out.items():
                report(notice("Skipped {name}: {cause}", name=name, cause=cause))
        return _slice_files(files, output, settings, report)


def remove_clip(clip: Path) -> None:
    """It can be brought back from the earlier takes beside it."""
    if allowed(clip).is_file():
        keep_earlier(clip)
        clip.unlink()


def _slice_files(
    files: dict[str, tuple[str, Path]], output: Path, settings: SlicerSettings, report: Report
) -> dict[str, SlicedRecording]:
    record, sliced = Slices.of(output), {}
    for done, (key, (name, path)) in enumerate(files.items()):
        report(Progress("Slicing", done, len(files), name))
        try:
            identity = digest(path) if path.is_file() else ""
            _follow_move(record, key, name, identity, files)
            old = record.recordings.get(key)
            is_current = old and identity and (old.digest, old.settings) == (identity, settings)
            # Clips that the user has deleted stay deleted, unless none is left.
            if not (old and is_current and any((output / s.file).is_file() for s in old.slices)):
                _slice_file(path, key, name, output, settings, record, report)
            sliced[key] = record.recordings[key]
        except (AudioError, PermissionError) as error:
            if len(files) == 1 or getattr(error, "filename", str(path)) != str(path):
                raise
            report(notice("Skipped {name}: {cause}", name=name, cause=explain(error)))
    if not sliced:
        raise AudioError("None of these recordings could be sliced. Choose others.")
    record.write(output / RECORD_NAME)
    return sliced


def _follow_move(record: Slices, key: str, name: str, identity: str, keys: Container[str]) -> None:
    """A recording that has been moved, or dropped on the page again, still owns its clips."""
    for old_key, old in () if key in record.recordings else list(record.recordings.items()):
        is_same = old.digest == identity or (
            not old.digest and old.name == name and not Path(old_key).exists()
        )
        if is_same and old_key not in keys:
            record.recordings[key] = record.recordings.pop(old_key)
            return


def _slice_file(
    path: Path,
    key: str,
    name: str,
    output: Path,
    settings: SlicerSettings,
    record: Slices,
    report: Report,
) -> None:
    recording = read_recording(path, report=report)
    audio, relative = recording.audio, Path(name)
    spans = find_slices(audio, settings)
    if not spans and settings.threshold_db:
        raise AudioError(
            "{name} is all quieter than the silence level ({level} dB). Lower that level.",
            name=path.name,
            level=f"{settings.threshold_db:g}",
        )
    if not spans:
        raise AudioError("{name} holds no sound at all. Record or save it again.", name=path.name)
    if old := record.recordings.get(key):
        _remove_own_clips(old, output, report)
    step = -(-len(audio) // _OUTLINE_POINTS)
    result = record.recordings[key] = SlicedRecording(
        name=name,
        settings=settings,
        seconds=audio.seconds,
        peaks=[round(float(np.abs(block).max()), 3) for block in audio.blocks(step)],
        slices=[],
    )
    gain = np.float32(1 / max(audio.peak, 1))
    try:
        for number, (start, stop) in enumerate(spans, start=1):
            wanted = output / relative.parent / f"{safe_name(relative.stem)}_{number:03}.wav"
            target = allowed(free_path(wanted))
            clip = Spool.of([audio.read(start, stop) * gain], audio.rate)
            write_audio(target, clip, depth=recording.media.depth if recording.media else None)
            result.slices.append(
                Slice(
                    file=target.relative_to(output).as_posix(),
                    start_seconds=start / audio.rate,
                    stop_seconds=stop / audio.rate,
                    digest=digest(target),
                )
            )
            if target != wanted:
                names = {"taken": wanted.name, "name": target.name}
                report(notice("{taken} is another file, so the result is called {name}.", **names))
        result.digest = digest(path)
    finally:
        record.write(output / RECORD_NAME)


def _remove_own_clips(old: SlicedRecording, output: Path, report: Report) -> None:
    """A clip that has been edited since is no longer ours, and stays."""
    clips = {output / each.file: each.digest for each in old.slices}
    own = [clip for clip, was in clips.items() if clip.is_file() and was in ("", digest(clip))]
    for clip in own:
        remove_clip(clip)
    if own:
        report(notice("The earlier take is kept as {path}.", path=own[0].parent / EARLIER_TAKES))
