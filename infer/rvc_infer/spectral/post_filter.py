"""What averaging and regression blur, put back: the voice's spread of vowels, and the level."""

import numpy as np

from rvc_infer.spectral import statistics, world
from rvc_infer.spectral.source import Source
from rvc_infer.spectral.statistics import Gaussian, RunningGaussian, RunningMean
from rvc_infer.spectral.world import Bands

# In natural-log power, where 1 is 4.3 dB.
_DEEPEST_CUT, _LARGEST_BOOST = 4.6, 2.3
_BIAS_VARIANCE = 1.0  # of the average spectrum, in any one direction
_PRIOR_SYLLABLES = 2


class PostFilter:
    """It learns from the frames that are played, and so serves one segment or one stream."""

    def __init__(self, vowels: Gaussian, rate: int) -> None:
        self._wanted, self._rate = vowels, rate
        self._found, self._onsets, self._powers = RunningGaussian(), RunningMean(), RunningMean()
        self._mapping = self._believed = np.eye(len(vowels.mean))
        self._renewal = statistics.Renewal()

    def __call__(self, source: Source, envelope: Bands) -> Bands:
        return self._follow_level(source, self._carry(source, envelope))

    def _carry(self, source: Source, envelope: Bands) -> Bands:
        """Consonants are left alone, since transport garbles them."""
        wanted, played, gain = self._wanted, source.played, source.gain
        weights = source.vowel_weights[played]
        onsets = np.diff(source.vowel_weights, prepend=0)[played].clip(0).sum()
        found = self._found.add(envelope[played], weights, gain)
        syllables = found.frames * self._onsets.add(onsets, float(weights.sum()), gain)
        if self._renewal.is_due(float(weights.sum()), found.frames):
            # A few syllables differ from the voice mostly by which vowels they happen to hold.
            believed = syllables / (syllables + _PRIOR_SYLLABLES)
            spread = wanted.covariance + believed * (found.covariance - wanted.covariance)
            self._mapping = statistics.transport(spread, wanted.covariance)
            bias = _BIAS_VARIANCE * max(syllables, 1) * np.eye(len(wanted.mean))
            self._believed = np.linalg.solve(wanted.covariance + bias, bias)
        centre = found.mean + self._believed @ (wanted.mean - found.mean)
        carried = (envelope - found.mean) @ self._mapping + centre
        frames = min(found.frames, wanted.frames)
        trust = statistics.trust(frames, found.variety() / wanted.variety())
        return np.asarray(envelope + trust * source.voicing[:, None] * (carried - envelope))

    def _follow_level(self, source: Source, envelope: Bands) -> Bands:
        """Each frame stays near the input's level, so that pauses and breaths remain such."""
        played = source.played
        found = world.level(envelope[:, : source.envelope.shape[1]], self._rate)
        weights, powers = source.weights[played], np.exp([found[played], source.level[played]])
        made, heard = self._powers.add(powers @ weights, float(weights.sum()), source.gain) + 1e-9
        excess = found - source.level - np.log(made / heard)
        # An "s" is rare and loud, so averages and networks always make too little of it.
        level = source.level + excess.clip(-_DEEPEST_CUT * (1 - source.sibilance), _LARGEST_BOOST)
        return np.asarray(envelope + (level - found)[:, None], dtype=np.float32)
