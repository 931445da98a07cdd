"""The network's input: an encoder's layers, and a mel spectrogram of the 16 kHz audio."""

import numpy as np
import torch
from torch import Tensor

from rvc.core.audio.spool import Samples
from rvc_infer.bands import mel_edges_hz, mel_filters
from rvc_infer.frames import CONTENT_RATE_HZ, FRAME_SAMPLES
from rvc_infer.spectral.statistics import power_of_speech

ENCODER = "wav2vec2"
LAYERS = (2, 4, 6)
MEL_BANDS = 40
MEL_WINDOW_SAMPLES = 400

_FFT_SIZE = 512
_FILTERS = mel_filters(mel_edges_hz(50, 7600, MEL_BANDS), CONTENT_RATE_HZ, _FFT_SIZE, False)
_MEL_FLOOR = 1e-7  # of the speech's power


def centred_mel_power(audio: Samples, frames: int) -> Tensor:
    """Give (frames, bands). A row sums to about its mean square."""
    wave = np.pad(audio, (MEL_WINDOW_SAMPLES // 2, 2 * MEL_WINDOW_SAMPLES))
    window = torch.hann_window(MEL_WINDOW_SAMPLES)
    pieces = torch.tensor(wave, dtype=torch.float32).unfold(0, MEL_WINDOW_SAMPLES, FRAME_SAMPLES)
    power = torch.fft.rfft(pieces * window, _FFT_SIZE).abs().square()
    bands: Tensor = power @ torch.from_numpy(_FILTERS).T
    return bands[:frames] / (window.square().sum() * _FFT_SIZE / 2)


def speech_power(mel: Tensor) -> float:
    return power_of_speech(mel.double().sum(1).numpy())


def log_mel(relative_power: Tensor) -> Tensor:
    return (relative_power + _MEL_FLOOR).log()
