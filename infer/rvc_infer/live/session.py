"""A live conversation with a clock: a bounded backlog, changes of voice, meters and recording."""

import gc
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from rvc.core.audio.spool import Samples, Spool
from rvc.core.errors import explain
from rvc.core.events import Outcome, Report, notice, silent
from rvc.core.files import stamp
from rvc.core.presets import load_preset
from rvc.core.settings.live import ADJUSTABLE, LiveSettings
from rvc.voices.info import VoiceInfo
from rvc.voices.kinds import KINDS
from rvc.voices.library import find_index, find_voice
from rvc.voices.saved_settings import saved_settings, with_saved
from rvc_infer.denoiser import Denoiser
from rvc_infer.engine.joining import crossfade
from rvc_infer.engine.streaming import Stream, needs_new_stream
from rvc_infer.frames import CONTENT_RATE_HZ, STEP_SECONDS
from rvc_infer.live.calibration import known_block_steps
from rvc_infer.runtime import Runtime
from rvc_infer.voice import cached_voice

_BACKLOG_BLOCKS = 2
_SHORTEST_BACKLOG_SECONDS = 0.25
_DROPS_BEFORE_NOTICE = 10
_PRIMING_BLOCKS = 2


@dataclass(frozen=True)
class Converted:
    samples: Samples
    heard_at: int  # the input sample that the first of these stands for
    input_db: float
    output_db: float
    load: float  # the time that it took, over the time that it lasts


@dataclass(frozen=True)
class _Choice:
    voice: str
    saved: Mapping[str, Any]
    files: object  # differs once the voice or its index has been replaced


@dataclass(frozen=True)
class _Opened:
    stream: Stream
    steps: int
    voice: VoiceInfo
    choice: _Choice
    given: Mapping[str, Any]


class Session:
    """One thread calls `feed` and `change`, and another `convert_next`."""

    def __init__(
        self,
        voice: str,
        given: Mapping[str, Any],
        rates: tuple[int, int],
        runtime: Runtime,
        report: Report,
    ) -> None:
        """Each voice's saved settings fill in what is not `given`. `rates` are input and output."""
        self.dropped_blocks = 0
        self.recording: Spool | None = None
        self._rates, self._runtime, self._report = rates, runtime, report
        self._wanted, self._given = self._look_up(voice), dict(given)
        self._playing = self._open(self._wanted, self._given, is_alone=True)
        Denoiser(CONTENT_RATE_HZ)  # Loading its library later, in a block, would be a dropout.
        self._next: Future[_Opened] | None = None
        self._loader = ThreadPoolExecutor(1)
        self._changing, self._arrived = threading.Lock(), threading.Condition()
        self._backlog, self._fed = np.zeros(0, np.float32), 0
        self._primed = 0
        self._has_gap = self._has_complained = False

    @property
    def voice(self) -> str:
        """The one that is playing, or that is loading to replace it."""
        return self._wanted.voice

    @property
    def block_seconds(self) -> float:
        return self._playing.steps * STEP_SECONDS

    @property
    def delay_seconds(self) -> float:
        return self._playing.stream.delay_seconds

    def feed(self, samples: Samples) -> None:
        """Queue input. When conversion has fallen behind, the oldest is dropped."""
        with self._arrived:
            self._backlog, self._fed = np.append(self._backlog, samples), self._fed + len(samples)
            size = self._block_samples
            most = max(_BACKLOG_BLOCKS * size, _SHORTEST_BACKLOG_SECONDS * self._rates[0])
            if len(self._backlog) > most + size:
                dropped = len(self._backlog) // size - 1
                self._backlog, self._has_gap = self._backlog[dropped * size :], True
                self.dropped_blocks += dropped
            self._arrived.notify()

    def change(self, voice: str | None = None, **changes: Any) -> None:
        """A new voice loads while the old one plays on, and then fades in."""
        with self._changing:
            old, before = self._wanted, _settings(self._wanted, self._given)
            new, given = self._look_up(voice) if voice else old, self._given | changes
            after = _settings(new, given)
            if after.effects != before.effects:
                load_preset(after.effects, workspace=self._runtime.workspace)
            needs_stream = needs_new_stream(before, after)
            if before.mute and not after.mute:
                with self._arrived:  # What still waits was said while muted.
                    self._backlog = np.zeros_like(self._backlog)
            self._wanted, self._given = new, given
            if new == old and not needs_stream:
                return
            if self._next:
                self._next.cancel()
            said = notice("Loading {name}. The sound changes when it is ready.", name=new.voice)
            self._report(said)
            self._next, self._primed = self._loader.submit(self._open, new, given), 0

    def convert_next(self, timeout_seconds: float) -> Converted | None:
        with self._arrived:
            size = self._block_samples
            if not self._arrived.wait_for(lambda: len(self._backlog) >= size, timeout_seconds):
                return None
            position, had_gap, self._has_gap = self._fed - len(self._backlog), self._has_gap, False
            block, self._backlog = self._backlog[:size], self._backlog[size:]
            given = self._given  # as it was when this block was heard
        started = time.perf_counter()
        if had_gap:
            self._complain()
        samples = self._push(self._playing, block, given)
        with self._changing:
            samples = self._switched(samples, block, given)
        if self.recording is not None:
            self.recording.append(samples)
        rate = self._rates[0]
        load = (time.perf_counter() - started) * rate / size
        heard_db = _db(block * 10 ** (self._playing.stream.settings.input_gain_db / 20))
        return Converted(
            samples, position - round(self.delay_seconds * rate), heard_db, _db(samples), load
        )

    def run(self, play: Callable[[Converted], None], is_over: Callable[[], bool]) -> None:
        gc.freeze()  # A full collection over torch's objects takes longer than the margin.
        try:
            while not is_over():
                if converted := self.convert_next(0.1):
                    play(converted)
        finally:
            gc.unfreeze()
            self._loader.shutdown(wait=False, cancel_futures=True)

    @property
    def _block_samples(self) -> int:
        return round(self.block_seconds * self._rates[0])

    def _complain(self) -> None:
        """Once, so that it does not cover other news."""
        if self._has_complained or self.dropped_blocks < _DROPS_BEFORE_NOTICE:
            return
        self._has_complained = True
        self._report(
            notice("This computer is not keeping up. Close other programs, or use longer blocks.")
            if not KINDS[self._playing.voice.kind].is_rvc
            else notice(
                "This computer is not keeping up. Close other programs, or use a light voice."
            )
        )

    def _push(self, opened: _Opened, block: Samples, given: Mapping[str, Any]) -> Samples:
        wanted = _settings(opened.choice, given)
        opened.stream.change(**wanted.model_dump(include=set(ADJUSTABLE)))
        return opened.stream.push(block)

    def _switched(self, old: Samples, block: Samples, given: Mapping[str, Any]) -> Samples:
        """Let a newly loaded voice hear a few blocks, then fade to it."""
        if (loading := self._next) is None or not loading.done():
            return old
        if error := loading.exception():
            self._give_up_change(error)
            return old
        new, self._primed = self._push(loading.result(), block, given), self._primed + 1
        if self._primed <= _PRIMING_BLOCKS:
            return old
        self._playing, self._next = loading.result(), None
        self._report(notice("Now playing {name}.", name=self._playing.voice.name))
        return crossfade(old, new)

    def _give_up_change(self, error: BaseException) -> None:
        """Later changes start from what is playing, and not from what was refused."""
        playing = self._playing
        adjusted = {name: value for name, value in self._given.items() if name in ADJUSTABLE}
        self._next, self._wanted, self._given = None, playing.choice, {**playing.given, **adjusted}
        self._report(
            notice(
                "{cause} Still playing {name}. To try the change on its own, stop and start again.",
                cause=explain(error),
                name=playing.voice.name,
            )
        )
        self._report(Outcome({"playing": self.voice}))

    def _look_up(self, voice: str) -> _Choice:
        workspace = self._runtime.workspace
        path = find_voice(voice, workspace)
        files = [stamp(file) for file in (path, find_index(path)) if file]
        return _Choice(voice, saved_settings(path, workspace), files)

    def _open(self, choice: _Choice, given: Mapping[str, Any], is_alone: bool = False) -> _Opened:
        runtime, settings = self._runtime, _settings(choice, given)
        voice = cached_voice(choice.voice, runtime.onnx_device, runtime.workspace)

        fresh = partial(voice.stream, *self._rates, **given)
        stream = fresh(report=self._report)
        if settings.block_ms:
            steps = max(round(settings.block_ms / 1000 / STEP_SECONDS), 1)
            fresh().push(np.zeros(round(steps * STEP_SECONDS * self._rates[0])))  # warms up
        else:
            info = voice.info
            costs = settings.pitch_method, settings.precision, len(settings.harmony)
            work = runtime, info.kind, info.sample_rate, *costs, bool(settings.denoise)
            steps = known_block_steps(work, fresh, info.name, self._report, is_alone)
        return _Opened(stream, steps, voice.info, choice, given)


def _settings(choice: _Choice, given: Mapping[str, Any]) -> LiveSettings:
    return with_saved(LiveSettings.of(**given), choice.saved, silent)


def _db(samples: Samples) -> float:
    power = np.square(np.nan_to_num(samples).clip(-4, 4)).mean()
    return round(float(10 * np.log10(power + 1e-10)), 1)
