"""A lead with its stretches, and its harmony. Each part is rendered on its own."""

import math
from dataclasses import dataclass, replace

import numpy as np

from rvc.core.audio.mixing import (
    at_rate,
    excerpt,
    pan_gains,
    rms,
    spliced,
    weighted_sum,
    with_gains,
)
from rvc.core.audio.spool import Spool
from rvc.core.errors import SettingsError
from rvc.core.events import Report, clock, notice
from rvc.core.settings.conversion import ConversionSettings
from rvc.core.settings.song_texts import Stretch
from rvc_infer.engine.parts import Conversion, Part, RenderPart
from rvc_infer.frames import FRAMES_PER_SECOND
from rvc_infer.pitch.automatic import is_singing
from rvc_infer.pitch.key import Key, Profile, find_key
from rvc_infer.pitch.notes import note_shifts
from rvc_infer.pitch.track import Track, transpose

_CONTEXT_SECONDS = 2
# No two singers are quite together, and that is what makes them sound like two.
_PANS = (-0.6, 0.6, 0.3, -0.3)
_LATE_SECONDS = (0.018, 0.027, 0.012, 0.022)
_WAVER_SEMITONES, _WAVER_FRAMES = 0.06, 60
_HOP_SAMPLES = 1024


@dataclass(frozen=True)
class Arrangement:
    lead: Conversion
    harmony: Spool | None  # stereo, at its level beside the lead
    key: Key  # as it is sung


def arrange(
    settings: ConversionSettings,
    seconds: float,
    render: RenderPart,
    report: Report,
    band: Profile | None = None,
) -> Arrangement:
    check_stretches(settings, seconds)
    plain = lead = render(Part(settings))
    key = find_key(settings.key, lead.source_hz, band)
    if (settings.tune or settings.harmony) and settings.key == "auto" and lead.source_hz.any():
        report(notice("The key seems to be {key}. If not, set it yourself.", key=key.name))
    for stretch in settings.each_stretch:
        if not stretch.is_original:
            lead = _with_stretch(lead, plain, stretch, settings, render)
    harmony = _harmony(plain, key, settings, render) if settings.harmony else None
    return Arrangement(lead, harmony, key.moved(lead.semitones))


def check_stretches(settings: ConversionSettings, seconds: float) -> None:
    for text, stretch in zip(settings.stretches, settings.each_stretch, strict=True):
        if stretch.start >= seconds:
            raise SettingsError(
                "The stretch {stretch} starts after the recording's end, at {time}. Remove it.",
                stretch=text,
                time=clock(seconds),
            )


def with_originals(audio: Spool, original: Spool | None, settings: ConversionSettings) -> Spool:
    """Put back the stretches that stay as they were, or silence. A later stretch prevails."""
    result, stretches = audio, settings.each_stretch
    for stretch in stretches if settings.keeps_originals else ():
        insert = original if stretch.is_original else audio
        result = spliced(result, insert, stretch.start, stretch.stop)
    return result


def _with_stretch(
    lead: Conversion,
    plain: Conversion,
    stretch: Stretch,
    settings: ConversionSettings,
    render: RenderPart,
) -> Conversion:
    first = max(math.floor(stretch.start) - _CONTEXT_SECONDS, 0)
    last = math.ceil(stretch.stop) + _CONTEXT_SECONDS
    frames = slice(first * FRAMES_PER_SECOND, last * FRAMES_PER_SECOND)
    mode = settings.pitch_mode if stretch.semitones is None else "off"
    if mode == "auto":  # A quick passage of a song would pass for speech, and leave the key.
        mode = "singing" if is_singing(plain.source_hz) else "speech"
    part = Part(
        settings.changed(semitones=stretch.semitones or 0, auto_pitch=mode),
        f"stretch {first} {last} {stretch.semitones} {mode}",
        stretch.voice,
        (first, last),
        lambda: (plain.source_hz[frames], plain.sung_hz[frames]),
    )
    done, old = render(part), excerpt(plain.audio, first, last)
    audio = weighted_sum((_level_with(old, done.audio), at_rate(done.audio, old.rate, len(old))))
    wanted_hz, own = lead.wanted_hz.copy(), np.arange(len(done.wanted_hz)) + frames.start
    is_new = (own >= stretch.start * FRAMES_PER_SECOND) & (own < stretch.stop * FRAMES_PER_SECOND)
    is_new &= own < len(wanted_hz)
    wanted_hz[own[is_new]] = done.wanted_hz[is_new]
    audio = spliced(lead.audio, audio, stretch.start, stretch.stop, first)
    return replace(lead, audio=audio, wanted_hz=wanted_hz)


def _harmony(lead: Conversion, key: Key, settings: ConversionSettings, render: RenderPart) -> Spool:
    parts, voices = [], settings.harmony_voices or ("",)
    gain = 10 ** (settings.harmony_level / 20) / math.sqrt(len(settings.harmony))
    for number, step in enumerate(settings.harmony):

        def melody(step: int = step, seed: int = number) -> tuple[Track, Track]:
            sung_hz = lead.sung_hz
            as_recorded = transpose(sung_hz, -lead.semitones)
            tuned = replace(
                key, sung_off=key.sung_off + settings.tune * (key.tuning - key.sung_off)
            )
            shifts = note_shifts(as_recorded, lambda pitch: tuned.interval(pitch, step))
            return lead.source_hz, sung_hz * 2 ** ((shifts + _wavering(len(shifts), seed)) / 12)

        voice = voices[number % len(voices)]
        mode = "singing" if voice and settings.auto_pitch != "off" else "off"
        seed = (settings.seed + number + 1) % 2**32
        own = settings.changed(semitones=0, auto_pitch=mode, seed=seed)
        audio = render(Part(own, f"harmony {number} {step} {key}", voice, None, melody)).audio
        late = Spool.of([np.zeros(round(_LATE_SECONDS[number] * audio.rate))], audio.rate)
        for block in audio.blocks():
            late.append(block)
        gains = gain * _level_with(lead.audio, audio) * pan_gains(np.array([_PANS[number]]))
        parts.append(
            with_gains(at_rate(late, lead.audio.rate, len(lead.audio)), gains, _HOP_SAMPLES)
        )
    return weighted_sum(*((1, part) for part in parts))


def _wavering(frames: int, seed: int) -> Track:
    points = np.random.default_rng(seed).uniform(-1, 1, frames // _WAVER_FRAMES + 2)
    return _WAVER_SEMITONES * np.interp(
        np.arange(frames) / _WAVER_FRAMES, range(len(points)), points
    )


def _level_with(model: Spool, audio: Spool) -> float:
    return rms(model) / max(rms(audio), 1e-9)
