"""Word errors with and without clean-up, and what it does to clean sound.

python -m benchmarks.songs.clean_up
"""

import tempfile
from pathlib import Path

import numpy as np

import rvc
from benchmarks.quality.corpus import LIBRISPEECH, read_speakers
from benchmarks.quality.judges import RATE_HZ, Words, word_error_rate
from rvc.core.audio.decode import read_mono
from rvc.core.audio.levels import snr_db
from rvc.core.audio.resample import resample
from rvc.core.audio.spool import Samples, Spool
from rvc_infer.denoiser import denoised

SNR_DB = 10
CLIPS_EACH = 4


def noisy(clip: Samples, number: int) -> Samples:
    """White and pink noise take turns."""
    spectrum = np.fft.rfft(np.random.default_rng(number).standard_normal(len(clip)))
    slope = np.maximum(np.fft.rfftfreq(len(clip), 1 / RATE_HZ), 50) ** (number % 2 / 2)
    noise = np.fft.irfft(spectrum / slope, len(clip))
    return np.asarray(clip + noise * clip.std() / noise.std() / 10 ** (SNR_DB / 20), np.float32)


def change_db(clip: Samples) -> float:
    return snr_db(clip, np.concatenate(list(denoised(Spool.of([clip], RATE_HZ), 1))))


def main() -> None:
    for path in sorted((LIBRISPEECH.parents[1] / "singing").glob("*.flac")):
        print(f"{path.stem}: changed by -{change_db(read_mono(path, RATE_HZ)):.0f} dB")
    clips = [
        clip
        for speaker in read_speakers(LIBRISPEECH)
        for clip in [each for each in speaker.clips if 4 < len(each) / RATE_HZ < 14][:CLIPS_EACH]
    ]
    voice, words = rvc.load_voice("demo"), Words(Path(tempfile.gettempdir(), "rvc-transcripts"))

    def transcripts(sounds: list[Samples]) -> list[str]:
        pause = np.zeros(RATE_HZ // 2, np.float32)
        pairs = zip(sounds[::2], sounds[1::2], strict=False)  # Whisper takes as long for two.
        return [words.transcribe(np.concatenate([one, pause, other])) for one, other in pairs]

    said, errors = transcripts(clips), {}
    print(f"{len(clips)} clips, {len(' '.join(said).split())} words")
    for name, inputs in (("clean", clips), ("noisy", list(map(noisy, clips, range(len(clips)))))):
        for denoise in (0, 1):
            results = (
                voice.convert((x, RATE_HZ), pitch_method="pm", denoise=denoise) for x in inputs
            )
            heard = transcripts([resample(r.samples, r.sample_rate, RATE_HZ) for r in results])
            errors[name, denoise] = word_error_rate(said, heard)
            print(f"{name}, denoise {denoise}: {errors[name, denoise]:.1%}", flush=True)
    added = errors["noisy", 0] - errors["clean", 0]
    print(f"won back: {(errors['noisy', 0] - errors['noisy', 1]) / added:.0%}")


if __name__ == "__main__":
    main()
