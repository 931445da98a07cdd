"""Rebuild the bundled voices and the example clip. Needs `pip install piper-tts`.

The three Piper voices were trained on public-domain recordings (LJ Speech and LibriVox).
"""

import argparse
import dataclasses
import tempfile
from pathlib import Path

import numpy as np
import soundfile
from huggingface_hub import hf_hub_download
from piper import PiperVoice

from rvc.voices.library import BUNDLED_VOICES, EXAMPLE_CLIP
from rvc_infer.kinds.instant.clone import clone_voice
from rvc_infer.kinds.instant.voice_file import VoiceFile

PIPER_REPO = "rhasspy/piper-voices"
VOICES = {"demo": "en_US-ljspeech-medium", "demo-male": "en_US-john-medium"}
EXAMPLE_VOICE = "en_GB-cori-high"
PAUSE_SECONDS = 0.15

# Written to cover the sounds of English in about half a minute.
REFERENCE_TEXT = """
Each June, my young brother and I would walk through the village to watch the boats come in.
The fishermen shouted with joy, threw thick ropes ashore, and measured their huge silver catch.
Who could choose a better view? We usually bought five warm rolls, good cheese, and a jar of honey.
Now the harbour is quiet, although noisy gulls still argue over the old church roof.
Should you ever pass that way, please look for the yellow house behind the azure gate.
Nothing much has changed there, except the people who are singing in the garden.
"""
EXAMPLE_TEXT = (
    "Hello there! This is a short recording. Choose a voice, press the button, "
    "and hear me turn into someone else."
)


def speak(piper_name: str, text: str, path: Path) -> None:
    locale, speaker, quality = piper_name.split("-")
    stem = f"en/{locale}/{speaker}/{quality}/{piper_name}.onnx"
    voice = PiperVoice.load(*(hf_hub_download(PIPER_REPO, name) for name in (stem, f"{stem}.json")))
    rate = voice.config.sample_rate
    pause = round(PAUSE_SECONDS * rate)
    sentences = voice.synthesize(" ".join(text.split()))
    samples = np.concatenate([np.pad(each.audio_float_array, (0, pause)) for each in sentences])
    soundfile.write(path, 0.7 * samples, rate, "PCM_16")


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    BUNDLED_VOICES.mkdir(parents=True, exist_ok=True)
    speak(EXAMPLE_VOICE, EXAMPLE_TEXT, EXAMPLE_CLIP)
    with tempfile.TemporaryDirectory() as scratch:
        for name, piper_name in VOICES.items():
            recording = Path(scratch, f"{name}.wav")
            speak(piper_name, REFERENCE_TEXT, recording)
            voice = VoiceFile.read(clone_voice(f"new {name}", [recording], workspace=scratch))
            target = BUNDLED_VOICES / f"{name}.safetensors"
            notes = f"Made from the public-domain Piper voice {piper_name}."
            info = voice.info.model_copy(update={"path": target, "notes": notes})
            dataclasses.replace(voice, info=info).write()
            print(f"{target.name}: {target.stat().st_size / 1e6:.2f} MB, {info.pitch_range}")


if __name__ == "__main__":
    main()
