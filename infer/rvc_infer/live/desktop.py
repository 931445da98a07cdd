"""A session or a sound check between sound devices, each at its own rate."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from queue import Empty, SimpleQueue

import numpy as np

from rvc.core.audio.spool import Samples
from rvc.core.events import Report, silent
from rvc_infer.engine.streaming import check_rate
from rvc_infer.live.check import SoundCheck
from rvc_infer.live.devices import Device, Route
from rvc_infer.live.ports import Input, Output, Ports
from rvc_infer.live.session import Converted, Session
from rvc_infer.resampling import BlockResampler

_SILENT_AFTER_SECONDS = 3


@dataclass(frozen=True)
class Meters:
    block: Converted
    delay_seconds: float
    dropouts: int


def run_between(
    session: Session,
    route: Route,
    show: Callable[[Meters], None],
    seconds: float | None = None,
    report: Report = silent,
) -> None:
    """Convert until `seconds` have passed or `show` raises. `report` hears of lost devices."""
    microphone, speaker = Input(route.source, session.feed), Output(route.sink)
    monitors = [Output(route.monitor)] if route.monitor else []
    monitor_rate, started = (route.monitor or route.sink).rate, time.monotonic()
    check_rate(monitor_rate)
    to_monitor = BlockResampler(route.sink.rate, monitor_rate)
    monitor_gain = np.float32(10 ** (route.monitor_gain_db / 20))

    def play(block: Converted) -> None:
        speaker.write(block.samples)
        waits = speaker.playout.queued_seconds - len(block.samples) / route.sink.rate
        for monitor in monitors:
            monitor.write((monitor_gain * to_monitor(block.samples)).clip(-1, 1))
        delay = (microphone.fed - block.heard_at) / route.source.rate + max(waits, 0)
        latency = microphone.latency_seconds + speaker.latency_seconds
        dropouts = speaker.playout.dropouts + speaker.glitches + microphone.glitches
        show(Meters(block, delay + latency, dropouts))

    with Ports(microphone, [speaker, *monitors], report):
        session.run(play, lambda: seconds is not None and time.monotonic() - started > seconds)


def check_between(source: Device, sink: Device, report: Report) -> SoundCheck:
    """Return the check once it has heard all that it needs."""
    heard: SimpleQueue[Samples] = SimpleQueue()
    speaker = Output(sink)
    with Ports(Input(source, heard.put), [speaker], report):
        check = SoundCheck(source.rate, sink.rate, report)
        while not check.is_done:
            try:
                samples = heard.get(timeout=_SILENT_AFTER_SECONDS)
            except Empty:  # A microphone that gives nothing is one without a signal.
                samples = np.zeros(_SILENT_AFTER_SECONDS * source.rate, np.float32)
            if (played := check.hear(samples)) is not None:
                speaker.write(played)
    return check
