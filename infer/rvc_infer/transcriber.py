"""Speech to timed words, with Whisper through transformers."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from rvc.core.audio.spool import Samples
from rvc.core.errors import SettingsError
from rvc_infer.frames import CONTENT_RATE_HZ

_NO_SPEECH_ABOVE = 0.6  # Whisper's own threshold
_SILENT_PEAK = 1e-3
# More than this is Whisper repeating itself. Other scripts can take several tokens a letter.
_TOKENS_PER_SECOND = {"en": 14}
_MOST_TOKENS = 440
_WITHOUT_SPACES = ("zh", "ja", "th", "lo", "my", "yue")


@dataclass(frozen=True)
class Heard:
    language: str
    words: list[tuple[str, float, float]]  # with its leading space, start and stop in seconds


class Transcriber:
    def __init__(self, folder: Path, device: torch.device, dtype: torch.dtype) -> None:
        from transformers import WhisperForConditionalGeneration, WhisperProcessor
        from transformers.utils import logging

        logging.set_verbosity_error()
        logging.disable_progress_bar()
        self._processor = WhisperProcessor.from_pretrained(folder)
        # Word times come from attention weights, which only the eager implementation returns.
        self._model = WhisperForConditionalGeneration.from_pretrained(
            folder, dtype=dtype, attn_implementation="eager", use_safetensors=True
        ).to(device)
        self._config = self._model.generation_config
        self._languages = {name.strip("<|>"): at for name, at in self._config.lang_to_id.items()}

    def check_language(self, language: str) -> None:
        if language != "auto" and language not in self._languages:
            raise SettingsError(
                "Whisper knows no language {name}. Use auto, or a code such as en, zh or ja.",
                name=language,
            )

    @torch.inference_mode()
    def __call__(self, audio: Samples, language: str = "auto") -> Heard | None:
        """Transcribe up to 30 s of 16 kHz audio. None means that it holds no speech."""
        if np.abs(audio).max() < _SILENT_PEAK:
            return None
        given = self._processor(
            audio, sampling_rate=CONTENT_RATE_HZ, return_tensors="pt", return_attention_mask=True
        ).to(self._model.device)
        features = given.input_features.to(self._model.dtype)
        start = torch.tensor([[self._config.decoder_start_token_id]], device=features.device)
        first = self._model(features, decoder_input_ids=start).logits[0, 0].float().softmax(0)
        if first[self._config.no_timestamps_token_id - 1] > _NO_SPEECH_ABOVE:
            return None
        if language == "auto":
            language = max(self._languages, key=lambda name: first[self._languages[name]])
        seconds = len(audio) / CONTENT_RATE_HZ
        found = self._model.generate(
            features,
            attention_mask=given.attention_mask,
            language=language,
            task="transcribe",
            return_token_timestamps=True,
            max_new_tokens=min(
                8 + int(_TOKENS_PER_SECOND.get(language, 60) * seconds), _MOST_TOKENS
            ),
        )
        times = found["token_timestamps"][0].clamp(0, seconds).tolist()
        words = self._words(found["sequences"][0].tolist(), times, language)
        # For other sounds Whisper writes a description, such as "(beep)", or only notes.
        spoken = re.sub(r"\(.*?\)|\[.*?\]|\*.*?\*", "", "".join(word for word, _, _ in words))
        return Heard(language, words) if any(map(str.isalnum, spoken)) else None

    def _words(self, tokens: list[int], times: list[float], language: str) -> list[Any]:
        tokenizer = self._processor.tokenizer
        words: list[Any] = []
        pending: list[int] = []
        for at, token in enumerate(tokens):
            if token >= tokenizer.eos_token_id:
                continue
            pending.append(token)
            text = tokenizer.decode(pending)
            if "\ufffd" in text and len(pending) < 4:  # A character may take several tokens.
                continue
            start, stop = times[at + 1 - len(pending)], times[min(at + 1, len(times) - 1)]
            pending = []
            is_new = text.startswith(" ") or (language in _WITHOUT_SPACES and text[:1].isalnum())
            if words and not is_new:
                # Punctuation is timed over the pause after a word, which is no part of it.
                before, start, end = words.pop()
                text, stop = before + text, stop if any(map(str.isalnum, text)) else end
            words.append((text, round(start, 2), round(stop, 2)))
        return words
