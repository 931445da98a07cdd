"""A session between two sound devices, each at its own rate."""

import atexit
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from rvc.core.errors import AudioError, MissingProgramError
from rvc_infer.live.playout import Playout
from rvc_infer.live.session import Converted, Session

_DEVICE_BLOCK_SECONDS = 0.01
_UNPLUGGED_AFTER_SECONDS = 3
_CLOSING_SECONDS = 3


@dataclass(frozen=True)
class Device:
    number: int
    name: str
    host: str  # such as WASAPI, ASIO, Core Audio or ALSA
    inputs: int
    outputs: int
    rate: int
    is_default: bool


@dataclass(frozen=True)
class Meters:
    block: Converted
    delay_seconds: float
    dropouts: int


def list_sound_devices() -> list[Device]:
    sounddevice = _sounddevice()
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
    sounddevice = _sounddevice()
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


def run_between(
    session: Session,
    source: Device,
    sink: Device,
    show: Callable[[Meters], None],
    seconds: float | None = None,
) -> None:
    """Convert until `seconds` have passed, `show` raises, or a device goes away."""
    sounddevice, playout = _sounddevice(), Playout(sink.rate)
    called_at = dict.fromkeys((source, sink), time.monotonic())
    started, fed, glitches = time.monotonic(), 0, 0

    def hear(samples: np.ndarray, count: int, _: Any, flags: Any) -> None:
        nonlocal fed, glitches
        # An interface has its microphone on one channel and silence on the other.
        session.feed(samples.sum(axis=1) / max(np.count_nonzero(samples.any(axis=0)), 1))
        called_at[source], fed = time.monotonic(), fed + count
        glitches += bool(flags.input_overflow)

    def speak(samples: np.ndarray, count: int, *_: Any) -> None:
        samples[:] = playout.read(count)[:, None]
        called_at[sink] = time.monotonic()

    def is_over() -> bool:
        for device, moment in called_at.items():
            if time.monotonic() - moment > _UNPLUGGED_AFTER_SECONDS:
                raise AudioError(
                    "{name} has stopped, or was unplugged. Plug it in and start again.",
                    name=device.name,
                )
        return seconds is not None and time.monotonic() - started > seconds

    def options(device: Device, channels: int) -> dict[str, Any]:
        return {
            "device": device.number,
            "samplerate": device.rate,
            "channels": min(channels, 2),
            "blocksize": round(device.rate * _DEVICE_BLOCK_SECONDS),
            "latency": "low",
            "dtype": "float32",
        }

    def both(heard: np.ndarray, spoken: np.ndarray, count: int, clock: Any, flags: Any) -> None:
        hear(heard, count, clock, flags)
        speak(spoken, count)

    try:
        with _closed_or_abandoned(sounddevice) as streams:
            inward, outward = options(source, source.inputs), options(sink, sink.outputs)
            if source.host == sink.host == "ASIO":  # which allows only one open stream
                pairs = {name: (inward[name], outward[name]) for name in ("device", "channels")}
                duplex = sounddevice.Stream(callback=both, **inward | pairs)
                latency = sum(streams.enter_context(duplex).latency)
            else:
                speaker = streams.enter_context(sounddevice.OutputStream(callback=speak, **outward))
                microphone = streams.enter_context(sounddevice.InputStream(callback=hear, **inward))
                latency = microphone.latency + speaker.latency

            def play(block: Converted) -> None:
                playout.write(block.samples)
                waits = playout.queued_seconds - len(block.samples) / sink.rate
                delay = (fed - block.heard_at) / source.rate + waits + latency
                show(Meters(block, delay, playout.dropouts + glitches))

            session.run(play, is_over)
    except sounddevice.PortAudioError as error:
        raise AudioError(
            "{source} or {sink} cannot be used ({cause}). Close programs that hold it, or "
            "choose another.",
            source=source.name,
            sink=sink.name,
            cause=str(error),
        ) from error


@contextmanager
def _closed_or_abandoned(sounddevice: Any) -> Iterator[ExitStack]:
    """PortAudio can wait for ever for a device that has gone: on closing, and again at exit."""
    streams = ExitStack()
    try:
        yield streams
    finally:
        closing = threading.Thread(target=streams.close, daemon=True)
        closing.start()
        closing.join(_CLOSING_SECONDS)
        if closing.is_alive() and hasattr(sounddevice, "_exit_handler"):
            atexit.unregister(sounddevice._exit_handler)


def _sounddevice() -> Any:
    os.environ.setdefault("SD_ENABLE_ASIO", "1")  # Windows' wheel loads ASIO only when asked.
    try:
        import sounddevice
    except OSError as error:
        raise MissingProgramError(
            "PortAudio, which reaches the sound devices, is missing. On Debian or Ubuntu, install "
            "libportaudio2; or use the Live tab, which does not need it."
        ) from error
    return sounddevice
