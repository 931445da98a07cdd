"""Where a vocal sits in its song: its level over time, its place between the speakers, its room."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from rvc.core.audio.loudness import loudness_lufs
from rvc.core.audio.mixing import framed, rms
from rvc.core.audio.spool import Spool

_FRAMES_PER_SECOND = 20
_LEVEL_FRAMES = 21  # It follows phrases, and leaves the syllables to the voice.
_PLACE_FRAMES = 41
_MOST_RIDING = 10 ** (9 / 20)
_QUIET_SHARE = 10 ** (-25 / 10)
_DRY, _WETTEST = 0.03, 0.8
_DECAY_FRAMES = 6
_DECAY_SECONDS = (0.4, 3.0)


@dataclass(frozen=True)
class Placement:
    lufs: float
    powers: np.ndarray  # for each frame
    places: np.ndarray  # from -1, which is left, to 1
    reverb: float  # beside the direct sound, as in a preset
    reverb_seconds: float

    @classmethod
    def of(cls, vocal: Spool, dry: Spool) -> Placement:
        """`dry` is what separation left of the stereo `vocal`, which may be all of it.

        The direct sound is the same in both channels but for its level. The rest is the room.
        """
        products = _products(vocal)
        (left, both), (_, right) = np.moveaxis(_smoothed(products, _PLACE_FRAMES), 0, -1)
        direct = np.hypot(left - right, 2 * both)
        places = (right - left) / (direct + _QUIET_SHARE * direct.mean() + 1e-20)
        diffuse = (left + right - direct).sum() / (direct.sum() + 1e-20)
        removed = (rms(vocal) / max(rms(dry), 1e-9)) ** 2 - 1
        reverb = min(float(np.sqrt(max(diffuse, removed, 0))), _WETTEST)
        powers = np.trace(products, axis1=1, axis2=2) / 2
        room = np.linalg.eigvalsh(products)[:, 0] if diffuse > removed else powers
        reverb = reverb if reverb > _DRY else 0
        return cls(loudness_lufs(vocal), powers, places.clip(-1, 1), reverb, _decay_seconds(room))

    def riding_gains(self, vocal: Spool) -> np.ndarray:
        """For each frame, the gain that has a mono vocal rise and fall as the old one did."""
        old, new = (
            _smoothed(each, _LEVEL_FRAMES) for each in (self.powers, _products(vocal)[:, 0, 0])
        )
        old, new = (each / (each.mean() + 1e-20) + _QUIET_SHARE for each in (old, new))
        return np.asarray(np.sqrt(old / new).clip(1 / _MOST_RIDING, _MOST_RIDING))


def hop_samples(audio: Spool) -> int:
    return audio.rate // _FRAMES_PER_SECOND


def _products(audio: Spool) -> np.ndarray:
    """Each frame's (channels, channels) mean products."""
    hop = hop_samples(audio)
    products = [frames.transpose(0, 2, 1) @ frames for frames in framed(audio, hop)]
    return np.concatenate(products, dtype=np.float64) / hop


def _smoothed(values: np.ndarray, frames: int) -> np.ndarray:
    from scipy import ndimage

    window = np.hanning(frames)
    return np.asarray(ndimage.convolve1d(values, window / window.sum(), axis=0))


def _decay_seconds(powers: np.ndarray) -> float:
    """A room's sound falls no faster than it decays, so its steepest falls give the rate."""
    levels = 10 * np.log10(_smoothed(powers.clip(0), 5) + 1e-20)
    falls = levels[:-_DECAY_FRAMES] - levels[_DECAY_FRAMES:]
    falls = falls[levels[:-_DECAY_FRAMES] > np.percentile(levels, 95) - 30]
    fall_db = max(np.percentile(falls, 93), 1) if len(falls) else 60
    return float(np.clip(60 / fall_db * _DECAY_FRAMES / _FRAMES_PER_SECOND, *_DECAY_SECONDS))
