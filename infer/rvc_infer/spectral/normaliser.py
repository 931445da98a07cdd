"""Giving the input's envelope a voice's vocal tract length and average spectrum.

The result says every sound of every language as the input did, and is only roughly like the voice.
"""

from functools import cache

import numpy as np
from scipy.fft import dct

from rvc_infer.spectral import statistics, world
from rvc_infer.spectral.source import Source
from rvc_infer.spectral.statistics import Gaussian, RunningGaussian, RunningMean
from rvc_infer.spectral.world import INPUT_BANDS_HZ, Bands

_TRACT_RATIOS = np.exp(np.linspace(-0.27, 0.27, 19))
_FORMANT_CEPSTRA = slice(2, 20)  # without level and tilt
_EDGE_BANDS = 6
_FADING_BANDS = (92, 108)  # 12 to 20 kHz, where the input says ever less about the sound
_RESAMPLER_EDGE_HZ = 7500
_NARROWEST_HZ = 3000
_STRONGEST_COLOUR = 6  # in natural-log power: 26 dB


class Normaliser:
    """It learns from the frames that are played, and so serves one recording or one stream."""

    def __init__(self, vowels: Gaussian) -> None:
        self._vowels = vowels
        self._speech, self._pairs, self._guide = RunningGaussian(), RunningGaussian(), RunningMean()
        self.bands = _sounding_bands(np.zeros(len(INPUT_BANDS_HZ)))
        self._ratio, self._trust, self._renewal = 1.0, 0.0, statistics.Renewal()

    @property
    def bandwidth_hz(self) -> float:
        """The input's, which for a telephone is under 4 kHz."""
        return float(INPUT_BANDS_HZ[self.bands - 1])

    def __call__(self, source: Source, guide: Bands) -> Bands:
        """`guide` is how the voice might say the same. It fills the bands that the input lacks."""
        played, gain = source.played, source.gain
        heard, weights = source.envelope[played], source.weights[played]
        speech = self._speech.add(heard, weights, gain)
        wanted = self._guide.add(weights @ guide[played], float(weights.sum()), gain)
        both = np.hstack([heard, guide[played, : heard.shape[1]]])
        pairs = self._pairs.add(both, source.vowel_weights[played], gain)
        if self._renewal.is_due(float(weights.sum()), speech.frames):
            self._measure(source, speech, pairs)

        bands = self.bands
        offset = wanted[:bands] - world.warp(speech.mean[None, :bands], self._ratio)[0]
        usual = np.median(offset)
        offset = usual + self._trust * (offset - usual).clip(-_STRONGEST_COLOUR, _STRONGEST_COLOUR)
        difference = world.warp(source.envelope[:, :bands], self._ratio) + offset - guide[:, :bands]
        edge = difference[:, -_EDGE_BANDS:].mean(axis=1, keepdims=True)
        fading = np.interp(np.arange(bands, guide.shape[1]), _FADING_BANDS, (1, 0))
        difference = np.hstack([difference, np.minimum(edge, edge * fading)])
        return np.asarray(guide + difference, dtype=np.float32)

    def _measure(self, source: Source, speech: Gaussian, pairs: Gaussian) -> None:
        loud = speech.mean + 2 * np.sqrt(speech.covariance.diagonal().clip(0))
        self.bands = bands = _sounding_bands(loud)
        variety = speech.variety(bands) / self._vowels.variety(bands)
        self._trust = source.trust(speech.frames, variety)
        self._ratio = _tract_ratio(pairs, bands) ** (self._trust * min(pairs.frames / 10, 1))


def _sounding_bands(loud: np.ndarray) -> int:
    sounding = (loud > loud.max() - world.EMPTY_BAND_DEPTH) | (INPUT_BANDS_HZ < _NARROWEST_HZ)
    return int(np.flatnonzero(sounding & (INPUT_BANDS_HZ < _RESAMPLER_EDGE_HZ))[-1]) + 1


def _tract_ratio(pairs: Gaussian, bands: int) -> float:
    """The frequency warp under which the input's formants move most like the guide's."""
    warped, guide = _formants(bands), slice(len(INPUT_BANDS_HZ), len(INPUT_BANDS_HZ) + bands)
    unwarped = warped[len(warped) // 2]
    together = (warped * (pairs.covariance[:bands, guide] @ unwarped)).sum(axis=(1, 2))
    alone = (warped * (pairs.covariance[:bands, :bands] @ warped)).sum(axis=(1, 2))
    return float(_TRACT_RATIOS[np.argmax(together / np.sqrt(alone.clip(1e-6)))])


@cache
def _formants(bands: int) -> np.ndarray:
    """The (ratios, bands, cepstra) matrices that warp an envelope and pick out its formants."""
    warped = [world.warp(np.eye(bands, dtype=np.float32), ratio) for ratio in _TRACT_RATIOS]
    return np.asarray(dct(warped, norm="ortho")[..., _FORMANT_CEPSTRA])
