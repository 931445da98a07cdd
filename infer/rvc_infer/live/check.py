"""The sound check: it hears the room and then a sentence, plays that back, and says what is wrong.

It needs no voice and no torch, so the app's own process runs it.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from rvc.core.audio.resample import resample
from rvc.core.audio.spool import Samples
from rvc.core.events import Progress, Report
from rvc_i18n import Message, message
from rvc_infer.frames import CONTENT_RATE_HZ, FRAME_SAMPLES

# The names of virtual cables. The page reads this pattern too.
CABLE = r"\bcable\b|voicemeeter|blackhole|soundflower|loopback|^rvc$"

_SETTLED_SECONDS = 0.4  # The click that started the check is over by then.
_ROOM_UNTIL_SECONDS, _SPEECH_UNTIL_SECONDS, _ALL_SECONDS = 1.6, 4.6, 9.2
_NO_SIGNAL_DB = -70
_LEAST_SPEECH_OVER_ROOM_DB = 8
_CLIPPED_LEVEL, _CLIPPED_SHARE = 0.98, 0.0005
_QUIET_ROOM_DB, _CLEAR_OF_ROOM_DB = -60, 30
_GATE_OVER_ROOM_DB, _GATE_UNDER_SPEECH_DB, _LOWEST_GATE_DB = 6, 15, -70
_CLEANED_DB = 10  # The gate hears the room after clean-up, which takes at least this much off.
_CHIRP_SECONDS, _CHIRP_HZ, _CHIRP_PEAK = 0.3, (300, 3500), 0.1
_FAINTEST_ECHO = 0.01  # Below this share of what was played, it is only a headphone's leak.
_ECHO_OVER_CHANCE = 8


@dataclass(frozen=True)
class Finding:
    code: str
    message: Message
    status: Literal["ok", "note", "problem"] = "note"


@dataclass(frozen=True)
class Verdict:
    findings: list[Finding]
    settings: dict[str, float]  # to be used from now on


class SoundCheck:
    def __init__(self, input_rate: int, output_rate: int, report: Report) -> None:
        self._rate, self._output_rate, self._report = input_rate, output_rate, report
        self._heard: list[Samples] = []
        self._count = 0
        report(Progress("Stay quiet for a moment"))

    @property
    def is_done(self) -> bool:
        return self._count >= _ALL_SECONDS * self._rate

    def hear(self, samples: Samples) -> Samples | None:
        """Take the microphone's next samples. Once, it returns sound that is to be played."""
        before, self._count = self._count, self._count + len(samples)
        if len(samples):
            self._heard.append(np.nan_to_num(samples).clip(-4, 4))
        if before < _ROOM_UNTIL_SECONDS * self._rate <= self._count:
            self._report(Progress("Now say a sentence"))
        if not before < _SPEECH_UNTIL_SECONDS * self._rate <= self._count:
            return None
        self._report(Progress("Listen: this is your microphone"))
        said = self._between(_ROOM_UNTIL_SECONDS, _SPEECH_UNTIL_SECONDS)
        return np.append(_chirp(self._output_rate), resample(said, self._rate, self._output_rate))

    def verdict(self, outputs: Sequence[str], chosen: str, input_gain_db: float = 0) -> Verdict:
        """`outputs` names every output device, and `chosen` the one that the voice goes to."""
        said = self._between(_ROOM_UNTIL_SECONDS, _SPEECH_UNTIL_SECONDS)
        room = self._levels_db(self._between(_SETTLED_SECONDS, _ROOM_UNTIL_SECONDS))
        levels = np.percentile(room, 75), np.percentile(self._levels_db(said), 90)
        findings, settings = _judge_levels(*(float(each) + input_gain_db for each in levels))
        if np.mean(np.abs(said) >= _CLIPPED_LEVEL) > _CLIPPED_SHARE:
            clips = message(
                "The microphone is so loud that it clips. Turn it down in your system's sound "
                "settings, or move back."
            )
            findings.insert(0, Finding("clipping", clips, "problem"))
        if _holds_chirp(self._between(_SPEECH_UNTIL_SECONDS, _ALL_SECONDS), self._rate):
            echo = message(
                "There is an echo: the microphone hears what is played. Wear headphones, or turn "
                "the speakers down."
            )
            findings.insert(0, Finding("echo", echo, "problem"))
        return Verdict(findings + _judge_cable(outputs, chosen), settings)

    def _between(self, start_seconds: float, stop_seconds: float) -> Samples:
        span = slice(round(start_seconds * self._rate), round(stop_seconds * self._rate))
        return np.concatenate(self._heard)[span]

    def _levels_db(self, samples: Samples) -> np.ndarray:
        """Of each frame, as the gate hears it: at 16 kHz, and without an offset."""
        content = resample(samples, self._rate, CONTENT_RATE_HZ)
        frames = np.resize(content, (len(content) // FRAME_SAMPLES, FRAME_SAMPLES))
        return np.asarray(10 * np.log10(frames.var(axis=1) + 1e-12))


def is_cable(name: str) -> bool:
    return bool(re.search(CABLE, name, re.IGNORECASE))


def _judge_levels(room_db: float, speech_db: float) -> tuple[list[Finding], dict[str, float]]:
    if speech_db < _NO_SIGNAL_DB:
        said = message(
            "No signal comes from the microphone. See that it is plugged in and switched on, or "
            "choose another."
        )
        return [Finding("no_signal", said, "problem")], {}
    if speech_db - room_db < _LEAST_SPEECH_OVER_ROOM_DB:
        said = message(
            "Your voice was no louder than the room. Move closer to the microphone, and check "
            "again."
        )
        return [Finding("no_speech", said, "problem")], {}
    is_noisy = room_db > max(_QUIET_ROOM_DB, speech_db - _CLEAR_OF_ROOM_DB)
    over_room_db = room_db + _GATE_OVER_ROOM_DB - _CLEANED_DB * is_noisy
    gate_db = round(
        np.clip(min(over_room_db, speech_db - _GATE_UNDER_SPEECH_DB), _LOWEST_GATE_DB, 0)
    )
    said = message("Your voice is heard. The noise gate is now at {level} dB.", level=gate_db)
    if not is_noisy:
        return [Finding("gate", said, "ok")], {"gate_db": gate_db}
    noisy = message("The room is noisy, so noise suppression is now on. It adds 50 ms of delay.")
    return [Finding("gate", said, "ok"), Finding("noise", noisy)], {
        "gate_db": gate_db,
        "denoise": 1,
    }


def _judge_cable(outputs: Sequence[str], chosen: str) -> list[Finding]:
    if is_cable(chosen):
        return []
    if cable := next(filter(is_cable, outputs), None):
        said = message("For Discord, OBS or a game, choose {name} as the output.", name=cable)
        return [Finding("cable_unused", said)]
    said = message(
        "No virtual cable was found. Discord, OBS and games need one to hear the new voice: "
        "install VB-Audio Virtual Cable on Windows, or BlackHole on a Mac."
    )
    return [Finding("no_cable", said)]


def _chirp(rate: int) -> Samples:
    seconds, (low, high) = np.arange(round(_CHIRP_SECONDS * rate)) / rate, _CHIRP_HZ
    turns = seconds * (low + (high - low) * seconds / (2 * _CHIRP_SECONDS))
    return np.float32(_CHIRP_PEAK) * (np.hanning(len(turns)) * np.sin(2 * np.pi * turns)).astype(
        "f"
    )


def _holds_chirp(heard: Samples, rate: int) -> bool:
    """A matched filter turns the chirp into one sharp peak, and smears any other sound."""
    chirp = _chirp(rate)
    spectrum = np.fft.rfft(heard) * np.fft.rfft(chirp, len(heard)).conj()
    match = np.abs(np.fft.irfft(spectrum)) / np.square(chirp).sum()
    peak, reach = int(match.argmax()), len(chirp) // 3
    chance = np.sqrt(np.square(match[max(peak - reach, 0) : peak + reach]).mean())
    return bool(match[peak] > max(_FAINTEST_ECHO, _ECHO_OVER_CHANCE * chance))
