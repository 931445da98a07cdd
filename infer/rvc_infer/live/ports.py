"""An open microphone and its outputs. One that is unplugged is opened again when it is back."""

import atexit
import ctypes
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from typing import Any, Self

import numpy as np

from rvc.core.audio.spool import Samples
from rvc.core.errors import AudioError
from rvc.core.events import Report, notice
from rvc_infer.live.devices import Device, find_again, load_sounddevice, plugged_in
from rvc_infer.live.playout import Playout

_DEVICE_BLOCK_SECONDS = 0.01
_UNPLUGGED_AFTER_SECONDS = 2
_LOOK_EVERY_SECONDS, _LONGEST_WAIT_SECONDS = 0.5, 16
_CLOSING_SECONDS = 3


class Port:
    kind: str

    def __init__(self, device: Device) -> None:
        self.device, self.latency_seconds, self.glitches = device, 0.0, 0
        self.called_at = time.monotonic()

    @property
    def is_lost(self) -> bool:
        return time.monotonic() - self.called_at > _UNPLUGGED_AFTER_SECONDS

    def options(self, device: Device) -> dict[str, Any]:
        """A device that has come back may have another number, but keeps its first rate."""
        return {
            "device": device.number,
            "samplerate": self.device.rate,
            "channels": device.channels(self.kind),
            "blocksize": round(self.device.rate * _DEVICE_BLOCK_SECONDS),
            "latency": "low",
            "dtype": "float32",
        }

    def exchange(self, samples: np.ndarray, count: int, clock: Any, flags: Any) -> None:
        raise NotImplementedError


class Input(Port):
    kind = "input"

    def __init__(self, device: Device, feed: Callable[[Samples], None]) -> None:
        super().__init__(device)
        self.fed, self._feed = 0, feed

    def exchange(self, samples: np.ndarray, count: int, clock: Any, flags: Any) -> None:
        # An interface has its microphone on one channel and silence on the other.
        self._feed(samples.sum(axis=1) / max(int(np.count_nonzero(samples.any(axis=0))), 1))
        self.called_at, self.fed = time.monotonic(), self.fed + count
        self.glitches += bool(flags.input_overflow)


class Output(Port):
    kind = "output"

    def __init__(self, device: Device) -> None:
        super().__init__(device)
        self.playout = Playout(device.rate)

    def write(self, samples: Samples) -> None:
        if not self.is_lost:
            self.playout.write(samples)

    def exchange(self, samples: np.ndarray, count: int, clock: Any, flags: Any) -> None:
        if self.is_lost:  # What was queued for it is old by now.
            self.glitches += self.playout.dropouts
            self.playout = Playout(self.device.rate)
        samples[:] = self.playout.read(count)[:, None]
        self.called_at = time.monotonic()


class Ports:
    """Sound flows inside a `with` block."""

    def __init__(self, source: Input, sinks: Sequence[Output], report: Report) -> None:
        self._source, self._sink, self._report = source, sinks[0], report
        self._ports: list[Port] = [*sinks, source]
        self._sounddevice, self._streams = load_sounddevice(), ExitStack()
        self._is_over = threading.Event()
        self._watcher = threading.Thread(target=self._watch, daemon=True)

    def __enter__(self) -> Self:
        failures = self._open({port: port.device for port in self._ports})
        for port in self._ports:
            port.called_at = time.monotonic()
        self._watcher.start()
        if failures:
            self.__exit__()
            raise failures[0]
        return self

    def __exit__(self, *_: object) -> None:
        """PortAudio can wait for ever for a device that has gone: on closing, and again at exit."""
        self._is_over.set()
        self._watcher.join(_CLOSING_SECONDS)
        if self._watcher.is_alive() and hasattr(self._sounddevice, "_exit_handler"):
            atexit.unregister(self._sounddevice._exit_handler)
            # Its threads run on, and would crash if Python unloaded the library on its way out.
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._sounddevice._lib))

    def _open(self, devices: dict[Port, Device]) -> list[AudioError]:
        failures = []
        hosts = {port in devices and devices[port].host for port in (self._source, self._sink)}
        is_duplex = hosts == {"ASIO"}  # which allows only one open stream
        for port, device in devices.items():
            try:
                if not is_duplex or port not in (self._source, self._sink):
                    opener = getattr(self._sounddevice, f"{port.kind.title()}Stream")
                    stream = opener(callback=port.exchange, **port.options(device))
                    port.latency_seconds = self._streams.enter_context(stream).latency
                elif port is self._source:
                    self._open_duplex(device, devices[self._sink])
            except self._sounddevice.PortAudioError as error:
                failures.append(
                    AudioError(
                        "{name} cannot be used ({cause}). Close programs that hold it, or choose "
                        "another.",
                        name=device.name,
                        cause=str(error),
                    )
                )
        return failures

    def _open_duplex(self, microphone: Device, speaker: Device) -> None:
        source, sink = self._source, self._sink

        def both(heard: np.ndarray, spoken: np.ndarray, *rest: Any) -> None:
            source.exchange(heard, *rest)
            sink.exchange(spoken, *rest)

        inward, outward = source.options(microphone), sink.options(speaker)
        pairs = {name: (inward[name], outward[name]) for name in ("device", "channels")}
        stream = self._sounddevice.Stream(callback=both, **inward | pairs)
        source.latency_seconds, sink.latency_seconds = self._streams.enter_context(stream).latency

    def _watch(self) -> None:
        missed: set[str] = set()
        wait_seconds, next_try = _LOOK_EVERY_SECONDS, 0.0
        while not self._is_over.wait(_LOOK_EVERY_SECONDS):
            lost = [port.device for port in self._ports if port.is_lost]
            missed = self._announce(missed, {device.name for device in lost})
            if not lost:
                wait_seconds, next_try = _LOOK_EVERY_SECONDS, 0
            elif time.monotonic() >= next_try:
                if plugged_in(lost) and not self._is_over.is_set():
                    self._restart()
                    # That interrupts the other devices, so one that will not open is tried less.
                    wait_seconds = min(2 * wait_seconds, _LONGEST_WAIT_SECONDS)
                next_try = time.monotonic() + _UNPLUGGED_AFTER_SECONDS + wait_seconds
        self._streams.close()

    def _announce(self, before: set[str], now: set[str]) -> set[str]:
        for name in sorted(now - before):
            self._report(notice("{name} was unplugged. Waiting for it to come back.", name=name))
        for name in sorted(before - now):
            self._report(notice("{name} is back.", name=name))
        return now

    def _restart(self) -> None:
        """PortAudio looks for devices only when it starts."""
        self._streams.close()
        with suppress(self._sounddevice.PortAudioError):
            self._sounddevice._terminate()
        with suppress(self._sounddevice.PortAudioError):
            self._sounddevice._initialize()
            found = {
                port: find_again(port.device.name, port.device.host, port.kind)
                for port in self._ports
            }
            self._open({port: device for port, device in found.items() if device})
