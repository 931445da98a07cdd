"""From the input's frames to an instant voice's sound, for a segment or a live stream."""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from torch import Tensor

from rvc.core.audio.spool import Samples
from rvc.core.settings.conversion import ConversionSettings
from rvc_infer.engine.rendering import voice_shares
from rvc_infer.kinds.instant.matching import Features, Matcher, content_keys
from rvc_infer.kinds.instant.reference import Reference
from rvc_infer.spectral import world
from rvc_infer.spectral.levels import Leveller
from rvc_infer.spectral.normaliser import Normaliser
from rvc_infer.spectral.post_filter import PostFilter
from rvc_infer.spectral.source import Source
from rvc_infer.spectral.statistics import Gaussian, RunningMean
from rvc_infer.spectral.vocoder import Vocoder
from rvc_infer.spectral.world import Bands

_USUAL_SHARE = 0.6  # where likeness and clarity balance best
_GUIDE_NEIGHBOURS = 8
_LEVEL_FREEDOM = 1.7  # 7 dB
_VOWEL_SMOOTHING_FRAMES = 1.2
_OTHER_SMOOTHING_FRAMES = 4  # in consonants, pauses and held notes
_HELD_TO_MOVING = (0.12, 0.22)  # in natural-log power for each frame


class Decoder:
    def __init__(self, reference: Reference, matcher: Matcher, rate: int, seed: int) -> None:
        self._reference, self._matcher = reference, matcher
        vowels = Gaussian.of(reference.envelope, matcher.weights * reference.voiced)
        self._moments = RunningMean()
        self._normaliser = Normaliser(vowels)
        self._post_filter = PostFilter(vowels)
        self._leveller, self._vocoder = Leveller(rate, _LEVEL_FREEDOM), Vocoder(rate, seed)

    def render(self, source: Source, features: Tensor, settings: ConversionSettings) -> Samples:
        reference, normaliser = self._reference, self._normaliser
        cosines = self._matcher.cosines(self._content_keys(source, features.numpy()))
        guide = reference.envelope[self._matcher.by_content(cosines, _GUIDE_NEIGHBOURS)]
        own = normaliser(source, guide.mean(axis=1).repeat(2, axis=0))
        # Each of the voice's sounds lasts for two frames.
        count = 2 * settings.neighbours
        nearest = self._matcher.by_content_and_shape(cosines, own[:, : normaliser.bands], count)
        matched = reference.envelope[nearest].mean(axis=1)

        shares = voice_shares(settings, _USUAL_SHARE, source.voicing)[:, None]
        envelope = self._post_filter(source, own + shares * (matched - own))
        envelope = own + _smoothed(envelope - own, source)
        envelope = world.shift_formants(self._leveller(source, envelope), settings.formant_shift)
        breath = np.square(reference.aperiodicity[nearest].mean(axis=1))
        return self._vocoder(source, envelope, breath, normaliser.bandwidth_hz)

    def _content_keys(self, source: Source, features: Features) -> Features:
        """One syllable or note says too little about a speaker, so the voice's figures stand in."""
        vectors, prior = slice(source.played.start // 2, source.played.stop // 2), self._reference
        weights, played = 2 * source.weights[::2][vectors], features[vectors]
        total = np.stack([weights @ played, weights @ np.square(played)])
        centre, squares = self._moments.add(total, float(weights.sum()), source.gain)
        spread = np.sqrt((squares - np.square(centre)).clip(1e-8))
        trust = source.trust(self._moments.frames, np.mean(spread / prior.content_spread))
        centre = trust * centre + (1 - trust) * prior.content_centre
        return content_keys(features, centre, trust * spread + (1 - trust) * prior.content_spread)


def _smoothed(change: Bands, source: Source) -> Bands:
    """Matches jump from frame to frame, so the quickest movements are left to the input."""
    slopes = gaussian_filter1d(source.envelope, 2, axis=0, order=1)
    moving = np.interp(np.sqrt(np.square(slopes).mean(axis=1)), _HELD_TO_MOVING, (0, 1))
    vowel = gaussian_filter1d(source.vowel_weights * moving.astype(np.float32), 1.5)[:, None]
    quick = gaussian_filter1d(change, _VOWEL_SMOOTHING_FRAMES, axis=0)
    slow = gaussian_filter1d(change, _OTHER_SMOOTHING_FRAMES, axis=0)
    return np.asarray(slow + vowel * (quick - slow))
