"""A source-filter vocoder whose source is the input's own residual.

Where the residual does not reach, above its bandwidth or on notes that only a pitch file has,
harmonics and noise take its place.
"""

import numpy as np

from rvc.core.audio.spool import Samples
from rvc_infer.frames import CONTENT_RATE_HZ, FRAME_SAMPLES
from rvc_infer.spectral.excitation import Buzz, Noise, Residual
from rvc_infer.spectral.filters import HOPS_PER_FILTER, below, filters_at
from rvc_infer.spectral.source import Source
from rvc_infer.spectral.world import INPUT_BANDS_HZ, Bands

_PIECE_FRAMES = 200


class Vocoder:
    """Successive calls continue one sound, which runs a frame behind them."""

    def __init__(self, rate: int, seed: int, residual_above_hz: float = 0) -> None:
        self._residual_above_hz = residual_above_hz
        random, self._filters = np.random.default_rng(seed), filters_at(rate)
        self._residual, self._buzz, self._noise = Residual(random), Buzz(rate), Noise(random)
        self._ringing = np.zeros((HOPS_PER_FILTER - 1) * self._filters.hop, np.float32)
        self._position = 0

    def __call__(
        self,
        source: Source,
        envelope: Bands,
        breath: Bands,
        bandwidth_hz: float = CONTENT_RATE_HZ / 2,
    ) -> Samples:
        """Give a hop for each frame that is played, ending at the last one's centre.

        The envelope is log power and the breath the noise's share of it, for all of the source's
        frames. At least one of those lies on each side of the played ones.
        """
        start, stop = source.played.start, source.played.stop
        pieces = [
            self._piece(source, frames, envelope[frames], breath[frames], bandwidth_hz)
            for first in range(start, stop, _PIECE_FRAMES)
            for frames in [slice(first, min(first + _PIECE_FRAMES, stop))]
        ]
        return np.concatenate(pieces) * np.float32(source.gain)

    def _piece(
        self, source: Source, frames: slice, envelope: Bands, breath: Bands, bandwidth_hz: float
    ) -> Samples:
        filters, length = self._filters, len(envelope) * self._filters.hop
        buzz = self._buzz(source.f0_hz[frames.start - 1 : frames.stop + 1])
        noise = self._noise(self._position, len(buzz))
        breath = np.where(source.f0_hz[frames, None] > 0, breath @ filters.to_bins, 1).clip(0, 1)
        spectra = np.sqrt(1 - breath) * filters.split(buzz) + np.sqrt(breath) * filters.split(noise)

        residual, left, edge_hz = self._residual(source, frames, bandwidth_hz)
        lowest_hz = self._residual_above_hz * (source.f0_hz[frames] > 0)
        share = filters.low_pass(edge_hz) * (1 - filters.low_pass(lowest_hz))
        bins = residual.shape[1]
        spectra *= np.sqrt(1 - np.square(share))
        spectra[:, :bins] += residual * share[:, :bins] * (filters.hop / FRAME_SAMPLES) ** 0.5
        envelope = envelope.copy()
        envelope[:, : left.shape[1]] -= left * (1 - below(lowest_hz, INPUT_BANDS_HZ))

        samples = filters.join(np.multiply(spectra, filters.response(envelope), dtype=np.complex64))
        samples[: len(self._ringing)] += self._ringing
        self._ringing, self._position = samples[length:], self._position + length
        return samples[:length]
