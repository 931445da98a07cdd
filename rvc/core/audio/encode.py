"""Writing audio files."""

import errno
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast, get_args

import ffmpeg
import numpy as np

from rvc.core.audio.decode import INPUT_OPTIONS, probe
from rvc.core.audio.program import file_url, running
from rvc.core.audio.spool import Samples, Spool
from rvc.core.errors import AudioError
from rvc.core.files import atomic_path
from rvc.core.settings import AudioFormat

CONVERTED_TAG = "AI voice conversion by RVC Studio"
VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".mkv", ".webm")
FORMATS: tuple[AudioFormat, ...] = get_args(AudioFormat)

_OPTIONS: dict[AudioFormat, dict[str, str]] = {
    "wav": {"format": "wav", "acodec": "pcm_s16le", "rf64": "auto"},
    "flac": {"format": "flac"},
    "mp3": {"format": "mp3", "q:a": "1"},
    "m4a": {"format": "ipod", "acodec": "aac", "audio_bitrate": "256k"},
    "ogg": {"format": "ogg", "acodec": "libvorbis", "q:a": "6"},
    "opus": {"format": "opus", "acodec": "libopus", "audio_bitrate": "160k"},
}


def format_of(path: Path, chosen: AudioFormat | None = None) -> AudioFormat:
    """Return the format to write: the one chosen, else the one that the file's ending names."""
    ending = path.suffix.lower().lstrip(".")
    if chosen and ending in FORMATS and ending != chosen:
        raise AudioError(
            "{name} does not end in .{format}. Change the name or the format.",
            name=path.name,
            format=chosen,
        )
    name = chosen or ending
    if name not in FORMATS:
        raise AudioError(
            "{name} cannot be written: end its name in one of {formats}.",
            name=path.name,
            formats=", ".join(f".{known}" for known in FORMATS),
        )
    return cast(AudioFormat, name)


def write_audio(
    path: Path, audio: Spool, audio_format: AudioFormat | None = None, comment: str = ""
) -> None:
    """Write 16-bit or compressed audio, whole or not at all."""
    options = dict(_OPTIONS[format_of(path, audio_format)])
    if comment:
        options["metadata"] = f"comment={comment}"

    _write(path, audio, lambda sound, target: sound.output(target, **options))


def replace_sound(video: Path, path: Path, audio: Spool, comment: str) -> None:
    """Write a video with another sound track. Its picture is copied, not encoded again."""
    picture = ffmpeg.input(file_url(video), **INPUT_OPTIONS)["V"]
    codec = "libopus" if path.suffix.lower() == ".webm" else "aac"
    options = {
        "vcodec": "copy",
        "acodec": codec,
        "audio_bitrate": "256k",
        "metadata": f"comment={comment}",
    }
    delay = probe(video).audio_delay_seconds

    def graph(sound: Any, target: str) -> Any:
        # ffmpeg 9 ignores -itsoffset on raw samples.
        delayed = sound.filter("asetpts", f"PTS+{delay:f}/TB")
        return ffmpeg.output(picture, delayed, target, **options)

    _write(path, audio, graph)


def _write(path: Path, audio: Spool, graph: Callable[[Any, str], Any]) -> None:
    def failure(cause: str) -> Exception:
        if "No space left" in cause:
            return OSError(errno.ENOSPC, cause)
        return AudioError(
            "{path} could not be written ({cause}). Check the free space, or try another format.",
            path=path,
            cause=cause,
        )

    source = ffmpeg.input("pipe:0", format="s16le", ar=audio.rate, ac=audio.channels)
    with (
        atomic_path(path) as partial,
        running(graph(source, file_url(partial)), failure) as process,
    ):
        assert process.stdin
        for block in audio.blocks():
            process.stdin.write(to_int16(block).tobytes())


def to_int16(samples: Samples) -> np.ndarray:
    """Truncate towards zero, as RVC does."""
    return np.asarray(np.clip(samples * 32768, -32768, 32767), dtype="<i2")
