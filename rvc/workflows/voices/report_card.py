"""A voice's report card: how it sounds on someone else's speech, and what would help most."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import ClassVar

import numpy as np

from rvc.core.audio.decode import read_mono, read_recording
from rvc.core.audio.encode import CONVERTED_TAG, write_audio
from rvc.core.audio.resample import resample
from rvc.core.audio.spool import Spool
from rvc.core.events import Progress, Report, silent
from rvc.core.paths import StrPath
from rvc.core.task import StoredMessage, TaskResult
from rvc.core.workspace import Workspace
from rvc.voices.kinds import KINDS, kind_of
from rvc.voices.library import EXAMPLE_CLIP, find_voice
from rvc.voices.profile import PREVIEW, companion
from rvc.workflows.convert.task import ConversionTask, VoiceLike, voice_fields
from rvc.workflows.voices.previews import keep_as_preview, without_notices
from rvc.workflows.voices.speaker_speech import SpeakerSpeech, speech_of
from rvc_i18n import Message, message
from rvc_infer.frames import CONTENT_RATE_HZ
from rvc_train.dataset.recording_quality import measure

_CLOSE, _SIMILAR, _CLEAR, _UNDERSTOOD = 60, 30, 90, 70  # out of 100
_NOISY_DB, _CLIPPED_SHARE, _MUFFLED_HZ = 25, 0.001, 5000


class ReportCard(TaskResult):
    """Its one output is the preview. Printed, it is the card in words."""

    voice: str
    likeness: int | None  # 0 is a stranger and 100 the speaker; None without the speaker's speech
    clarity: int  # the percentage of the letters that a speech recogniser still hears
    advice: StoredMessage

    @property
    def preview(self) -> Path:
        return self.outputs[0]

    def lines(self) -> list[Message]:
        return [_likeness_in_words(self.likeness), _clarity_in_words(self.clarity), self.advice]

    def __str__(self) -> str:
        return "\n".join(map(str, self.lines()))


class ReportOnVoice(ConversionTask):
    kind: ClassVar[str] = "report"

    recordings: tuple[Path, ...] = ()  # of the speaker, where the voice does not lead to any

    def run(self, workspace: Workspace, report: Report) -> ReportCard:
        path, task = find_voice(self.voice, workspace), self.with_saved(workspace, silent)
        speaker = speech_of(path, self.recordings, task.settings.speaker, workspace)
        quiet = without_notices(report)
        audio = task.converter(workspace, quiet).convert(read_recording(EXAMPLE_CLIP), quiet).audio
        preview = workspace.output / "previews" / f"report-{task.recipe(workspace)}.wav"
        write_audio(preview, audio, comment=CONVERTED_TAG)
        with suppress(OSError):  # The voice may lie in a folder that is only read.
            keep_as_preview(preview, companion(path, PREVIEW, workspace))

        report(Progress("Listening to the voice"))
        from rvc.workflows.voices import judging
        from rvc_infer.runtime import Runtime

        runtime = Runtime.of(workspace, self.device)
        heard, source = (read_mono(each, CONTENT_RATE_HZ) for each in (preview, EXAMPLE_CLIP))
        clarity, likeness = round(100 * judging.clarity(heard, source, runtime, quiet)), None
        if speaker:
            own = resample(speaker.samples, speaker.rate, CONTENT_RATE_HZ)
            likeness = round(100 * judging.likeness(heard, own, runtime))
        return ReportCard(
            outputs=[preview],
            voice=self.voice,
            likeness=likeness,
            clarity=clarity,
            advice=advise(kind_of(path).name, likeness, clarity, speaker),
        )


def report_card(
    voice: VoiceLike,
    *recordings: StrPath,
    device: str = "auto",
    workspace: StrPath | None = None,
    report: Report = silent,
) -> ReportCard:
    """Judge a voice. A downloaded one needs `recordings` of its speaker to get a likeness."""
    fields, home = voice_fields(voice, device, workspace)
    return ReportOnVoice.of(recordings=recordings, **fields).run(home, report)


def advise(kind: str, likeness: int | None, clarity: int, speaker: SpeakerSpeech | None) -> Message:
    """Name one thing. Faults of the recordings come first, since nothing later mends them."""
    is_good = clarity >= _CLEAR and (likeness is None or likeness >= _CLOSE)
    if speaker and speaker.learnt_seconds:
        if fault := _fault_of(speaker):
            return fault
        if speaker.learnt_seconds < (wanted := KINDS[kind].enough_seconds) and not is_good:
            return message(
                "More speech would help most. It has {seconds} s, and {wanted} s would be better.",
                seconds=round(speaker.learnt_seconds),
                wanted=wanted,
            )
    if is_good:
        return message("Nothing needs mending. Let your ears decide.")
    if not (speaker and speaker.learnt_seconds):
        return message("Try another pitch or index rate, or another version of this voice.")
    if not (KINDS[kind].trainer or KINDS[kind].is_rvc):
        return message("Training would help most: give the Train tab ten minutes of this speaker.")
    return message(
        "Longer training would help most. Raise the epochs or the time limit, and go on."
    )


def _fault_of(speaker: SpeakerSpeech) -> Message | None:
    quality = measure(Spool.of([speaker.samples], speaker.rate), np.zeros(0))
    if quality.voice_db - quality.noise_db < _NOISY_DB:
        return message("A cleaner recording would help most: there is noise or music behind it.")
    if quality.clipped_share > _CLIPPED_SHARE:
        return message("A quieter recording would help most: this one is distorted.")
    if quality.bandwidth_hz < _MUFFLED_HZ:
        return message("A better microphone would help most: the recording has no treble.")
    return None


def _likeness_in_words(score: int | None) -> Message:
    if score is None:
        return message("How like the speaker it is cannot be told without a recording of them.")
    if score >= _CLOSE:
        return message("It sounds much like the speaker: {score} of 100.", score=score)
    if score >= _SIMILAR:
        return message("It sounds somewhat like the speaker: {score} of 100.", score=score)
    return message("It does not sound like the speaker yet: {score} of 100.", score=score)


def _clarity_in_words(score: int) -> Message:
    if score >= _CLEAR:
        return message("The words are clear: {score} of 100.", score=score)
    if score >= _UNDERSTOOD:
        return message("Some words are blurred: {score} of 100.", score=score)
    return message("The words are hard to make out: {score} of 100.", score=score)
