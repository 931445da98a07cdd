"""Turning the input's spectral envelopes into a voice's."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

from rvc.core.audio.spool import Samples
from rvc.core.settings.conversion import ConversionSettings
from rvc_infer.engine.rendering import consonant_share
from rvc_infer.frames import CONTENT_RATE_HZ
from rvc_infer.kinds.instant.matching import Features, Matcher, cepstra, content_keys, shape_keys
from rvc_infer.kinds.instant.reference import Reference
from rvc_infer.pitch.track import Track
from rvc_infer.spectral import statistics, world
from rvc_infer.spectral.statistics import Gaussian, Weights, deviation, mean, speech_weights
from rvc_infer.spectral.world import Bands

_TRACT_RATIOS = np.exp(np.linspace(-0.27, 0.27, 19))
_TRACT_NEIGHBOURS = 8
_EDGE_BANDS = 6
_SHARPENING_FRAMES = 2
_LEVEL_FREEDOM = 3.5  # in natural-log power: 15 dB

# The default index rate lands where likeness and clarity balance best.
_INDEX_RATES = (0, 0.75, 1)
_MATCHED_SHARES = (0, 0.45, 1)

_RESAMPLER_EDGE_HZ = 7500
_NARROWEST_HZ = 3000
_EMPTY_BAND_DEPTH = 14  # in natural-log power: 61 dB
_HISS_ABOVE_HZ = 4000
_HISS_SHARE = 0.5


@dataclass(frozen=True)
class InputFrames:
    """Frames of the input. The envelope has only the bands in which the input has sound."""

    envelope: Bands
    features: Features  # one vector for every two frames
    voiced: NDArray[np.bool_]
    weights: Weights  # how much each frame says about the speaker

    @classmethod
    def of(cls, envelope: Bands, features: Features, f0_hz: Track, weights: Weights) -> Self:
        voiced = (f0_hz > 0) & ~_is_hiss(envelope)
        return cls(envelope[:, : _sounding_bands(envelope)], features, voiced, weights)


class Timbre:
    def __init__(self, reference: Reference, rate: int) -> None:
        self._reference, self.rate = reference, rate
        self._matcher = Matcher(reference.content.astype(np.float32))
        self._weights = speech_weights(reference.envelope)
        self._centre = mean(reference.envelope, self._weights)
        self._voiced = Gaussian.of(reference.envelope, self._weights * reference.voiced)
        self._unvoiced = Gaussian.of(reference.envelope, self._weights * ~reference.voiced)

    def render(
        self, source: InputFrames, f0_hz: Track, settings: ConversionSettings, seed: int
    ) -> Samples:
        """Render the source's last frames, as many as `f0_hz` has."""
        last = slice(-len(f0_hz), None)
        envelope, aperiodicity = (each[last] for each in self._convert(source, settings))
        envelope = world.shift_formants(envelope, settings.formant_shift)
        # A pitch file may voice any frame; filled gaps would only make consonants buzz.
        if not settings.pitch_file:
            f0_hz = f0_hz * source.voiced[last]
        return world.synthesize(f0_hz, envelope, aperiodicity, self.rate, seed)

    def _convert(self, source: InputFrames, settings: ConversionSettings) -> tuple[Bands, Bands]:
        """Return the envelope and aperiodicity, in all of the voice's bands."""
        trust = self._trust(source)
        content = self._content_keys(source, trust)
        own = self._normalise(source, content, trust)
        nearest = self._match(own, content, source.weights, settings.neighbours)
        matched = self._reference.envelope[nearest].mean(axis=1)

        voicing = gaussian_filter1d(source.voiced.astype(np.float32), 1)[:, None]
        most = float(np.interp(settings.index_rate, _INDEX_RATES, _MATCHED_SHARES))
        share = voicing * most + (1 - voicing) * (most * consonant_share(settings))
        mixed = matched + (1 - share) * _extend(own - matched[:, : own.shape[1]], matched.shape[1])

        carried = self._carry(mixed, source, voicing)
        sharp = world.sharpen(mixed + trust * (carried - mixed), _SHARPENING_FRAMES)
        return _follow_level(sharp, source), self._reference.aperiodicity[nearest].mean(axis=1)

    def _trust(self, source: InputFrames) -> float:
        theirs = self._reference.envelope[:, : source.envelope.shape[1]]
        variety = _variety(source.envelope, source.weights) / _variety(theirs, self._weights)
        return statistics.trust(float(source.weights.sum()), variety)

    def _content_keys(self, source: InputFrames, trust: float) -> Features:
        features, weights, prior = source.features, source.weights[::2], self._reference
        centre = trust * mean(features, weights) + (1 - trust) * prior.content_centre
        spread = trust * deviation(features, weights) + (1 - trust) * prior.content_spread
        return content_keys(features, centre, spread)

    def _normalise(self, source: InputFrames, content: Features, trust: float) -> Bands:
        """Give the input the voice's vocal tract length, level and average spectrum."""
        bands = source.envelope.shape[1]
        nearest = self._matcher.by_content(content, _TRACT_NEIGHBOURS)
        matched = self._reference.envelope[nearest, :bands].mean(axis=1)
        vowels = (source.weights * source.voiced)[::2]
        ratio = _tract_ratio(source.envelope[::2], matched, vowels)
        warped = world.warp(source.envelope, ratio**trust)
        offset = self._centre[:bands] - mean(warped, source.weights)
        return np.asarray(warped + trust * offset + (1 - trust) * offset.mean())

    def _carry(self, envelope: Bands, source: InputFrames, voicing: np.ndarray) -> Bands:
        """Unvoiced frames take only the voice's mean: its covariance would garble consonants."""
        voiced = Gaussian.of(envelope, source.weights * source.voiced)
        unvoiced = Gaussian.of(envelope, source.weights * ~source.voiced)
        as_voiced = as_unvoiced = envelope
        if min(voiced.frames, self._voiced.frames) >= 1:
            as_voiced = statistics.transport(envelope, voiced, self._voiced)
        if min(unvoiced.frames, self._unvoiced.frames) >= 1:
            as_unvoiced = envelope + (self._unvoiced.mean - unvoiced.mean).astype(np.float32)
        return np.asarray(voicing * as_voiced + (1 - voicing) * as_unvoiced)

    def _match(
        self, own: Bands, content: Features, weights: Weights, count: int
    ) -> NDArray[np.int64]:
        bands = own.shape[1]
        centre, envelope = self._centre[:bands], self._reference.envelope[:, :bands]
        shapes = shape_keys(own, weights, centre), shape_keys(envelope, self._weights, centre)
        return self._matcher.by_content_and_shape(content, *shapes, count)


def _variety(envelope: Bands, weights: Weights) -> float:
    return float(np.linalg.norm(deviation(cepstra(envelope)[:, 1:], weights)))


def _tract_ratio(envelope: Bands, matched: Bands, weights: Weights) -> float:
    """The frequency warp under which the input's formants move most like those of its matches."""

    def formants(frames: Bands) -> np.ndarray:
        without_level_and_tilt = cepstra(frames)[:, 2:]
        return np.asarray(without_level_and_tilt - mean(without_level_and_tilt, weights))

    def agreement(ratio: float) -> float:
        found = formants(world.warp(envelope, ratio))
        return float((weights @ (found * wanted)).sum() / np.sqrt((weights @ found**2).sum() + 1))

    wanted = formants(matched)
    return float(max(_TRACT_RATIOS, key=agreement)) if weights.any() else 1.0


def _extend(difference: Bands, bands: int) -> Bands:
    """Above the input's bandwidth, the voice's spectrum moves with the input's highest bands."""
    edge = difference[:, -_EDGE_BANDS:].mean(axis=1, keepdims=True)
    return np.hstack([difference, edge.repeat(bands - difference.shape[1], axis=1)])


def _follow_level(envelope: Bands, source: InputFrames) -> Bands:
    """Match the input's overall power, and keep each frame near its own, so pauses stay pauses."""
    wanted, found = world.log_power(source.envelope), world.log_power(envelope)
    excess = found - wanted
    excess = (excess - mean(excess, source.weights)).clip(-_LEVEL_FREEDOM, _LEVEL_FREEDOM)
    power = source.weights * np.exp(wanted - wanted.max())
    level = wanted + excess - np.log(power @ np.exp(excess) / power.sum())
    return np.asarray(envelope + (level - found)[:, None], dtype=np.float32)


def _sounding_bands(envelope: Bands) -> int:
    """Count the bands up to the input's bandwidth, which for a telephone is under 4 kHz."""
    centres_hz = world.band_hz(CONTENT_RATE_HZ)
    loud = np.percentile(envelope, 98, axis=0)
    sounding = (loud > loud.max() - _EMPTY_BAND_DEPTH) | (centres_hz < _NARROWEST_HZ)
    return int(np.flatnonzero(sounding & (centres_hz < _RESAMPLER_EDGE_HZ))[-1]) + 1


def _is_hiss(envelope: Bands) -> NDArray[np.bool_]:
    """Pitch trackers run on into an "s", which would then buzz."""
    low_bands = np.count_nonzero(world.band_hz(CONTENT_RATE_HZ) < _HISS_ABOVE_HZ)
    low_share = np.exp(world.log_power(envelope[:, :low_bands]) - world.log_power(envelope))
    return np.asarray(low_share < 1 - _HISS_SHARE)
