"""One conversion, for every kind of voice: pitch, segments, rendering, level and length."""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import torch

from rvc.core.audio.decode import Recording
from rvc.core.audio.levels import limit_peak
from rvc.core.audio.mixing import weighted_sum
from rvc.core.audio.resample import fit_blocks, resample_blocks
from rvc.core.audio.spool import Samples, Spool
from rvc.core.errors import SettingsError, VoiceError
from rvc.core.events import Progress, Report, notice, silent
from rvc.core.processes import release_freed_memory
from rvc.core.settings.conversion import ConversionSettings
from rvc.voices.info import VoiceInfo
from rvc_infer.engine.chunking import Chunking, plan_segments
from rvc_infer.engine.rendering import Renderer, Segment
from rvc_infer.frames import FRAME_SAMPLES, FRAMES_PER_SECOND, content_frames
from rvc_infer.pitch.automatic import Register
from rvc_infer.pitch.following import (
    choose_semitones,
    lacks_pitch_range,
    track_recording,
    wanted_pitch,
    warn_of_ceiling,
)
from rvc_infer.pitch.methods import load_tracker
from rvc_infer.pitch.pitch_file import overwrite_pitch, read_pitch_file
from rvc_infer.pitch.track import Track
from rvc_infer.runtime import Runtime
from rvc_infer.stages.conditioning import INPUT_PEAK, audible_frames, condition
from rvc_infer.stages.loudness import follow_envelope, mute_silence

_Settings = TypeVar("_Settings", bound=ConversionSettings)

_TF32_AT_FIRST = torch.backends.cudnn.allow_tf32
_exact_runs: set[object] = set()


@dataclass(frozen=True)
class Pitch:
    """Tracks of a whole recording, 100 values a second."""

    source_hz: Track
    wanted_hz: Track
    semitones: float


class Pipeline:
    """Making one loads the models and checks the settings; it can then convert many recordings."""

    def __init__(
        self,
        renderer: Renderer,
        runtime: Runtime,
        settings: ConversionSettings,
        report: Report,
        chunking: Chunking = Chunking(),  # noqa: B008 - frozen
    ) -> None:
        self.voice, self.chunking = renderer.info, chunking
        self.settings = settings = with_known_speaker(settings, self.voice, report)
        self._fills = settings.fill_unvoiced or self.voice.fills_unvoiced
        self._device = runtime.device
        self.timings = dict.fromkeys(("pitch", "features", "rendering"), 0.0)  # of all runs, in s
        self._lap_began = 0.0
        self._curve = read_pitch_file(settings.pitch_file, report) if settings.pitch_file else None
        self._render = renderer.prepare(settings, report)
        self._tracker = None
        if self.voice.uses_pitch:
            self._tracker = load_tracker(
                runtime, settings.pitch_method, settings.filter_radius, settings.precision, report
            )
            if settings.auto_pitch != "off" and self.voice.pitch_range is None:
                report(lacks_pitch_range(self.voice))
        elif settings.semitones or settings.pitch_file:
            report(notice("{name} has no pitch input, so it ignores pitch.", name=self.voice.name))

    def measure(self, recording: Recording) -> Register | None:
        if self._tracker is None:
            return None
        with torch.inference_mode():
            f0_hz = track_recording(
                condition(recording.audio), self._tracker, self.chunking, silent
            )
        return Register.of(f0_hz[self.chunking.context_frames : -self.chunking.context_frames])

    def run(
        self, recording: Recording, report: Report, speaker: Register | None = None
    ) -> tuple[Spool, Pitch]:
        """Convert 16 kHz audio. The result is exactly as long as the recording's source.

        Automatic pitch goes by the `speaker`'s register, else by this recording's own.
        """
        audio = condition(recording.audio)
        with torch.inference_mode(), self._arithmetic():
            self._lap_began = time.perf_counter()
            pitch = self._follow_pitch(audio, speaker, report)
            self._lap("pitch")
            segments = self._render_segments(recording.audio, audio, pitch, report)
            rendered = Spool.of(segments, self.voice.sample_rate)
        release_freed_memory()
        context = self.chunking.context_frames
        unpadded = slice(context, -context)
        return self._finish(rendered, audio, recording), Pitch(
            pitch.source_hz[unpadded], pitch.wanted_hz[unpadded], pitch.semitones
        )

    def _follow_pitch(self, audio: Spool, speaker: Register | None, report: Report) -> Pitch:
        """The tracks include the context before and after the recording."""
        context = self.chunking.context_frames
        if self._tracker is None:
            unvoiced = np.zeros(len(audio) // FRAME_SAMPLES + 2 * context)
            return Pitch(unvoiced, unvoiced, 0)
        source_hz = track_recording(audio, self._tracker, self.chunking, report)
        if not self._tracker.follows_extremes:
            warn_of_ceiling(source_hz[context:-context], report)
        register = speaker or Register.of(source_hz[context:-context])
        semitones = choose_semitones(register, self.voice, self.settings, report)
        wanted_hz = wanted_pitch(source_hz, semitones, self._fills)
        if self._curve is not None:
            wanted_hz = overwrite_pitch(wanted_hz, self._curve, context)
        return Pitch(source_hz, wanted_hz, semitones)

    def _render_segments(
        self, unfiltered: Spool, audio: Spool, pitch: Pitch, report: Report
    ) -> Iterator[Samples]:
        context = self.chunking.context_frames
        margin = context * FRAME_SAMPLES
        plan = plan_segments(audio, self.chunking)
        total = plan[-1].stop
        audible = np.pad(audible_frames(unfiltered, total), context, mode="edge")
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
                source_f0_hz=pitch.source_hz[span],
                f0_hz=pitch.wanted_hz[span],
                audible=audible[span],
                keep=range(context, context + len(frames)),
                seed=int(np.random.SeedSequence([self.settings.seed, number]).generate_state(1)[0]),
                advance=advance,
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
        release_freed_memory()
        samples = self._render(segment)
        if not np.isfinite(samples).all():
            raise VoiceError(
                "{name} gave samples that are not numbers. Set the precision to exact; if that "
                "does not help, the voice is broken.",
                name=self.voice.name,
            )
        return mute_silence(samples, segment.audible, keep)

    def _finish(self, rendered: Spool, source: Spool, recording: Recording) -> Spool:
        # RVC's output ends up to 25 ms early, and it measures loudness over that shorter length.
        span = max(2 * content_frames(len(source)), 1) * rendered.rate // FRAMES_PER_SECOND
        levelled = follow_envelope(rendered, source, self.settings.envelope_mix, span)
        rate = self.settings.output_rate or rendered.rate
        resampled = resample_blocks(levelled, rendered.rate, rate)
        audio = Spool.of(fit_blocks(resampled, max(round(recording.seconds * rate), 1)), rate)
        depth = recording.media and (self.settings.depth or recording.media.depth)
        if depth == "float" and recording.audio.peak > 1:  # It was turned down only to be heard.
            return weighted_sum((recording.audio.peak / INPUT_PEAK, audio))
        return limit_peak(audio)

    def _arithmetic(self) -> AbstractContextManager[None]:
        exact_on_cuda = self._device.type == "cuda" and self.settings.precision == "exact"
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


def with_known_speaker(settings: _Settings, voice: VoiceInfo, report: Report) -> _Settings:
    # The original's README asks for speaker 1, and so do the scripts that grew from it.
    if settings.speaker and voice.speakers == 1:
        report(notice("{name} has one speaker, so that one is used.", name=voice.name))
        return settings.changed(speaker=0)
    if settings.speaker >= voice.speakers:
        raise SettingsError(
            "{name} has no speaker {speaker}. Choose one from 0 to {last}.",
            name=voice.name,
            speaker=settings.speaker,
            last=voice.speakers - 1,
        )
    return settings
