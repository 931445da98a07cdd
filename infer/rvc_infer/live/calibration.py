"""Finding the shortest block that this machine converts in time."""

import math
import time
from collections.abc import Callable, Hashable

import numpy as np

from rvc.core.audio.decode import read_mono
from rvc.core.audio.spool import Samples
from rvc.core.errors import SettingsError
from rvc.core.events import Progress, Report, notice
from rvc.voices.library import EXAMPLE_CLIP
from rvc_infer.engine.streaming import LONGEST_BLOCK_STEPS, Stream
from rvc_infer.frames import STEP_SECONDS

# The rest of each block's time is left for the odd slow one, and for other programs.
LARGEST_LOAD = 0.65
# A short block needs more than its share: blocks with waits between them run slower than these.
_LEAST_SPARE_SECONDS = 0.015
_SHORTEST_STEPS = 2
_COMFORTABLE_SECONDS = 0.3
_WARM_UP_SECONDS = 1.5
_TRIALS = 5
_PROBE_TRIALS = 3
_LARGEST_DRIFT = 1.25

# For each kind of work: its block, and how long a probe took when that was chosen.
_measured: dict[Hashable, tuple[int, float]] = {}


def known_block_steps(
    work: Hashable, fresh: Callable[[], Stream], voice_name: str, report: Report, is_alone: bool
) -> int:
    """As `choose_block_steps`, but a measurement serves until the computer's speed has changed.

    Beside a playing voice it always serves, because a new one would be too gloomy.
    """

    def probe(steps: int) -> float:
        stream = fresh()
        speech = read_mono(EXAMPLE_CLIP, stream.input_rate)
        return _block_seconds(stream, speech, steps, _PROBE_TRIALS)

    if work in _measured:
        steps, seconds = _measured[work]
        if not is_alone or 1 / _LARGEST_DRIFT < probe(steps) / seconds < _LARGEST_DRIFT:
            _warn_if_long(steps, voice_name, report)
            return steps
    steps = choose_block_steps(fresh(), voice_name, report)
    _measured[work] = steps, probe(steps)
    return steps


def choose_block_steps(stream: Stream, voice_name: str, report: Report) -> int:
    """Return a block length in steps of 20 ms. The stream then has speech in its memory."""
    report(Progress("Measuring this computer"))
    speech = read_mono(EXAMPLE_CLIP, stream.input_rate)
    stream.push(speech[: round(_WARM_UP_SECONDS * stream.input_rate)])

    def load(steps: int) -> float:
        report(Progress("Measuring this computer"))  # which may stop it
        usual = _block_seconds(stream, speech, steps, _TRIALS)
        return max(usual, LARGEST_LOAD * (usual + _LEAST_SPARE_SECONDS)) / (steps * STEP_SECONDS)

    steps = _SHORTEST_STEPS
    while (found := load(steps)) > LARGEST_LOAD and steps < LONGEST_BLOCK_STEPS:
        # A longer block never takes less time, so no length below this one can hold.
        steps = min(math.ceil(steps * found / LARGEST_LOAD), LONGEST_BLOCK_STEPS)
    # A busy moment makes that leap too far, so come back for as long as shorter blocks hold.
    while found <= LARGEST_LOAD and steps > _SHORTEST_STEPS:
        shorter = max(min(math.ceil(steps * found / LARGEST_LOAD), steps - 1), _SHORTEST_STEPS)
        if (again := load(shorter)) > LARGEST_LOAD:
            break
        steps, found = shorter, again
    if found >= 1:
        raise SettingsError(
            "{name} cannot keep up on this computer: it needs {load:.1f} s for each second. Use a "
            "light voice (Train makes one in 20 minutes), or a graphics card.",
            name=voice_name,
            load=found,
        )
    _warn_if_long(steps, voice_name, report)
    return steps


def _block_seconds(stream: Stream, speech: Samples, steps: int, trials: int) -> float:
    size, times = round(steps * STEP_SECONDS * stream.input_rate), []
    rest = np.roll(speech, -round(_WARM_UP_SECONDS * stream.input_rate))
    for block in np.resize(rest, (trials, size)):
        start = time.perf_counter()
        stream.push(block)
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def _warn_if_long(steps: int, voice_name: str, report: Report) -> None:
    if steps * STEP_SECONDS > _COMFORTABLE_SECONDS:
        report(
            notice(
                "{name} needs blocks of {seconds:.1f} s on this computer, so you will hear a long "
                "delay. Close other programs; of the kinds of voice, light ones are the quickest.",
                name=voice_name,
                seconds=steps * STEP_SECONDS,
            )
        )
