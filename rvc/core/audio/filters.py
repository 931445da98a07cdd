"""The filter against rumble, which is the same for training and for converting."""

import numpy as np

_HIGH_PASS_HZ = 48


def high_pass(rate: int) -> np.ndarray:
    """Return RVC's fifth-order Butterworth filter, as second-order sections."""
    from scipy import signal

    return np.asarray(signal.butter(5, _HIGH_PASS_HZ, "high", fs=rate, output="sos"))
