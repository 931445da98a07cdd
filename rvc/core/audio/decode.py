"""Reading any audio or video file, judged by its content and never by its name."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import ffmpeg
import numpy as np

from rvc.core.audio.program import file_url, running
from rvc.core.audio.resample import resample_blocks
from rvc.core.audio.spool import BLOCK_SAMPLES, Samples, Spool
from rvc.core.errors import AudioError

# Containers that hold their own sound. Playlists, which open other files, are left out.
_CONTAINERS = (
    "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dsf,dts,eac3,flac,flv,g722,gsm,matroska,mov,mp3,mpc,mpc8,"
    "mpeg,mpegts,mxf,nistsphere,ogg,rm,tak,truehd,tta,voc,w64,wav,wv"
)
INPUT_OPTIONS = {"format_whitelist": _CONTAINERS, "protocol_whitelist": "file"}
_SILENT_CHANNEL_SHARE = 1e-4
_OPPOSITE_CORRELATION = -0.5


@dataclass(frozen=True)
class MediaInfo:
    rate: int
    channels: int
    has_video: bool
    estimated_seconds: float  # from the header, which may be wrong; 0 when it does not say
    audio_delay_seconds: float  # how much later than the picture the sound starts


@dataclass(frozen=True)
class Recording:
    audio: Spool
    seconds: float  # of the source, exact: resampling rounds the spool's own length
    source_rate: int


def probe(path: Path) -> MediaInfo:
    import av

    _check_is_file(path)
    try:
        with (
            path.open("rb") as file,
            av.open(file, "r", container_options=INPUT_OPTIONS, metadata_errors="ignore") as media,
        ):
            if not media.streams.audio:
                raise AudioError("{name} has no sound track. Choose another file.", name=path.name)
            sound = media.streams.audio[0]
            codec = sound.codec_context
            if not codec or not codec.sample_rate or not codec.channels:
                raise _not_audio(path)
            cover_art = av.stream.Disposition.attached_pic
            has_video = any(not video.disposition & cover_art for video in media.streams.video)
            seconds = max(media.duration or 0, 0) / av.time_base
            start = float((sound.start_time or 0) * (sound.time_base or 0))
            delay = max(start - (media.start_time or 0) / av.time_base, 0)
            return MediaInfo(codec.sample_rate, codec.channels, has_video, seconds, delay)
    except PermissionError:
        raise
    except (av.FFmpegError, OSError):
        raise _not_audio(path) from None


def lasts_longer(path: Path, seconds: float) -> bool:
    """Add up the packets, without decoding them: a header's length may be missing or false."""
    import av

    probe(path)
    total = 0.0
    with (
        suppress(av.FFmpegError),  # Decoding says what is wrong.
        path.open("rb") as file,
        av.open(file, "r", container_options=INPUT_OPTIONS, metadata_errors="ignore") as media,
    ):
        for packet in media.demux(media.streams.audio[0]):
            total += float((packet.duration or 0) * (packet.time_base or 0))
            if total > seconds:
                break
    return total > seconds


def read_recording(path: Path, rate: int | None = None, *, stereo: bool = False) -> Recording:
    """Decode a file to mono or stereo, at `rate` or else its own."""
    info = probe(path)
    channels = 2 if stereo and info.channels > 2 else info.channels
    blocks = _decode(path, info.rate, channels)
    return _gather(blocks, path.name, info.rate, channels, rate or info.rate, stereo)


def read_mono(path: Path, rate: int) -> Samples:
    return read_recording(path, rate).audio.read()


def recording_from_samples(samples: np.ndarray, source_rate: int, rate: int) -> Recording:
    """Take (samples,) or (samples, channels) floats, or signed integers at full scale."""
    if samples.ndim not in (1, 2) or samples.dtype.kind not in "fi" or source_rate <= 0:
        raise AudioError("Give samples as a (samples,) or (samples, channels) array, with a rate.")
    if samples.ndim == 2 and samples.shape[1] > max(len(samples), 8):
        raise AudioError("Give samples as (samples, channels): this array looks transposed.")
    scale = 1 if samples.dtype.kind == "f" else np.iinfo(samples.dtype).max + 1
    columns = samples if samples.ndim == 2 else samples[:, None]
    blocks = (
        (columns[start : start + BLOCK_SAMPLES] / scale).astype(np.float32)
        for start in range(0, len(columns), BLOCK_SAMPLES)
    )
    return _gather(blocks, "The array", source_rate, columns.shape[1], rate, stereo=False)


def _check_is_file(path: Path) -> None:
    if path.is_dir():
        raise AudioError("{path} is a folder. Choose a recording inside it.", path=path)
    if not path.is_file():
        raise AudioError("{path} does not exist. Check the name and the folder.", path=path)
    if not path.stat().st_size:
        raise AudioError("{name} is empty (0 bytes). Save or download it again.", name=path.name)


def _not_audio(path: Path) -> AudioError:
    return AudioError(
        "{name} is not an audio or video file, or it is damaged. Choose the recording itself, "
        "or save it again as WAV, FLAC or MP3.",
        name=path.name,
    )


def _decode(path: Path, rate: int, channels: int) -> Iterator[Samples]:
    source = ffmpeg.input(file_url(path), **INPUT_OPTIONS)["a:0"]
    graph = source.output("pipe:1", format="f32le", ar=rate, ac=channels)
    with running(graph, lambda _: _not_audio(path)) as process:
        assert process.stdout
        while data := process.stdout.read(BLOCK_SAMPLES * channels * 4):
            yield np.frombuffer(data, dtype="<f4").reshape(-1, channels)


def _gather(
    blocks: Iterable[Samples], name: str, source_rate: int, channels: int, rate: int, stereo: bool
) -> Recording:
    source_length = 0
    products = np.zeros((channels, channels))

    def checked() -> Iterator[Samples]:
        nonlocal source_length, products
        for block in blocks:
            if not np.isfinite(block).all():
                raise AudioError(
                    "{name} holds samples that are not numbers (NaN or infinity). Export it "
                    "again from the program that made it.",
                    name=name,
                )
            source_length += len(block)
            if channels > 1:
                products += block.T.astype(np.float64) @ block
            yield block

    audio = Spool.of(resample_blocks(checked(), source_rate, rate, channels), rate, channels)
    if not len(audio):
        raise AudioError("{name} holds no sound at all. Record or save it again.", name=name)
    if stereo and channels == 1:
        audio = Spool.of((np.stack([block, block], 1) for block in audio.blocks()), rate, 2)
    elif not stereo and channels > 1:
        weights = _downmix_weights(products)
        audio = Spool.of((block @ weights for block in audio.blocks()), rate)
    return Recording(audio, source_length / source_rate, source_rate)


def _downmix_weights(products: np.ndarray) -> np.ndarray:
    """Average the channels that carry sound, flipping any that would cancel the loudest."""
    energy = np.diag(products)
    loudest = energy.argmax()
    live = energy >= energy[loudest] * _SILENT_CHANNEL_SHARE
    opposed = products[loudest] < _OPPOSITE_CORRELATION * np.sqrt(energy * energy[loudest])
    return np.asarray(np.where(opposed, -1, 1) * live / live.sum())
