"""Converting whole recordings, in segments, for every kind of voice."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from rvc.core.audio.channels import to_stereo
from rvc.core.audio.decode import Recording
from rvc.core.audio.levels import limit_peak
from rvc.core.audio.loudness import at_loudness
from rvc.core.audio.mixing import at_rate, excerpt, resampled, weighted_sum
from rvc.core.audio.resample import fit_length
from rvc.core.audio.spool import Samples, Spool
from rvc.core.events import Progress, Report, notice, silent
from rvc.core.feature_cache import remembered
from rvc.core.presets import load_preset
from rvc.core.processes import release_freed_memory
from rvc.core.settings.conversion import ConversionSettings
from rvc_infer.accel.mapped import release_idle_memory
from rvc_infer.engine.arrangement import Arrangement, arrange, with_originals
from rvc_infer.engine.chain import Chain
from rvc_infer.engine.chunking import Chunking, plan_segments
from rvc_infer.engine.parts import Conversion, Part
from rvc_infer.engine.rendering import Renderer, Segment, checked
from rvc_infer.engine.silence import audible_frames, mute_silence
from rvc_infer.engine.tracking import track_recording
from rvc_infer.frames import CONTENT_RATE_HZ, FRAME_SAMPLES, FRAMES_PER_SECOND
from rvc_infer.pitch.automatic import Register
from rvc_infer.pitch.key import Profile
from rvc_infer.pitch.methods import load_tracker
from rvc_infer.pitch.pitch_file import read_pitch_file
from rvc_infer.pitch.track import Track
from rvc_infer.runtime import Runtime
from rvc_infer.stages.stage import Run

_NEAR_CEILING_HZ = 950
_NEAR_CEILING_FRAMES = 8
_TF32_AT_FIRST = torch.backends.cudnn.allow_tf32
_exact_runs: set[object] = set()


class Converter:
    """Get one from `Voice.converter`. It holds the loaded models, and converts many recordings."""

    def __init__(
        self,
        renderer: Renderer,
        runtime: Runtime,
        settings: ConversionSettings,
        report: Report,
        chunking: Chunking,
        for_part: Callable[[Part, Report], "Converter"],
    ) -> None:
        self._for_part = for_part
        self.voice, self.settings = renderer.info, settings
        self.timings = dict.fromkeys(("pitch", "features", "rendering"), 0.0)  # of all runs, in s
        self._runtime, self._chunking, self._lap_began = runtime, chunking, 0.0
        self._own = slice(chunking.context_frames, -chunking.context_frames)
        # These are refused before any model loads.
        load_preset(settings.effects, workspace=runtime.workspace)
        if settings.pitch_file:
            read_pitch_file(settings.pitch_file, report)
        self._render, self._tracker = renderer.prepare(settings, report), None
        if self.voice.uses_pitch:
            self._tracker = load_tracker(
                runtime, settings.pitch_method, settings.filter_radius, settings.precision, report
            )

    def measure(self, recording: Recording) -> Register | None:
        chain = Chain(Run(self.voice, self._runtime, silent), recording.audio.rate)
        return Register.of(self._track(self._hear(recording, chain)[1], silent)[self._own])

    def convert(
        self, recording: Recording, report: Report, speaker: Register | None = None
    ) -> Conversion:
        """The result is exactly as long as the recording.

        Automatic pitch goes by the `speaker`'s register, else by this recording's own.
        """

        def render(part: Part) -> Conversion:
            return self.render(recording, part, report, speaker)

        parts = arrange(self.settings, recording.seconds, render, report)
        return self.finish(parts, recording, report)

    def render(
        self,
        recording: Recording,
        part: Part,
        report: Report,
        speaker: Register | None = None,
        band: Profile | None = None,
    ) -> Conversion:
        """Return one part, dry and mono."""
        if not part.name:
            return self._sing(recording, Run(self.voice, self._runtime, report, speaker, band))
        if part.seconds:
            audio = excerpt(recording.audio, *part.seconds)
            recording = replace(recording, audio=audio, seconds=audio.seconds)
        singer = self._for_part(part, report)
        melody = part.melody() if part.melody and self._tracker else None
        run = Run(singer.voice, self._runtime, report, melody and Register.of(melody[1]))
        return singer._sing(recording, replace(run, is_lead=False), melody)

    def finish(self, parts: Arrangement, recording: Recording, report: Report) -> Conversion:
        """Mix the lead and its harmony, with the effects and at the loudness."""
        settings, audio = self.settings, parts.lead.audio
        if parts.harmony:
            audio = weighted_sum((1, to_stereo(audio)), (1, parts.harmony))
        chain = Chain(Run(self.voice, self._runtime, report), recording.audio.rate)
        audio = chain.whole("mix", audio, recording.audio, settings)
        if settings.keeps_originals:
            original = at_rate(recording.audio, audio.rate, len(audio))
            original = to_stereo(original) if audio.channels == 2 else original
            audio = with_originals(audio, original, settings)
        if settings.loudness is not None:
            audio = at_loudness(audio, settings.loudness, report)
        elif not self._keeps_level(recording):
            audio = limit_peak(audio)
        return replace(parts.lead, audio=audio)

    def _keeps_level(self, recording: Recording) -> bool:
        is_float = recording.media and (self.settings.depth or recording.media.depth) == "float"
        return bool(is_float and recording.audio.peak > 1)

    def _sing(
        self, recording: Recording, run: Run, melody: tuple[Track, Track] | None = None
    ) -> Conversion:
        settings, report, chain = self.settings, run.report, Chain(run, recording.audio.rate)
        unfiltered, audio = self._hear(recording, chain)
        with torch.inference_mode(), self._arithmetic():
            self._lap_began = time.perf_counter()
            if melody:
                frames, context = len(audio) // FRAME_SAMPLES, self._chunking.context_frames
                fitted = (fit_length(each, max(frames, 1)) for each in melody)
                run.heard_hz, wanted_hz = (np.pad(each, context, "reflect") for each in fitted)
                settings = settings.changed(tune=0, pitch_file=None)  # The melody has had them.
            else:
                run.heard_hz = wanted_hz = self._track(audio, report)
            for stage in chain.pitch if self._tracker else ():
                wanted_hz = stage.whole(wanted_hz, self._own, settings)
            self._lap("pitch")
            segments = self._render_segments(unfiltered, audio, run.heard_hz, wanted_hz, report)
            rendered = Spool.of(segments, self.voice.sample_rate)
        release_freed_memory()
        rendered = chain.whole("output", rendered, audio, settings)
        rate = settings.output_rate or rendered.rate
        output = at_rate(rendered, rate, max(round(recording.seconds * rate), 1))
        if self._keeps_level(recording):
            output = weighted_sum((1 / run.gain, output))
        return Conversion(output, run.semitones, run.heard_hz[self._own], wanted_hz[self._own])

    def _hear(self, recording: Recording, chain: Chain) -> tuple[Spool, Spool]:
        """Return the input at 16 kHz, before and after the stages at that rate."""
        nothing = Spool(CONTENT_RATE_HZ)
        audio = chain.whole("input", recording.audio, nothing, self.settings)
        unfiltered = resampled(audio, CONTENT_RATE_HZ)
        return unfiltered, chain.whole("content", unfiltered, nothing, self.settings)

    @torch.inference_mode()
    def _track(self, audio: Spool, report: Report) -> Track:
        if self._tracker is None:
            return np.zeros(len(audio) // FRAME_SAMPLES + 2 * self._chunking.context_frames)
        tracker, workspace = self._tracker, self._runtime.workspace

        def track(piece: Samples) -> Track:
            return remembered(workspace, piece, tracker.identity, lambda: tracker(piece))

        f0_hz = track_recording(audio, track, self._chunking, report)
        is_high = np.count_nonzero(f0_hz[self._own] > _NEAR_CEILING_HZ) >= _NEAR_CEILING_FRAMES
        if is_high and not self._tracker.follows_extremes:
            report(
                notice(
                    "This recording reaches the top of the range that this pitch method follows "
                    "(about 1100 Hz). The method auto follows higher notes."
                )
            )
        return f0_hz

    def _render_segments(
        self, unfiltered: Spool, audio: Spool, source_hz: Track, wanted_hz: Track, report: Report
    ) -> Iterator[Samples]:
        context = self._chunking.context_frames
        margin = context * FRAME_SAMPLES
        plan = plan_segments(audio, self._chunking)
        total = plan[-1].stop
        audible = np.pad(audible_frames(unfiltered, total), context, mode="edge")
        memory: dict[str, Any] = {}
        for number, frames in enumerate(plan):
            # A renderer first reports when it has the features.
            stages = iter(("rendering", "features"))

            def advance(
                share: float, frames: range = frames, stages: Iterator[str] = stages
            ) -> None:
                self._lap(next(stages, "rendering"))
                report(Progress("Converting", frames.start + share * len(frames), total))

            advance(0)
            stop = len(audio) if frames.stop == total else (frames.stop + 1) * FRAME_SAMPLES
            samples = audio.read_reflected(frames.start * FRAME_SAMPLES - margin, stop + margin)
            span = slice(frames.start, frames.start + len(samples) // FRAME_SAMPLES)
            segment = Segment(
                audio=samples,
                source_f0_hz=source_hz[span],
                f0_hz=wanted_hz[span],
                audible=audible[span],
                keep=range(context, context + len(frames)),
                seed=int(np.random.SeedSequence([self.settings.seed, number]).generate_state(1)[0]),
                advance=advance,
                memory=memory,
            )
            yield self._render_segment(segment)
        self._lap("rendering")
        report(Progress("Converting", total, total))

    def _lap(self, stage: str) -> None:
        began, self._lap_began = self._lap_began, time.perf_counter()
        self.timings[stage] += self._lap_began - began

    def _render_segment(self, segment: Segment) -> Samples:
        keep = segment.keep
        if not segment.audible[keep.start : keep.stop].any():
            return np.zeros(len(keep) * self.voice.sample_rate // FRAMES_PER_SECOND, np.float32)
        release_idle_memory()
        return mute_silence(checked(self._render(segment), self.voice), segment.audible, keep)

    def _arithmetic(self) -> AbstractContextManager[None]:
        exact_on_cuda = self._runtime.device.type == "cuda" and self.settings.precision == "exact"
        return _without_tf32(object()) if exact_on_cuda else nullcontext()


@contextmanager
def _without_tf32(run: object) -> Iterator[None]:
    """cuDNN rounds float32 to ten bits unless told not to, and one switch serves all threads."""
    _exact_runs.add(run)
    torch.backends.cudnn.allow_tf32 = False
    try:
        yield
    finally:
        _exact_runs.discard(run)
        torch.backends.cudnn.allow_tf32 = _TF32_AT_FIRST and not _exact_runs
