"""The computer's sound devices, through PortAudio."""

import os
import subprocess
from dataclasses import dataclass
from typing import Any

from rvc.core.errors import AudioError, MissingProgramError
from rvc.core.processes import start_module

_LISTING_SECONDS = 10


@dataclass(frozen=True)
class Device:
    number: int
    name: str
    host: str  # such as WASAPI, ASIO, Core Audio or ALSA
    inputs: int
    outputs: int
    rate: int
    is_default: bool

    def channels(self, kind: str) -> int:
        return min(self.inputs if kind == "input" else self.outputs, 2)


@dataclass(frozen=True)
class Route:
    source: Device
    sink: Device
    monitor: Device | None = None
    monitor_gain_db: float = 0


def list_sound_devices() -> list[Device]:
    sounddevice = load_sounddevice()
    hosts = sounddevice.query_hostapis()
    return [
        Device(
            number=each["index"],
            name=each["name"],
            host=hosts[each["hostapi"]]["name"],
            inputs=each["max_input_channels"],
            outputs=each["max_output_channels"],
            rate=round(each["default_samplerate"]),
            is_default=each["index"] in tuple(sounddevice.default.device),
        )
        for each in sounddevice.query_devices()
    ]


def find_sound_device(wanted: str | None, kind: str) -> Device:
    """`wanted` is a number, words from the name, or None. `kind` is input or output."""
    sounddevice = load_sounddevice()
    try:
        found = sounddevice.query_devices(
            int(wanted) if wanted and wanted.isdigit() else wanted, kind
        )
    except (ValueError, sounddevice.PortAudioError) as error:
        raise AudioError(
            "No single {kind} device matches {name}. Give a number from rvc live --list-devices.",
            kind=kind,
            name=wanted or "default",
        ) from error
    return list_sound_devices()[found["index"]]


def find_again(name: str, host: str, kind: str) -> Device | None:
    """Numbers change as devices come and go, so a device is known by its name."""
    same = (each for each in list_sound_devices() if (each.name, each.host) == (name, host))
    return next((each for each in same if each.channels(kind)), None)


def plugged_in(devices: list[Device]) -> list[Device]:
    """Ask another process: PortAudio here would have to close every stream to look again."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with start_module("sounddevice", [], {}, stdin=subprocess.DEVNULL, **pipes) as process:
        try:
            listed = process.communicate(timeout=_LISTING_SECONDS)[0].decode(errors="replace")
        except subprocess.TimeoutExpired:
            process.kill()
            return []
    return [each for each in devices if f" {each.name}, {each.host} (" in listed]


def load_sounddevice() -> Any:
    os.environ.setdefault("SD_ENABLE_ASIO", "1")  # Windows' wheel loads ASIO only when asked.
    try:
        import sounddevice
    except OSError as error:
        raise MissingProgramError(
            "PortAudio, which reaches the sound devices, is missing. On Debian or Ubuntu, install "
            "libportaudio2; or use the Live tab, which does not need it."
        ) from error
    return sounddevice
