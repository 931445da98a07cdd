"""Delay from a burst going in to the same burst coming out, over the WebSocket, in real time.

A thread plays the part of both sound devices, 5 ms at a time. Their own latency is not counted.
"""

import argparse
import json
import re
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import numpy as np
import psutil
from websockets import ConnectionClosed
from websockets.sync.client import ClientConnection, connect

from benchmarks.speed.material import speech
from rvc.core.audio.resample import resample
from rvc.core.processes import ProcessId
from rvc_infer.live.playout import Playout

RATE_HZ = 48_000
TICKS_PER_SECOND = 200
TICK = RATE_HZ // TICKS_PER_SECOND
CYCLE_TICKS = 10 * TICKS_PER_SECOND  # speech, a pause, a burst, a pause
BURST_TICK = round(8.8 * TICKS_PER_SECOND)


def cycle(said: np.ndarray) -> np.ndarray:
    seconds = np.arange(RATE_HZ // 5) / RATE_HZ
    samples = np.zeros(CYCLE_TICKS * TICK, np.float32)
    samples[: len(said)] = said
    burst = sum(np.sin(2 * np.pi * 160 * k * seconds) / k for k in range(1, 20)) / 10
    samples[BURST_TICK * TICK :][: len(burst)] = burst
    return samples.reshape(CYCLE_TICKS, TICK)


@contextmanager
def server(python: str) -> Iterator[tuple[str, psutil.Process]]:
    command = [python, "-P", "-u", "-m", "rvc", "serve", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        try:
            said = (re.search(r"http(://[\d.:]+)", line.decode()) for line in process.stdout or ())
            yield f"ws{next(filter(None, said))[1]}/api/v1/live", psutil.Process(process.pid)
        finally:
            ProcessId.of(process.pid).kill_tree()


def start(socket: ClientConnection, voice: str, block_ms: int) -> None:
    began, settings = time.perf_counter(), {"auto_pitch": "speech", "block_ms": block_ms}
    request = {"type": "start", "voice": voice, "sample_rate": RATE_HZ, "settings": settings}
    socket.send(json.dumps(request))
    while (said := json.loads(socket.recv()))["type"] != "ready":
        if said["type"] == "error":
            raise SystemExit(said["text"])
    print(
        f"ready after {time.perf_counter() - began:.1f} s; block {said['block_ms']} ms, "
        f"look-ahead {said['look_ahead_ms']} ms"
    )


def talk(socket: ClientConnection, minutes: float, app: psutil.Process) -> None:
    cycles = [cycle(said) for said in resample(speech(56), 16_000, RATE_HZ).reshape(8, -1)]
    playout, delays_ms, megabytes, family = Playout(RATE_HZ), [], [], [app, *app.children(True)]

    def listen() -> None:
        with suppress(ConnectionClosed):
            for message in socket:
                if isinstance(message, bytes):
                    playout.write(np.frombuffer(message, "<f4", offset=8))

    def cpu_seconds() -> np.ndarray:
        return np.array([sum(each.cpu_times()[:2]) for each in family])

    threading.Thread(target=listen, daemon=True).start()
    began, used = time.perf_counter(), cpu_seconds()
    for number in range(round(minutes * 6)):
        played, heard = [], cycles[number % len(cycles)]
        for tick in range(CYCLE_TICKS):
            played.append(playout.read(TICK))
            due = began + (number * CYCLE_TICKS + tick + 1) / TICKS_PER_SECOND
            time.sleep(max(due - time.perf_counter(), 0))
            if tick % 2:  # as the page does
                socket.send(heard[tick - 1 : tick + 1].tobytes())
        after = np.abs(np.concatenate(played[BURST_TICK:]))
        onset = np.argmax(after > after.max() / 4) if after.any() else np.inf
        delays_ms.append(1000 * onset / RATE_HZ)
        megabytes.append(sum(each.memory_info().rss for each in family) / 1e6)
    loads = (cpu_seconds() - used) / (time.perf_counter() - began)
    print(f"delay: median {np.median(delays_ms):.0f} ms, longest {max(delays_ms):.0f} ms")
    print(f"load, of one core: converting {loads[1:].sum():.0%}, the server {loads[0]:.0%}")
    print(f"{playout.dropouts} dropouts")
    print(f"memory: {megabytes[0]:.0f} MB at first, {megabytes[-1]:.0f} MB at the end")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--voice", required=True, help="a name in the workspace")
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--block-ms", type=int, default=0)
    parser.add_argument("--python", default=sys.executable, help="of another release, to compare")
    options = parser.parse_args()
    with server(options.python) as (address, app):
        with connect(address, compression=None) as socket:
            start(socket, options.voice, options.block_ms)
        time.sleep(1)  # Start is timed once more, as after Stop.
        with connect(address, compression=None) as socket:
            start(socket, options.voice, options.block_ms)
            talk(socket, options.minutes, app)


if __name__ == "__main__":
    main()
