"""Rendering with an RVC voice: content features, retrieval, then its synthesizer."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from rvc.core.audio.decode import read_mono
from rvc.core.audio.spool import Samples
from rvc.core.errors import RvcError, VoiceError
from rvc.core.events import Progress, Report
from rvc.core.feature_cache import remembered
from rvc.core.files import stamp
from rvc.core.settings.conversion import ConversionSettings, Precision
from rvc.core.settings.live import LiveSettings
from rvc.models.catalogue import ENCODERS, WAV2VEC2
from rvc.voices.info import PitchRange, VoiceInfo
from rvc.voices.library import EXAMPLE_CLIP, find_index, lacks_index, private_encoder
from rvc.voices.pitch_tables import PITCH_TABLE
from rvc.voices.profile import read_profile, update_profile
from rvc_infer.accel.mapped import release_idle_memory
from rvc_infer.encoders.hubert import ContentEncoder
from rvc_infer.engine.rendering import BlockRenderer, Render, Segment
from rvc_infer.frames import CONTENT_RATE_HZ, FRAME_SAMPLES
from rvc_infer.kinds.rvc import pitch_range
from rvc_infer.kinds.rvc.config import FEATURE_WIDTHS
from rvc_infer.kinds.rvc.retrieval import FeatureIndex, blend_features
from rvc_infer.kinds.rvc.streaming import RvcStream
from rvc_infer.kinds.rvc.synthesis import TorchSynthesis
from rvc_infer.kinds.rvc.voice_file import VoiceFile
from rvc_infer.runtime import Runtime

# Renders a segment's kept frames from (frames, width) features.
Synthesis = Callable[[Tensor, Segment, ConversionSettings], Samples]
# Takes the precision, and a source of so many frames of speech features for a self-check.
MakeSynthesis = Callable[[Precision, Callable[[int], Tensor]], Synthesis]


class RvcRenderer:
    def __init__(
        self,
        info: VoiceInfo,
        make_synthesis: MakeSynthesis,
        runtime: Runtime,
        pitch_table: np.ndarray | None = None,
    ) -> None:
        assert info.version and info.encoder_layer
        self._info, self._pitch_table = info, pitch_table
        self._version, self._layer = info.version, info.encoder_layer
        self._digest = "" if pitch_table is None else pitch_range.table_digest(pitch_table)
        self._estimate: PitchRange | None = None
        self._has_sought = False
        self._make_synthesis = make_synthesis
        self._runtime = runtime
        self._synthesis: tuple[Precision, Synthesis] | None = None
        self._index: tuple[object, FeatureIndex] | None = None

    @property
    def info(self) -> VoiceInfo:
        """The user's answer about its range comes first, then the file's, then an estimate."""
        profile = read_profile(self._info.path, self._runtime.workspace)
        kept = profile.pitch_range if profile.examined == self._digest else None
        answer = profile.pitch_range if profile.pitch_source == "answered" else None
        found = answer or self._info.pitch_range or kept or self._estimate
        return self._info.model_copy(update={"pitch_range": found})

    def seek_pitch_range(self, report: Report, download: bool) -> None:
        """Estimate the range if it is not known. What comes of that is kept with the voice."""
        info, table, workspace = self.info, self._pitch_table, self._runtime.workspace
        if info.pitch_range or table is None or self._has_sought:
            return
        bases = pitch_range.pretrained_tables(table, info, workspace, report, download)
        if self.info.pitch_range:  # The user has answered during the download.
            return
        self._has_sought, self._estimate = download, pitch_range.estimate_range(table, bases)
        if self._estimate:
            found = {"pitch_range": self._estimate, "pitch_source": "estimated"}
            with suppress(OSError, RvcError):  # It is then estimated again the next time.
                update_profile(info.path, workspace, examined=self._digest, **found)

    def _parts(
        self, settings: ConversionSettings, report: Report
    ) -> tuple[ContentEncoder, FeatureIndex | None, Synthesis]:
        index = self._load_index(settings, report)
        encoder = self._runtime.encoder(
            encoder_name(self.info, settings.encoder),
            self._layer,
            settings.precision,
            report,
        )

        def sample(frames: int) -> Tensor:
            speech = read_mono(EXAMPLE_CLIP, CONTENT_RATE_HZ)[: (frames + 5) * FRAME_SAMPLES]
            features = encoder.rvc_features(speech, self._version, self._layer)
            return features.repeat_interleave(2, dim=0)[:frames]

        if self._synthesis is None or self._synthesis[0] != settings.precision:
            self._synthesis = settings.precision, self._make_synthesis(settings.precision, sample)
        return encoder, index, self._synthesis[1]

    def open_stream(self, settings: LiveSettings, report: Report) -> BlockRenderer:
        # The index is loaded even at a rate of 0, since the rate may rise while it runs.
        has_index = settings.index_file or find_index(self.info.path)
        encoder, index, synthesis = self._parts(
            settings.changed(index_rate=1) if has_index else settings, report
        )
        return RvcStream(self.info, encoder, index, synthesis)

    def prepare(self, settings: ConversionSettings, report: Report) -> Render:
        encoder, index, synthesize = self._parts(settings, report)

        def render(segment: Segment) -> Samples:
            own = self._features(encoder, segment.audio)
            segment.advance(0.2)
            retrieved = index.retrieve(own, settings.neighbours) if index else None
            f0_hz = torch.from_numpy(segment.f0_hz).to(own) if self._info.uses_pitch else None
            features = blend_features(own, retrieved, f0_hz, settings.index_rate, settings.protect)
            release_idle_memory()
            return synthesize(features, segment, settings)

        return render

    def _features(self, encoder: ContentEncoder, audio: Samples) -> Tensor:
        if encoder.device.type != "cpu":  # A card makes them sooner than a disk stores them.
            return encoder.rvc_features(audio, self._version, self._layer)

        def encode() -> Samples:
            return encoder.rvc_features(audio, self._version, self._layer).numpy()

        recipe = encoder.identity, self._version, self._layer
        return torch.from_numpy(remembered(self._runtime.workspace, audio, recipe, encode))

    def _load_index(self, settings: ConversionSettings, report: Report) -> FeatureIndex | None:
        if not settings.index_rate:
            return None
        path = settings.index_file or find_index(self.info.path)
        if path is None:
            report(lacks_index(self.info.path))
            return None
        identity = path.is_file() and stamp(path)
        if self._index is None or self._index[0] != identity:
            report(Progress("Loading the index"))
            width = FEATURE_WIDTHS[self._version]
            self._index = identity, FeatureIndex.read(path, width, self.info.name)
        return self._index[1]


def encoder_name(voice: VoiceInfo, override: str | None) -> str:
    name = override or voice.encoder
    if name == WAV2VEC2.name:
        raise VoiceError(
            "{name} is an RVC voice, and wav2vec2 would garble it. Leave the encoder empty.",
            name=voice.name,
        )
    # A voice file is a stranger's: it may name a known encoder, but never a path.
    if not override and name not in ENCODERS:
        raise private_encoder(voice.name, name)
    return name


def load_renderer(path: Path, runtime: Runtime) -> RvcRenderer:
    file = VoiceFile.read(path)
    info = VoiceInfo(
        name=path.stem,
        path=path,
        kind="rvc",
        sample_rate=file.config.sample_rate,
        encoder=file.encoder,
        uses_pitch=file.config.uses_pitch,
        fills_unvoiced=file.fills_unvoiced,
        speakers=file.config.speakers,
        version=file.config.version,
        vocoder=file.config.vocoder,
        encoder_layer=file.encoder_layer,
        speaker_names=file.speaker_names,
        author=str(file.other_fields.get("author") or ""),
        pitch_range=file.pitch_range,
        index=find_index(path),
        notes=file.notes,
    )
    network = file.build(path.name)
    table = network.state_dict()[PITCH_TABLE].numpy() if info.uses_pitch else None
    return RvcRenderer(info, partial(TorchSynthesis, network, runtime), runtime, table)


def shareable(path: Path, scratch: Path, runtime: Runtime, report: Report) -> Path:
    """Other programs read one variety of RVC voice, of the many that we do."""
    voice, copy = VoiceFile.read(path), scratch / f"{path.stem}.pth"
    voice.build(path.name)  # refuses missing and broken weights
    voice.unfolded().write(copy)
    return copy
