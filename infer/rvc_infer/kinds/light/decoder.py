"""From what the network hears to sound. A segment and a live stream both go through here."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.ndimage import binary_dilation, gaussian_filter1d
from torch import Tensor

from rvc.core.audio.spool import Samples
from rvc.core.errors import VoiceError
from rvc.core.settings.conversion import ConversionSettings
from rvc_infer.engine.rendering import consonant_share
from rvc_infer.kinds.light import features
from rvc_infer.kinds.light.network import Network
from rvc_infer.kinds.light.post_filter import PostFilter
from rvc_infer.kinds.light.retrieval import Retrieval
from rvc_infer.kinds.light.synthesis import Synthesis
from rvc_infer.kinds.light.voice_file import VoiceFile
from rvc_infer.pitch.track import Track, fill_unvoiced
from rvc_infer.spectral import world

# Live, each half of the network goes over all it can see again. Retrieval keeps the units between.
PAST_VECTORS = max(Network.ENCODER_REACH_VECTORS, Network.DECODER_REACH_FRAMES // 2)

# The default index rate lands where likeness and clarity balance best.
_INDEX_RATES = (0, 0.75, 1)
_RETRIEVED_SHARES = (0, 0.5, 1)
_FIRST_FORMANT_BANDS = slice(5, 25)
_ALL_BREATH = 12.0
_EDGE_FRAMES = 3
_QUIETEST_EDGE = -3  # in natural-log power; voicing quieter frames makes the background hum
_SHARPENING_FRAMES = 1.5


@dataclass(frozen=True)
class DecoderInput:
    """An even number of frames of the input."""

    content: Tensor  # (vectors, width)
    mel_power: Tensor  # (frames, bands)
    speech_power: float
    source_f0_hz: Track
    f0_hz: Track


class Decoder:
    """Successive calls continue one sound, which runs a frame behind them."""

    def __init__(self, voice: VoiceFile, seed: int) -> None:
        self._voice = voice
        self._post_filter = PostFilter(voice.vowels, voice.info.sample_rate)
        self._retrieval = Retrieval(voice.units, PAST_VECTORS)
        self._synthesis = Synthesis(voice.info.sample_rate, seed)

    @torch.inference_mode()
    def render(self, given: DecoderInput, frames: slice, settings: ConversionSettings) -> Samples:
        """Render `frames`. The rest of what is given is context, and some must follow them."""
        # A pitch file may voice any frame; filled gaps would only make consonants buzz.
        pitched = (given.f0_hz > 0) & ((given.source_f0_hz > 0) | bool(settings.pitch_file))
        f0_hz = self._unbroken(given.f0_hz * pitched)
        mel = features.log_mel(given.mel_power / given.speech_power)[None]
        loudness = mel.logsumexp(-1)
        # Trackers lose a vowel's edges and run on into an "s", so the network decides both.
        voiced = pitched if settings.pitch_file else _with_loud_edges(pitched, loudness[0])
        units = self._retrieve(self._encode(given.content, mel), frames, pitched, settings)
        prosody = torch.tensor(f0_hz[None]).float(), torch.tensor(voiced[None]), loudness
        envelope, breath = (x[0].numpy() for x in self._voice.network.decode(units[None], *prosody))
        # Half-voiced sounds hoarse.
        voiced = voiced & (breath[:, _FIRST_FORMANT_BANDS].mean(axis=1) < 0)
        breath[~voiced] = _ALL_BREATH
        voicing = gaussian_filter1d(voiced.astype(np.float32), 1)
        envelope = world.sharpen(envelope, _SHARPENING_FRAMES)[frames]
        envelope = self._post_filter(envelope, voicing[frames])
        envelope = world.shift_formants(envelope, settings.formant_shift)
        envelope += np.log(given.speech_power, dtype=np.float32)
        return self._synthesis(f0_hz[frames.start : frames.stop + 1], envelope, breath[frames])

    def _unbroken(self, f0_hz: Track) -> Track:
        """Bridge the gaps, and smooth away the tracker's jitter, which sounds rough."""
        if not f0_hz.any():
            return np.full(len(f0_hz), float(self._voice.network.pitch_limits_hz.mean()))
        return np.asarray(np.exp(gaussian_filter1d(np.log(fill_unvoiced(f0_hz)), 1)))

    def _encode(self, content: Tensor, mel: Tensor) -> Tensor:
        network = self._voice.network
        if content.shape[1] != network.shape.content_width:
            raise VoiceError(
                "{name} does not fit its encoder, {encoder}. Restore the encoder that it was "
                "trained with.",
                name=self._voice.info.name,
                encoder=self._voice.info.encoder,
            )
        return network.encode(*network.standardise(content[None], mel))[0]

    def _retrieve(
        self, units: Tensor, frames: slice, pitched: NDArray[np.bool_], settings: ConversionSettings
    ) -> Tensor:
        kept = slice(frames.start // 2, frames.stop // 2)
        units, nearest = self._retrieval(units, kept, settings.neighbours)
        share = float(np.interp(settings.index_rate, _INDEX_RATES, _RETRIEVED_SHARES))
        shares = share * np.where(pitched, 1, consonant_share(settings)).reshape(-1, 2).mean(axis=1)
        return torch.lerp(units, nearest, torch.tensor(shares[:, None]).float())


def _with_loud_edges(pitched: NDArray[np.bool_], loudness: Tensor) -> NDArray[np.bool_]:
    is_loud = loudness.numpy() > _QUIETEST_EDGE
    return np.asarray(pitched | (binary_dilation(pitched, iterations=_EDGE_FRAMES) & is_loud))
