"""Keeping each frame near the input's level, so that pauses and breaths remain such."""

import numpy as np

from rvc_infer.spectral import world
from rvc_infer.spectral.source import Source
from rvc_infer.spectral.statistics import RunningMean
from rvc_infer.spectral.world import Bands


class Leveller:
    """It learns from the frames that are played, and so serves one segment or one stream."""

    def __init__(self, rate: int, freedom: float) -> None:
        """A frame may rise by `freedom`, in natural-log power, and fall by twice that."""
        self._rate, self._freedom, self._excess = rate, freedom, RunningMean()

    def __call__(self, source: Source, envelope: Bands) -> Bands:
        found = world.level(envelope[:, : source.envelope.shape[1]], self._rate)
        excess, loud = found - source.level, (source.weights * np.exp(source.level))[source.played]
        usual = self._excess.add(loud @ excess[source.played], float(loud.sum()), source.gain)
        # An "s" is rare and loud, so averages and networks always make too little of it.
        kept = (excess - usual).clip(-2 * self._freedom * (1 - source.sibilance), self._freedom)
        return np.asarray(envelope + (kept - excess)[:, None], dtype=np.float32)
