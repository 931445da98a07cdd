"""What the input says that the network missed, such as a sound of another language."""

import numpy as np
from scipy.fft import dct

from rvc_infer.spectral.source import Source
from rvc_infer.spectral.statistics import RunningGaussian
from rvc_infer.spectral.world import Bands

_CEPSTRA = 30
_RIDGE = 1.0
_PRIOR_FRAMES = 100


class Innovation:
    """A difference that comes back whenever a sound does is the speaker's, and is taken out."""

    def __init__(self) -> None:
        self._both = RunningGaussian()

    def __call__(self, source: Source, predicted: Bands, heard: Bands) -> Bands:
        sound = dct(predicted[:, : source.envelope.shape[1]], norm="ortho")[:, :_CEPSTRA]
        played, difference = source.played, heard - predicted
        both = np.hstack([sound[played], difference[played]])
        found = self._both.add(both, source.weights[played], source.gain)
        of_sound, between = np.hsplit(found.covariance[:_CEPSTRA], [_CEPSTRA])
        ridge = _RIDGE * (1 + _PRIOR_FRAMES / max(found.frames, 1)) * np.eye(_CEPSTRA)
        habit = (sound - found.mean[:_CEPSTRA]) @ np.linalg.solve(of_sound + ridge, between)
        return np.asarray(difference - habit, dtype=np.float32)
