"""Keeping each frame near the input's level, so that pauses and breaths remain such."""

import numpy as np

from rvc_infer.spectral import world
from rvc_infer.spectral.source import Source
from rvc_infer.spectral.statistics import RunningMean
from rvc_infer.spectral.world import Bands

# In natural-log power, where 1 is 4.3 dB.
_OVER_THE_ROOM = (2, 3.5)  # from the room's noise to a sound of its own
_BREATH_CUT = 1.4
_ONSET = 3
_LOUDEST_BOOSTED, _PEAK_BOOST = 0.7, 0.2  # or a loud recording would have to be turned down
_ROOM_FRAMES, _ROOM_PERCENTILE = 1000, 5


class Leveller:
    """It learns from the frames that are played, and so serves one recording or one stream."""

    def __init__(self, rate: int, freedom: float) -> None:
        """A frame may rise by `freedom`, and the room's noise may fall by twice that."""
        self._rate, self._freedom, self._excess = rate, freedom, RunningMean()
        self._heard = np.zeros(0)

    def __call__(self, source: Source, envelope: Bands) -> Bands:
        found = world.level(envelope[:, : source.envelope.shape[1]], self._rate)
        excess, loud = found - source.level, (source.weights * np.exp(source.level))[source.played]
        usual = self._excess.add(loud @ excess[source.played], float(loud.sum()), source.gain)
        # The analysis hears a sudden sound a frame early, and that must not be boosted either.
        is_before_onset = np.diff(source.level, append=source.level[-1]) > _ONSET
        boosts = (_LOUDEST_BOOSTED - source.level).clip(_PEAK_BOOST, self._freedom)
        boosts[is_before_onset] = 0
        kept = (excess - usual).clip(-self._deepest_cuts(source), boosts)
        return np.asarray(envelope + (kept - excess)[:, None], dtype=np.float32)

    def _deepest_cuts(self, source: Source) -> np.ndarray:
        """Breaths and s-sounds are rare, so averages and networks make too little of them."""
        level = source.level + 2 * np.log(source.gain)
        self._heard = np.append(self._heard[-_ROOM_FRAMES:], level[source.played])
        over = level - np.percentile(self._heard, _ROOM_PERCENTILE)
        cuts = np.interp(over, _OVER_THE_ROOM, (2 * self._freedom, _BREATH_CUT))
        return np.asarray(cuts * (1 - source.sibilance))
