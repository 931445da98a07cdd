"""A song's key and tuning, from its melody and from its band if there is one."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rvc.core.audio.mixing import resampled
from rvc.core.audio.spool import Spool
from rvc.core.settings.song_texts import MODES, NOTE_NAMES
from rvc_i18n import Message, message
from rvc_infer.pitch.notes import midi
from rvc_infer.pitch.track import Track

# How much is heard at each cent of the octave, from C up. It adds up to 1, or is all zeros.
Profile = np.ndarray

_CENTS = 1200
_SCALES = {"major": (0, 2, 4, 5, 7, 9, 11), "minor": (0, 2, 3, 5, 7, 8, 10)}
# Krumhansl and Kessler's ratings of how well each note fits a key.
_FITS = {
    "major": (6.35, 2.23, 3.48, 2.33, 4.38, 4.09, 2.52, 5.19, 2.39, 3.66, 2.29, 2.88),
    "minor": (6.33, 2.68, 3.52, 5.38, 2.60, 3.53, 2.54, 4.75, 3.98, 2.69, 3.34, 3.17),
}
_SCALE_WEIGHT = 3
# A key that was only guessed settles doubtful notes, and leaves a clear accidental alone.
_PULLS = {"chromatic": 0.0, "auto": 0.15}
_BAND_AGREEMENT, _SINGER_AGREEMENT = 0.1, 0.65
_STEADY_FRAMES, _STEADY_SEMITONES = 17, 0.15
_BAND_RATE_HZ, _BAND_WINDOW, _BAND_HZ = 8000, 4096, (100, 2000)
_QUIETEST_BAND = 0.01


@dataclass(frozen=True)
class Key:
    """Pitches are MIDI numbers, and all else is in semitones."""

    tonic: int
    mode: str
    tuning: float = 0  # of the band, from A = 440 Hz
    sung_off: float = 0  # by which the singer is off A = 440 Hz throughout
    pull: float = 1  # how much further a note of the scale may lie than another, and be chosen

    @property
    def scale(self) -> list[int]:
        return [(self.tonic + step) % 12 for step in _SCALES[self.mode]]

    @property
    def name(self) -> Message:
        note = NOTE_NAMES[self.tonic]
        is_major = self.mode == "major"
        return message("{note} major" if is_major else "{note} minor", note=note)

    def moved(self, semitones: float) -> Key:
        whole = round(semitones + self.tuning)
        return replace(
            self, tonic=(self.tonic + whole) % 12, tuning=semitones + self.tuning - whole
        )

    def correction(self, pitch: float) -> float:
        return self._meant(pitch, self.pull) + self.tuning - pitch

    def interval(self, pitch: float, step: int) -> float:
        """The semitones to a step of the scale, counted as musicians do: 3 is a third above."""
        if (degrees := int(np.sign(step)) * (abs(step) - 1)) % 7 == 0:
            return 12 * (degrees // 7)
        scale = _SCALES[self.mode]
        octave, note = divmod(self._meant(pitch, 1) - self.tonic, 12)
        octaves, degree = divmod(scale.index(note) + degrees, 7)
        return self.tonic + 12 * (octave + octaves) + scale[degree] - self._meant(pitch, self.pull)

    def _meant(self, pitch: float, pull: float) -> int:
        heard, scale = pitch - self.sung_off, self.scale
        near = range(round(heard) - 1, round(heard) + 2)
        return min(near, key=lambda note: abs(note - heard) + pull * (note % 12 not in scale))


def find_key(name: str, f0_hz: Track, band: Profile | None = None) -> Key:
    """`name` is the setting: auto, chromatic, or a key. Without a band, the tuning is 440 Hz."""
    melody, band = _melody_profile(f0_hz), np.zeros(_CENTS) if band is None else band
    tuning = _tuning(band, _BAND_AGREEMENT, 0)
    sung_off = _tuning(melody, _SINGER_AGREEMENT, tuning)
    if name not in _PULLS:
        note, mode = name.split()
        return Key(NOTE_NAMES.index(note), mode, tuning, sung_off)
    heard = _pitch_classes(melody, sung_off) + _pitch_classes(band, tuning)

    def fit(key: Key) -> float:
        if not np.ptp(heard):
            return 0
        likeness = np.corrcoef(np.roll(heard, -key.tonic), _FITS[key.mode])[0, 1]
        return float(likeness + _SCALE_WEIGHT * heard[key.scale].sum() / heard.sum())

    keys = (
        Key(tonic, mode, tuning, sung_off, _PULLS[name]) for mode in MODES for tonic in range(12)
    )
    return max(keys, key=fit)


def band_profile(band: Spool) -> Profile:
    """From the peaks of its spectrum."""
    from scipy import fft

    total, window = np.zeros(_CENTS), np.hanning(_BAND_WINDOW).astype(np.float32)
    low, high = (hz * _BAND_WINDOW // _BAND_RATE_HZ for hz in _BAND_HZ)
    for block in resampled(band, _BAND_RATE_HZ).blocks(64 * _BAND_WINDOW):
        mono = block.reshape(len(block), -1).mean(axis=1)
        frames = mono[: len(mono) // _BAND_WINDOW * _BAND_WINDOW].reshape(-1, _BAND_WINDOW)
        levels = np.log(np.abs(fft.rfft(frames * window))[:, low - 1 : high + 1] + 1e-9)
        before, top, after = levels[:, :-2], levels[:, 1:-1], levels[:, 2:]
        at = np.nonzero((top > before) & (top > after) & (top > np.log(_QUIETEST_BAND)))
        between = (before - after)[at] / (before - 2 * top + after)[at] / 2
        hz = (low + at[1] + between) * _BAND_RATE_HZ / _BAND_WINDOW
        total += _histogram(midi(hz), np.exp(top[at]))
    return np.asarray(total / max(total.sum(), 1e-9))


def _melody_profile(f0_hz: Track) -> Profile:
    """Only where the pitch holds still, once its vibrato is averaged out."""
    padded = np.pad(f0_hz, _STEADY_FRAMES)
    smooth = sliding_window_view(midi(padded), _STEADY_FRAMES).mean(axis=1)
    held = smooth[2:-2][np.abs(smooth[4:] - smooth[:-4]) < _STEADY_SEMITONES]
    return _histogram(held, np.ones(len(held))) / max(len(held), 1)


def _histogram(pitches: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.bincount(np.rint(100 * pitches).astype(int) % _CENTS, weights, _CENTS)


def _tuning(profile: Profile, agreement: float, usual: float) -> float:
    """Where within a semitone the notes gather, if they do, taken as near as can be to `usual`."""
    mean = profile @ np.exp(2j * np.pi * (np.arange(_CENTS) / 100 - usual))
    return usual + float(np.angle(mean)) / (2 * np.pi) if abs(mean) > agreement else usual


def _pitch_classes(profile: Profile, tuning: float) -> np.ndarray:
    return np.asarray(np.roll(profile, 50 - round(100 * tuning)).reshape(12, 100).sum(axis=1))
