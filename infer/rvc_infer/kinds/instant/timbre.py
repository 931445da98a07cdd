"""Turning the input's spectral envelopes into a voice's."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

from rvc_infer.kinds.instant.features import Features
from rvc_infer.kinds.instant.matching import Matcher, cepstra, content_keys, shape_keys
from rvc_infer.kinds.instant.reference import Reference
from rvc_infer.spectral import world
from rvc_infer.spectral.statistics import (
    Gaussian,
    Weights,
    deviation,
    mean,
    speech_weights,
    transport,
)
from rvc_infer.spectral.world import Bands

_TRACT_RATIOS = np.exp(np.linspace(-0.27, 0.27, 19))
_TRACT_NEIGHBOURS = 8
_EDGE_BANDS = 6
_FULL_TRUST_FRAMES = 80
_FULL_TRUST_VARIETY = 0.5
_SHARPENING = 0.3
_SHARPENING_FRAMES = 2
_LEVEL_FREEDOM = 3.5  # in natural-log power: 15 dB


@dataclass(frozen=True)
class Source:
    """Frames of the input. The envelope has only the bands in which the input has sound."""

    envelope: Bands
    features: Features  # one vector for every two frames
    voiced: NDArray[np.bool_]
    weights: Weights  # how much each frame says about the speaker


@dataclass(frozen=True)
class Blend:
    """How much of each frame comes from the voice's own frames, from 0 to 1."""

    voiced_share: float
    unvoiced_share: float
    neighbours: int


class Timbre:
    def __init__(self, reference: Reference) -> None:
        self._reference = reference
        self._matcher = Matcher(reference.content.astype(np.float32))
        self._weights = speech_weights(reference.envelope)
        self._centre = mean(reference.envelope, self._weights)
        self._voiced = Gaussian.of(reference.envelope, self._weights * reference.voiced)
        self._unvoiced = Gaussian.of(reference.envelope, self._weights * ~reference.voiced)

    def convert(self, source: Source, blend: Blend) -> tuple[Bands, Bands]:
        """Return the envelope and aperiodicity, in all of the voice's bands."""
        trust = self._trust(source)
        content = self._content_keys(source, trust)
        own = self._normalise(source, content, trust)
        nearest = self._match(own, content, source.weights, blend.neighbours)
        matched = self._reference.envelope[nearest].mean(axis=1)

        voicing = gaussian_filter1d(source.voiced.astype(np.float32), 1)[:, None]
        share = voicing * blend.voiced_share + (1 - voicing) * blend.unvoiced_share
        mixed = matched + (1 - share) * _extend(own - matched[:, : own.shape[1]], matched.shape[1])

        carried = self._carry(mixed, source, voicing)
        envelope = _follow_level(_sharpen(mixed + trust * (carried - mixed)), source)
        return envelope, self._reference.aperiodicity[nearest].mean(axis=1)

    def _trust(self, source: Source) -> float:
        """How far the input's statistics describe its speaker, and not one syllable or note."""
        theirs = self._reference.envelope[:, : source.envelope.shape[1]]
        variety = _variety(source.envelope, source.weights) / _variety(theirs, self._weights)
        length = float(source.weights.sum())
        return min(length / _FULL_TRUST_FRAMES, 1) * min(variety / _FULL_TRUST_VARIETY, 1) ** 2

    def _content_keys(self, source: Source, trust: float) -> Features:
        features, weights, prior = source.features, source.weights[::2], self._reference
        centre = trust * mean(features, weights) + (1 - trust) * prior.content_centre
        spread = trust * deviation(features, weights) + (1 - trust) * prior.content_spread
        return content_keys(features, centre, spread)

    def _normalise(self, source: Source, content: Features, trust: float) -> Bands:
        """Give the input the voice's vocal tract length, level and average spectrum."""
        bands = source.envelope.shape[1]
        nearest = self._matcher.by_content(content, _TRACT_NEIGHBOURS)
        matched = self._reference.envelope[nearest, :bands].mean(axis=1)
        vowels = (source.weights * source.voiced)[::2]
        ratio = _tract_ratio(source.envelope[::2], matched, vowels)
        warped = world.warp(source.envelope, ratio**trust)
        offset = self._centre[:bands] - mean(warped, source.weights)
        return np.asarray(warped + trust * offset + (1 - trust) * offset.mean())

    def _carry(self, envelope: Bands, source: Source, voicing: np.ndarray) -> Bands:
        """Unvoiced frames take only the voice's mean: its covariance would garble consonants."""
        voiced = Gaussian.of(envelope, source.weights * source.voiced)
        unvoiced = Gaussian.of(envelope, source.weights * ~source.voiced)
        as_voiced = as_unvoiced = envelope
        if min(voiced.frames, self._voiced.frames) >= 1:
            as_voiced = transport(envelope, voiced, self._voiced)
        if min(unvoiced.frames, self._unvoiced.frames) >= 1:
            as_unvoiced = envelope + (self._unvoiced.mean - unvoiced.mean).astype(np.float32)
        return np.asarray(voicing * as_voiced + (1 - voicing) * as_unvoiced)

    def _match(
        self, own: Bands, content: Features, weights: Weights, count: int
    ) -> NDArray[np.int64]:
        bands = own.shape[1]
        centre, envelope = self._centre[:bands], self._reference.envelope[:, :bands]
        return self._matcher.by_content_and_shape(
            content,
            shape_keys(own, weights, centre),
            shape_keys(envelope, self._weights, centre),
            count,
        )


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


def _sharpen(envelope: Bands) -> Bands:
    """Restore the quick changes that WORLD's windows and the averaging of matches smooth away."""
    slow = gaussian_filter1d(envelope, _SHARPENING_FRAMES, axis=0)
    return np.asarray(envelope + _SHARPENING * (envelope - slow))


def _follow_level(envelope: Bands, source: Source) -> Bands:
    """Match the input's overall power, and keep each frame near its own, so pauses stay pauses."""
    wanted, found = world.log_power(source.envelope), world.log_power(envelope)
    excess = found - wanted
    excess = (excess - mean(excess, source.weights)).clip(-_LEVEL_FREEDOM, _LEVEL_FREEDOM)
    power = source.weights * np.exp(wanted - wanted.max())
    level = wanted + excess - np.log(power @ np.exp(excess) / power.sum())
    return np.asarray(envelope + (level - found)[:, None], dtype=np.float32)
