"""What averaging and regression blur, put back: the voice's average vowel and its spread."""

import numpy as np

from rvc_infer.spectral import statistics
from rvc_infer.spectral.source import Source
from rvc_infer.spectral.statistics import Gaussian, RunningGaussian, RunningMean
from rvc_infer.spectral.world import Bands

_BIAS_VARIANCE = 1.0  # of the average spectrum, in any one direction
_HALF_BELIEVED_SYLLABLES = 1.5


class PostFilter:
    """It learns from the frames that are played, and so serves one recording or one stream."""

    def __init__(self, vowels: Gaussian) -> None:
        self._wanted = vowels
        self._found, self._onsets = RunningGaussian(), RunningMean()
        self._mapping = self._believed = np.eye(len(vowels.mean))
        self._renewal = statistics.Renewal()

    def __call__(self, source: Source, envelope: Bands) -> Bands:
        """Consonants are left alone, since transport garbles them."""
        wanted, played, gain = self._wanted, source.played, source.gain
        weights = source.vowel_weights[played]
        onsets = np.diff(source.vowel_weights, prepend=0)[played].clip(0).sum()
        found = self._found.add(envelope[played], weights, gain)
        syllables = found.frames * self._onsets.add(onsets, float(weights.sum()), gain)
        if self._renewal.is_due(float(weights.sum()), found.frames):
            # A few syllables differ from the voice mostly by which vowels they happen to hold.
            believed = syllables**2 / (syllables**2 + _HALF_BELIEVED_SYLLABLES**2)
            spread = wanted.covariance + believed * (found.covariance - wanted.covariance)
            self._mapping = statistics.transport(spread, wanted.covariance)
            bias = _BIAS_VARIANCE * max(syllables, 1) * np.eye(len(wanted.mean))
            self._believed = np.linalg.solve(wanted.covariance + bias, bias)
        centre = found.mean + self._believed @ (wanted.mean - found.mean)
        carried = (envelope - found.mean) @ self._mapping + centre
        trust = source.trust(found.frames, found.variety() / wanted.variety())
        return np.asarray(envelope + trust * source.voicing[:, None] * (carried - envelope), "f4")
