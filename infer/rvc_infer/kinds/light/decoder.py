"""From the input's frames to a light voice's sound, for a segment or a live stream."""

import numpy as np
import torch
from torch import Tensor

from rvc.core.audio.spool import Samples
from rvc.core.settings.conversion import ConversionSettings
from rvc_infer.accel.few_rows import Linear
from rvc_infer.engine.rendering import voice_shares
from rvc_infer.kinds.light.features import centred_mel_power, log_mel
from rvc_infer.kinds.light.innovation import Innovation
from rvc_infer.kinds.light.network import Past
from rvc_infer.kinds.light.voice_file import VoiceFile
from rvc_infer.pitch.track import fill_unvoiced
from rvc_infer.spectral import world
from rvc_infer.spectral.levels import Leveller
from rvc_infer.spectral.normaliser import Normaliser
from rvc_infer.spectral.post_filter import PostFilter
from rvc_infer.spectral.source import Source
from rvc_infer.spectral.vocoder import Vocoder
from rvc_infer.spectral.world import Bands

# At the default index rate, where likeness and clarity balance best.
_USUAL_RETRIEVED_SHARE = 0.5
_USUAL_NETWORK_SHARE = 0.8
_LEVEL_FREEDOM = 3.5  # 15 dB
# There the input's breathiness and room would give its speaker away.
_OWN_HARMONICS_BELOW_HZ = 1500
_BLOCK_VECTORS = 128


class Decoder:
    def __init__(self, voice: VoiceFile, products: Linear, seed: int) -> None:
        """`products` multiplies by the voice's units."""
        self._network, rate = voice.network, voice.info.sample_rate
        self._units, self._products = voice.units, products
        self._heard, self._said = Past(), Past()
        self._normaliser, self._innovation = Normaliser(voice.vowels), Innovation()
        self._post_filter = PostFilter(voice.vowels)
        self._leveller = Leveller(rate, _LEVEL_FREEDOM)
        self._vocoder = Vocoder(rate, seed, _OWN_HARMONICS_BELOW_HZ)

    @torch.inference_mode()
    def render(self, source: Source, features: Tensor, settings: ConversionSettings) -> Samples:
        predicted, breath = self._predict(source, features, settings)
        missed = self._innovation(source, predicted, self._normaliser(source, predicted))
        kept = (1 - voice_shares(settings, _USUAL_NETWORK_SHARE, source.voicing)) * source.weights
        envelope = self._post_filter(source, predicted + kept[:, None] * missed)
        envelope = world.shift_formants(self._leveller(source, envelope), settings.formant_shift)
        return self._vocoder(source, envelope, breath, self._normaliser.bandwidth_hz)

    def _predict(
        self, source: Source, features: Tensor, settings: ConversionSettings
    ) -> tuple[Bands, Bands]:
        network = self._network
        mel = log_mel(centred_mel_power(source.audio, len(source.f0_hz)))[None]
        self._said.advance = source.played.stop - source.played.start
        self._heard.advance = self._said.advance // 2
        units = network.encode(*network.standardise(features[None], mel), past=self._heard)[0]
        nearest = self._nearest(units, settings.neighbours)
        shares = voice_shares(settings, _USUAL_RETRIEVED_SHARE, source.voicing[::2])
        units = torch.lerp(units, nearest, torch.from_numpy(shares[:, None]))

        f0_hz = fill_unvoiced(source.f0_hz)
        f0_hz = np.where(f0_hz > 0, f0_hz, float(network.pitch_limits_hz.mean()))
        prosody = torch.tensor(f0_hz[None]).float(), torch.tensor(source.f0_hz[None] > 0)
        envelope, breath = network.decode(units[None], *prosody, mel.logsumexp(-1), self._said)
        return envelope[0].numpy(), breath[0].sigmoid().numpy()

    def _nearest(self, units: Tensor, neighbours: int) -> Tensor:
        """All units have one length, so the largest product is the nearest."""
        count = min(neighbours, len(self._units))
        places = [self._products(each).topk(count)[1] for each in units.split(_BLOCK_VECTORS)]
        return self._units[torch.cat(places)].mean(1)
