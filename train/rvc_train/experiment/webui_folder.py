"""Reading an experiment folder that the RVC WebUI made. It has our layout, but not our records."""

import json
from pathlib import Path

import soundfile

from rvc.core.errors import SettingsError
from rvc_train.errors import TrainingError
from rvc_train.experiment import clips
from rvc_train.experiment.clips import AUDIO_FOLDER, PITCH_FOLDER, DatasetFile, Manifest, read_array
from rvc_train.settings import TrainingSettings

_FULL_WIDTH = 192
_TRACKS_SAMPLED = 50


def is_one(folder: Path) -> bool:
    """The WebUI writes its config only when training starts, so clips alone are enough."""
    if (folder / "config.json").is_file():
        return (folder / AUDIO_FOLDER).is_dir()
    is_ours = (folder / "experiment.json").exists() or (folder / "dataset.json").exists()
    return not is_ours and any((folder / AUDIO_FOLDER).glob("*.wav"))


def read_settings(folder: Path) -> TrainingSettings:
    rows = _listed_rows(folder)
    if rows:
        is_v1, uses_pitch = "3_feature256" in rows[0][1], len(rows[0]) == 5
    else:
        is_v1, uses_pitch = (folder / "3_feature256").is_dir(), (folder / PITCH_FOLDER).is_dir()
    known = TrainingSettings(kind="rvc", version="v1" if is_v1 else "v2")
    try:
        if not (folder / "config.json").is_file():
            with next((folder / AUDIO_FOLDER).glob("*.wav")).open("rb") as file:
                return known.changed(sample_rate=f"{soundfile.info(file).samplerate // 1000}k")
        config = json.loads((folder / "config.json").read_bytes())
        return known.changed(
            sample_rate=f"{config['data']['sampling_rate'] // 1000}k",
            uses_pitch=uses_pitch,
            learning_rate=config["train"]["learning_rate"],
            network="full" if config["model"]["hidden_channels"] == _FULL_WIDTH else "small",
        )
    except (ValueError, LookupError, TypeError, SettingsError, soundfile.SoundFileError):
        raise TrainingError(
            "{path} is not the config of an RVC experiment at 32, 40 or 48 kHz. Copy the folder "
            "again, or use another name.",
            path=folder / "config.json",
        ) from None


def read_manifest(folder: Path, settings: TrainingSettings) -> Manifest:
    """List the clips on disk. Only the speakers come from filelist.txt, whose paths go stale."""
    speakers = {
        row[0].replace("\\", "/").rpartition("/")[2]: int(row[-1]) for row in _listed_rows(folder)
    }
    sources = {}
    for path in sorted((folder / AUDIO_FOLDER).glob("*.wav")):
        if speakers and path.name not in speakers:
            continue
        try:
            with path.open("rb") as file:
                info = soundfile.info(file)
        except soundfile.SoundFileError:
            continue
        frames = info.frames * 100 // info.samplerate
        if info.samplerate == settings.rate_hz and frames > clips.SHORTEST_CLIP_FRAMES:
            speaker = speakers.get(path.name, 0)
            sources[path.name] = DatasetFile(speaker=speaker, clips={path.stem: frames})
    return Manifest(
        rate_hz=settings.rate_hz,
        clip_seconds=settings.clip_seconds,
        complete=True,
        next_number=max(clips.first_free_number(folder), 1),
        sources=sources,
    )


def fills_unvoiced(folder: Path) -> bool:
    """The WebUI of 2026 leaves no frame without a pitch."""
    paths = sorted((folder / PITCH_FOLDER).glob("*.npy"))[:_TRACKS_SAMPLED]
    return bool(paths) and all(read_array(path).all() for path in paths)


def _listed_rows(folder: Path) -> list[list[str]]:
    path = folder / "filelist.txt"
    lines = path.read_text("utf-8", "replace").splitlines() if path.is_file() else []
    rows = (line.strip().split("|") for line in lines)
    return [row for row in rows if len(row) in (3, 5) and row[-1].isdecimal()]
