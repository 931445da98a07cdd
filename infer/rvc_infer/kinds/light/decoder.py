"""From the input's frames to a light voice's sound, for a segment or a live stream."""

import numpy as np
import torch
from torch import Tensor

from rvc.core.audio.spool import Samples
from rvc.core.settings.conversion import ConversionSettings
from rvc_infer.engine.rendering import voice_shares
from rvc_infer.kinds.light.features import centred_mel_power, log_mel
from rvc_infer.kinds.light.innovation import Innovation
from rvc_infer.kinds.light.network import Network
from rvc_infer.kinds.light.retrieval import Retrieval
from rvc_infer.kinds.light.voice_file import VoiceFile
from rvc_infer.pitch.track import fill_unvoiced
from rvc_infer.spectral import world
from rvc_infer.spectral.normaliser import Normaliser
from rvc_infer.spectral.post_filter import PostFilter
from rvc_infer.spectral.source import Source
from rvc_infer.spectral.vocoder import Vocoder
from rvc_infer.spectral.world import Bands

# At the default index rate, where likeness and clarity balance best.
_USUAL_RETRIEVED_SHARE = 0.5
_USUAL_NETWORK_SHARE = 0.85


class Decoder:
    # Each half of the network goes over all it can see again. Retrieval keeps the units between.
    past_vectors = max(Network.ENCODER_REACH_VECTORS, Network.DECODER_REACH_FRAMES // 2)

    def __init__(self, voice: VoiceFile, seed: int) -> None:
        self._network, rate = voice.network, voice.info.sample_rate
        self._retrieval = Retrieval(voice.units, self.past_vectors)
        self._normaliser, self._innovation = Normaliser(voice.vowels), Innovation()
        self._post_filter = PostFilter(voice.vowels, rate)
        self._vocoder = Vocoder(rate, seed)

    @torch.inference_mode()
    def render(self, source: Source, features: Tensor, settings: ConversionSettings) -> Samples:
        predicted, breath = self._predict(source, features, settings)
        missed = self._innovation(source, predicted, self._normaliser(source, predicted))
        kept = (1 - voice_shares(settings, _USUAL_NETWORK_SHARE, source.voicing)) * source.weights
        envelope = self._post_filter(source, predicted + kept[:, None] * missed)
        envelope = world.shift_formants(envelope, settings.formant_shift)
        return self._vocoder(source, envelope, breath, self._normaliser.bandwidth_hz)

    def _predict(
        self, source: Source, features: Tensor, settings: ConversionSettings
    ) -> tuple[Bands, Bands]:
        network = self._network
        mel = log_mel(centred_mel_power(source.audio, len(source.f0_hz)))[None]
        units = network.encode(*network.standardise(features[None], mel))[0]
        played = slice(source.played.start // 2, source.played.stop // 2)
        units, nearest = self._retrieval(units, played, settings.neighbours)
        shares = voice_shares(settings, _USUAL_RETRIEVED_SHARE, source.voicing[::2])
        units = torch.lerp(units, nearest, torch.from_numpy(shares[:, None]))

        f0_hz = fill_unvoiced(source.f0_hz)
        f0_hz = np.where(f0_hz > 0, f0_hz, float(network.pitch_limits_hz.mean()))
        prosody = torch.tensor(f0_hz[None]).float(), torch.tensor(source.f0_hz[None] > 0)
        envelope, breath = network.decode(units[None], *prosody, mel.logsumexp(-1))
        return envelope[0].numpy(), breath[0].sigmoid().numpy()
