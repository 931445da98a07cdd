"""Levels: that of the speech, and shaping the output's by silence and the input's envelope."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from rvc.core.audio.spool import BLOCK_SAMPLES, Samples, Spool


def power_of_speech(frame_powers: NDArray[np.floating]) -> float:
    """The power of the loud frames, whatever the share of pauses."""
    weights = np.sqrt(frame_powers, dtype=np.float64)
    return max(float(weights @ frame_powers / max(weights.sum(), 1e-20)), 1e-16)


def mute_silence(samples: Samples, audible: NDArray[np.bool_], keep: range) -> Samples:
    """Silence the frames of `keep` that are not audible, fading inside the audible ones."""
    around = audible[keep.start - 1 : keep.stop + 1]
    if around.all():
        return samples
    open_at_edge = around[:-1] & around[1:]
    positions = np.arange(len(samples)) * len(keep) / len(samples)
    gain = np.interp(positions, np.arange(len(open_at_edge)), open_at_edge)
    return (samples * gain).astype(np.float32)


def follow_envelope(output: Spool, source: Spool, mix: float, span: int) -> Iterator[Samples]:
    """Yield the output with its loudness moved towards the source's; `mix` 1 changes nothing.

    The envelopes are laid over the first `span` samples, and the last gain is held after them.
    """
    if mix == 1:
        yield from output.blocks()
        return
    wanted, found = _envelope(source, len(source)), _envelope(output, span)
    for start in range(0, len(output), BLOCK_SAMPLES):
        block = output.read(start, start + BLOCK_SAMPLES)
        share = (np.arange(start, start + len(block)) + 0.5) / span
        ratio = _stretched(wanted, share) / np.maximum(_stretched(found, share), 1e-6)
        yield (block * ratio ** (1 - mix)).astype(np.float32)


def _envelope(audio: Spool, length: int) -> np.ndarray:
    """RMS over one second, every half second, with zeros beyond the ends."""
    half = audio.rate // 2
    energies = [
        np.square(audio.read(start, min(start + half, length)), dtype=np.float64).sum()
        for start in range(0, length + 1, half)
    ]
    return np.sqrt(np.add(energies, [0, *energies[:-1]]) / (2 * half))


def _stretched(values: np.ndarray, share: np.ndarray) -> np.ndarray:
    return np.interp(share * len(values) - 0.5, np.arange(len(values)), values)
