"""Preparing 16 kHz input: its level, its rumble, and which of its frames hold any sound."""

import numpy as np
from numpy.typing import NDArray

from rvc.core.audio.resample import fit_length
from rvc.core.audio.spool import BLOCK_SAMPLES, Spool
from rvc_infer.frames import CONTENT_RATE_HZ, FRAME_SAMPLES

INPUT_PEAK = 0.95
HIGH_PASS_HZ = 48
_FILTER_MEMORY_SAMPLES = CONTENT_RATE_HZ // 2  # its response has fallen by 400 dB by then
_FILTER_EDGE_SAMPLES = 18

# Silence is judged against the recording's own peak, so that a quiet recording is not muted.
_SILENCE_BELOW_PEAK = 10 ** (-70 / 20)
_SILENCE_MARGIN_FRAMES = 5


def condition(audio: Spool) -> Spool:
    """Lower a peak above 0.95, then high-pass forwards and backwards."""
    from scipy import signal

    gain = INPUT_PEAK / max(audio.peak, INPUT_PEAK)
    numerator, denominator = signal.butter(5, HIGH_PASS_HZ, "high", fs=CONTENT_RATE_HZ)
    result = Spool(CONTENT_RATE_HZ)
    for start in range(0, len(audio), BLOCK_SAMPLES):
        first = max(start - _FILTER_MEMORY_SAMPLES, 0)
        block = audio.read(first, start + BLOCK_SAMPLES + _FILTER_MEMORY_SAMPLES) * np.float32(gain)
        edge = min(_FILTER_EDGE_SAMPLES, len(block) - 1)
        filtered = signal.filtfilt(numerator, denominator, block.astype(np.float64), padlen=edge)
        result.append(filtered[start - first :][:BLOCK_SAMPLES])
    return result


def audible_frames(audio: Spool, frames: int) -> NDArray[np.bool_]:
    """Mark the frames within 50 ms of any sound. The rest is digital silence, or nearly."""
    levels = [
        fit_length(block, len(block) + -len(block) % FRAME_SAMPLES)
        .reshape(-1, FRAME_SAMPLES)
        .std(1)
        for block in audio.blocks(FRAME_SAMPLES * 1000)
    ]
    sounding = fit_length(np.concatenate(levels) > audio.peak * _SILENCE_BELOW_PEAK, frames)
    nearby = np.convolve(sounding, np.ones(2 * _SILENCE_MARGIN_FRAMES + 1))
    return nearby[_SILENCE_MARGIN_FRAMES:-_SILENCE_MARGIN_FRAMES] > 0
