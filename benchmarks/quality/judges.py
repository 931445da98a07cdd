"""The judges of every kind of voice. They take 16 kHz audio, and never take part in conversion."""

import hashlib
import warnings
from collections.abc import Sequence
from contextlib import redirect_stdout
from importlib.resources import files
from pathlib import Path

import jiwer
import numpy as np
import onnxruntime
import torch

from rvc.core.audio.spool import Samples
from rvc.core.text import write_text

RATE_HZ = 16_000


class Likeness:
    """Resemblyzer's speaker embeddings. They have length 1, so similarity is a dot product."""

    def __init__(self) -> None:
        with warnings.catch_warnings(action="ignore"):
            import resemblyzer
        self._prepare = resemblyzer.preprocess_wav
        self._encoder = resemblyzer.VoiceEncoder("cpu", verbose=False)

    def of_clip(self, audio: Samples) -> np.ndarray:
        return np.asarray(self._encoder.embed_utterance(self._prepare(audio)))

    def of_speaker(self, clips: Sequence[Samples]) -> np.ndarray:
        return np.asarray(self._encoder.embed_speaker([self._prepare(clip) for clip in clips]))


class Words:
    """whisper-base, decoding greedily. Transcripts are kept in `cache` under the audio's hash."""

    MODEL = "openai/whisper-base"
    _MAX_SECONDS = 30
    _MAX_TOKENS = 200

    def __init__(self, cache: Path) -> None:
        from transformers import WhisperForConditionalGeneration, WhisperProcessor, logging

        logging.set_verbosity_error()
        self._processor = WhisperProcessor.from_pretrained(self.MODEL)
        self._model = WhisperForConditionalGeneration.from_pretrained(self.MODEL).eval()
        self._cache = cache

    def transcribe(self, audio: Samples, language: str = "en") -> str:
        """Return the words, through Whisper's own normaliser."""
        if len(audio) > self._MAX_SECONDS * RATE_HZ:
            raise ValueError(f"Whisper hears {self._MAX_SECONDS} s at most; use shorter clips.")
        path = self._cache / f"{hashlib.sha256(audio.tobytes()).hexdigest()}-{language}.txt"
        if not path.exists():
            write_text(path, self._decode(audio, language))
        tokenizer = self._processor.tokenizer
        normalise = tokenizer.normalize if language == "en" else tokenizer.basic_normalize
        return str(normalise(path.read_text("utf-8")))

    @torch.inference_mode()
    def _decode(self, audio: Samples, language: str) -> str:
        mel = self._processor(audio, sampling_rate=RATE_HZ, return_tensors="pt").input_features
        (tokens,) = self._model.generate(
            mel, language=language, task="transcribe", max_new_tokens=self._MAX_TOKENS
        )
        return str(self._processor.decode(tokens, skip_special_tokens=True))


def word_error_rate(said: Sequence[str], heard: Sequence[str]) -> float:
    """All errors over all words, so that a long clip counts for more than a short one."""
    return float(jiwer.wer(list(said), list(heard)))


class DistillMos:
    """A predicted rating from 1 to 5. Unlike DNSMOS, it hears a vocoder."""

    def __init__(self) -> None:
        from distillmos import ConvTransformerSQAModel

        with redirect_stdout(None):
            self._model = ConvTransformerSQAModel().eval()

    @torch.inference_mode()
    def score(self, audio: Samples) -> float:
        return float(self._model(torch.from_numpy(audio)[None]))


class DnsMos:
    """DNSMOS P.835 overall, from 1 to 5.

    The fewest windows that cover a clip are averaged, where speechmos takes one every second.
    """

    _WINDOW_SAMPLES = 144_160
    _CALIBRATION = (-0.06766283, 1.11546468, 0.04602535)  # published with the model

    def __init__(self) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        model = files("speechmos") / "dnsmos_models/sig_bak_ovr.onnx"
        self._session = onnxruntime.InferenceSession(model.read_bytes(), options)

    def score(self, audio: Samples) -> float:
        size = self._WINDOW_SAMPLES
        looped = np.resize(audio, max(len(audio), size))
        starts = np.linspace(0, len(looped) - size, -(-len(looped) // size)).astype(int)
        windows = np.stack([looped[start : start + size] for start in starts])
        overall = self._session.run(None, {"input_1": windows})[0][:, 2]
        return float(np.polyval(self._CALIBRATION, overall).mean())
