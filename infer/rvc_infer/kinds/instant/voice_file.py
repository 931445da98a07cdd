"""The file of an instant voice: its recording and that one's pitch, or in an export its frames."""

from __future__ import annotations

import hashlib
import io
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import safetensors
import safetensors.numpy
import soundfile

from rvc.core.audio.spool import Samples
from rvc.core.files import atomic_write
from rvc.core.records import check_not_newer
from rvc.models.checkpoints import damaged, safetensors_metadata
from rvc.voices.header import header, read_info
from rvc.voices.info import PitchRange, VoiceInfo
from rvc_infer.frames import FRAMES_PER_SECOND
from rvc_infer.pitch.track import Track

KIND = "instant"
FORMAT_VERSION = 2  # A voice with its recording is still written as 1, which every release opens.
MAX_SECONDS = 180
SAMPLE_RATES = (16_000, 24_000, 32_000, 44_100, 48_000)
_UNREADABLE = KeyError, ValueError, TypeError, safetensors.SafetensorError, soundfile.SoundFileError


@dataclass(frozen=True)
class Speech:
    """Mono audio of a whole number of frames, with a pitch for each."""

    samples: Samples
    rate: int
    f0_hz: Track

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.rate


@dataclass(frozen=True)
class VoiceFile:
    """A voice as it is stored. Its audio is decoded only on need."""

    info: VoiceInfo
    checksum: str
    tensors: dict[str, np.ndarray]

    @classmethod
    def of(cls, path: Path, speech: Speech, encoder: str, notes: str = "") -> VoiceFile:
        flac = io.BytesIO()
        soundfile.write(flac, speech.samples, speech.rate, "PCM_16", format="FLAC")
        tensors: dict[str, np.ndarray] = {
            "flac": np.frombuffer(flac.getvalue(), dtype=np.uint8),
            "f0_hz": speech.f0_hz.astype(np.float32),
        }
        info = read_info(
            path, header(KIND, encoder, PitchRange.of(speech.f0_hz), notes), speech.rate
        )
        return cls(info, _checksum(tensors), tensors)

    @classmethod
    def read(cls, path: Path) -> VoiceFile:
        metadata = safetensors_metadata(path) or {}
        try:
            check_not_newer(path, int(metadata["format_version"]), FORMAT_VERSION)
            tensors = safetensors.numpy.load(path.read_bytes())
            info = read_info(path, metadata, int(metadata["sample_rate"]))
            if _checksum(tensors) != metadata["sha256"] or info.sample_rate not in SAMPLE_RATES:
                raise damaged(path)
            if _seconds(tensors) > MAX_SECONDS or not info.pitch_range:
                raise damaged(path)
        except _UNREADABLE:
            raise damaged(path) from None
        return cls(info, metadata["sha256"], tensors)

    @property
    def has_recording(self) -> bool:
        return "flac" in self.tensors

    def holding(self, tensors: dict[str, np.ndarray], path: Path) -> VoiceFile:
        info = self.info.model_copy(update={"path": path})
        return replace(self, info=info, checksum=_checksum(tensors), tensors=tensors)

    def write(self) -> None:
        info = self.info
        metadata = header(info.kind, info.encoder, info.pitch_range, info.notes) | {
            "format_version": str(1 if self.has_recording else FORMAT_VERSION),
            "sample_rate": str(info.sample_rate),
            "sha256": self.checksum,
        }
        with atomic_write(info.path) as file:
            file.write(safetensors.numpy.save(self.tensors, metadata))

    def speech(self) -> Speech:
        f0_hz = self.tensors["f0_hz"].astype(np.float64)
        flac = io.BytesIO(self.tensors["flac"].tobytes())
        try:
            samples, rate = soundfile.read(flac, dtype="float32")
        except soundfile.SoundFileError:
            raise damaged(self.info.path) from None
        fits = samples.shape == (f0_hz.size * rate // FRAMES_PER_SECOND,)
        is_pitch = f0_hz.ndim == 1 and f0_hz.any() and ((f0_hz >= 0) & (f0_hz < rate / 4)).all()
        if rate != self.info.sample_rate or not fits or not is_pitch:
            raise damaged(self.info.path)
        return Speech(samples, rate, f0_hz)


def _seconds(tensors: dict[str, np.ndarray]) -> float:
    """Hours of silence take a few kilobytes. The FLAC's header says how much would be decoded."""
    if "flac" not in tensors:
        return tensors["voiced"].size / FRAMES_PER_SECOND
    sound = soundfile.info(io.BytesIO(tensors["flac"].tobytes()))
    return float(sound.frames * sound.channels / min(sound.samplerate, SAMPLE_RATES[-1]))


def _checksum(tensors: dict[str, np.ndarray]) -> str:
    names = ("flac", "f0_hz") if "flac" in tensors else sorted(tensors)
    return hashlib.sha256(b"".join(tensors[name].tobytes() for name in names)).hexdigest()
