"""Finding the frames that hold no sound, which are not rendered, and muting them."""

import numpy as np
from numpy.typing import NDArray

from rvc.core.audio.resample import fit_length
from rvc.core.audio.spool import Samples, Spool
from rvc_infer.frames import FRAME_SAMPLES

# Silence is judged against the recording's own peak, so that a quiet recording is not muted.
_SILENCE_BELOW_PEAK = 10 ** (-70 / 20)
_SILENCE_MARGIN_FRAMES = 5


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


def mute_silence(samples: Samples, audible: NDArray[np.bool_], keep: range) -> Samples:
    """Silence the frames of `keep` that are not audible, fading inside the audible ones."""
    around = audible[keep.start - 1 : keep.stop + 1]
    if around.all():
        return samples
    open_at_edge = around[:-1] & around[1:]
    positions = np.arange(len(samples)) * len(keep) / len(samples)
    gain = np.interp(positions, np.arange(len(open_at_edge)), open_at_edge)
    return (samples * gain).astype(np.float32)
