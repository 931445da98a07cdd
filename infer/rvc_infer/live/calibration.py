"""Finding the shortest block that this machine converts in time."""

import math
import time

import numpy as np

from rvc.core.audio.decode import read_mono
from rvc.core.errors import SettingsError
from rvc.core.events import Progress, Report, notice
from rvc.voices.library import EXAMPLE_CLIP
from rvc_infer.engine.streaming import LONGEST_BLOCK_STEPS, Stream
from rvc_infer.frames import STEP_SECONDS

# The rest of each block's time is left for the odd slow one, and for other programs.
LARGEST_LOAD = 0.7
# A short block needs more than its share: blocks with waits between them run slower than these.
_LEAST_SPARE_SECONDS = 0.012
_SHORTEST_STEPS = 2
_COMFORTABLE_SECONDS = 0.3
_WARM_UP_SECONDS = 1.5
_TRIALS = 5


def choose_block_steps(stream: Stream, voice_name: str, report: Report) -> int:
    """Return a block length in steps of 20 ms. The stream then has speech in its memory."""
    report(Progress("Measuring this computer"))
    speech = read_mono(EXAMPLE_CLIP, stream.input_rate)
    warm_up = round(_WARM_UP_SECONDS * stream.input_rate)
    stream.push(speech[:warm_up])

    def load(steps: int) -> float:
        size, times = round(steps * STEP_SECONDS * stream.input_rate), []
        for block in np.resize(np.roll(speech, -warm_up), (_TRIALS, size)):
            start = time.perf_counter()
            stream.push(block)
            times.append(time.perf_counter() - start)
        usual = float(np.median(times))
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
    if steps * STEP_SECONDS > _COMFORTABLE_SECONDS:
        report(
            notice(
                "{name} needs blocks of {seconds:.1f} s on this computer, so you will hear a long "
                "delay. Close other programs; of the kinds of voice, light ones are the quickest.",
                name=voice_name,
                seconds=steps * STEP_SECONDS,
            )
        )
    return steps
