"""Delay from a burst going in to the same burst coming out, in real time, computing included.

A thread plays the part of both sound devices, 10 ms at a time. Their own latency is not counted.
"""

import argparse
import threading
import time

import numpy as np
import psutil

from benchmarks.speed.material import speech
from rvc.cli.console import Console
from rvc.core.audio.resample import resample
from rvc_infer.live.playout import Playout
from rvc_infer.live.session import Session
from rvc_infer.runtime import Runtime

RATE_HZ = 48_000
TICK = RATE_HZ // 100
CYCLE_TICKS = 1000  # speech, a pause, a burst, a pause
BURST_TICK = 880


def cycle(said: np.ndarray) -> np.ndarray:
    seconds = np.arange(20 * TICK) / RATE_HZ
    samples = np.zeros(CYCLE_TICKS * TICK, np.float32)
    samples[: len(said)] = said
    burst = sum(np.sin(2 * np.pi * 160 * k * seconds) / k for k in range(1, 20)) / 10
    samples[BURST_TICK * TICK :][: len(burst)] = burst
    return samples.reshape(CYCLE_TICKS, TICK)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--voice", required=True)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--block-ms", type=int, default=0)
    options = parser.parse_args()
    cycles = [cycle(said) for said in resample(speech(64), 16_000, RATE_HZ).reshape(8, -1)]
    settings = {"auto_pitch": "speech", "block_ms": options.block_ms}
    session = Session(
        options.voice, settings, (RATE_HZ, RATE_HZ), Runtime.of(), Console(False).report
    )
    playout, delays_ms, megabytes, loads = Playout(RATE_HZ), [], [], []

    def devices() -> None:
        start = time.perf_counter()
        for number in range(round(options.minutes * 6)):
            played = []
            for tick, heard in enumerate(cycles[number % len(cycles)]):
                played.append(playout.read(TICK))
                time.sleep(
                    max(start + (number * CYCLE_TICKS + tick + 1) / 100 - time.perf_counter(), 0)
                )
                session.feed(heard)
            after = np.abs(np.concatenate(played[BURST_TICK:]))
            delays_ms.append(
                1000 * np.argmax(after > after.max() / 4) / RATE_HZ if after.any() else np.inf
            )
            megabytes.append(psutil.Process().memory_info().rss / 1e6)

    thread = threading.Thread(target=devices)
    thread.start()
    session.run(
        lambda block: (playout.write(block.samples), loads.append(block.load)),
        lambda: not thread.is_alive(),
    )
    print(f"block {session.block_seconds:.2f} s, look-ahead {session.delay_seconds:.2f} s")
    print(f"delay: median {np.median(delays_ms):.0f} ms, longest {max(delays_ms):.0f} ms")
    print(f"load: median {np.median(loads):.2f}, highest {max(loads):.2f}")
    print(f"{playout.dropouts} dropouts, {session.dropped_blocks} dropped blocks")
    print(f"memory: {megabytes[0]:.0f} MB at first, {megabytes[-1]:.0f} MB at the end")


if __name__ == "__main__":
    main()
