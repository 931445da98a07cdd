"""A cover's loudness, its vocal's place, and the time of a new mix: python -m benchmarks.songs.mix

The tests' filter and tiny voice make the first cover. Neither takes part in a later mix.
"""

import re
import subprocess
import tempfile
import time
import tracemalloc
from pathlib import Path
from typing import Any

import numpy as np
from scipy import signal

import rvc
from benchmarks.quality.corpus import LIBRISPEECH
from rvc.core.audio.decode import read_mono, read_recording
from rvc.core.audio.encode import write_audio
from rvc.core.audio.loudness import at_loudness
from rvc.core.audio.mixing import at_rate
from rvc.core.audio.program import find_ffmpeg
from rvc.core.audio.spool import Spool
from rvc.core.events import silent
from rvc.core.settings.effects import EffectSettings
from rvc.core.workspace import Workspace
from rvc.workflows.cover.mix import MixSettings, placed
from rvc.workflows.cover.placement import Placement
from rvc.workflows.cover.task import cover_task
from tests.support import separators, tiny

AUDIO = LIBRISPEECH.parents[1]
SONG = AUDIO / "songs/lets-go-fishin.ogg"
RATE_HZ = 44_100


def metered(path: Path) -> tuple[float, float]:
    """LUFS and dBTP, by ffmpeg's own meter."""
    command = [find_ffmpeg(), "-i", str(path), "-af", "ebur128=peak=true", "-f", "null", "-"]
    log = subprocess.run(command, capture_output=True, text=True).stderr.rpartition("Summary")[2]
    lufs, peak = re.findall(r"(?:I|Peak): +(\S+)", log)
    return float(lufs), float(peak)


def loudness(folder: Path) -> None:
    song = read_recording(SONG, stereo=True).audio.read(30 * RATE_HZ, 50 * RATE_HZ)
    sounds = [Spool.of([song], RATE_HZ)]
    for path in (AUDIO / "singing/vocadito_14.flac", AUDIO / "songs/made-strings/mixture.flac"):
        sounds.append(read_recording(path, stereo=path.stem == "mixture").audio)
    for ending in ("wav", "mp3", "m4a", "opus"):
        for lufs in (-23, -14, -9):
            found = []
            for sound in sounds:
                write_audio(path := folder / f"loud.{ending}", at_loudness(sound, lufs, silent))
                found.append(metered(path))
            error, peak = np.abs(np.array(found)[:, 0] - lufs).max(), np.array(found)[:, 1].max()
            print(f"{ending} at {lufs}: off by at most {error:.1f} LU, peak {peak} dBTP")


def placement() -> None:
    """A dry vocal gets a swell, a place and a room. Its conversion must come by the same."""
    dry = read_mono(AUDIO / "singing/vocadito_1.flac", RATE_HZ)
    result = rvc.load_voice("demo").convert((dry, RATE_HZ), pitch_method="pm", envelope_mix=1)
    new = at_rate(Spool.of([result.samples], result.sample_rate), RATE_HZ, len(dry))
    dry *= 10 ** np.linspace(-0.3, 0.3, len(dry), dtype=np.float32)
    for place, reverb, seconds in ((0, 0, 1), (-0.5, 0.15, 0.6), (0.3, 0.3, 1.2), (0, 0.5, 2.4)):
        decay = 10 ** (-3 * np.arange(round(seconds * RATE_HZ))[:, None] / RATE_HZ / seconds)
        room = np.random.default_rng(1).standard_normal((len(decay), 2)) * decay
        wet = signal.oaconvolve(dry[:, None], room, axes=0)[: len(dry)]
        direct = dry[:, None] * np.sqrt([1 - place, 1 + place])
        old = Spool.of([direct + wet * reverb * direct.std() / wet.std()], RATE_HZ)
        found = Placement.of(old, old)
        print(f"room {reverb}, {seconds} s: found {found.reverb:.2f}, {found.reverb_seconds:.1f} s")
        for match in (False, True):
            mix = MixSettings(match_vocal=match)
            vocal = placed(new, None, found, EffectSettings(), mix, 0)[0]
            before, after = (
                10 * np.log10([np.square(each).mean(0) + 1e-12 for each in audio.blocks(RATE_HZ)])
                for audio in (old, vocal)
            )
            off = (after - before)[before.mean(1) > before.max() - 25]
            print(
                f"  matched {match}: each second is off by {abs(off.mean(1)).mean():.1f} dB, "
                f"the balance by {abs(np.diff(off).mean()):.1f} dB; "
                f"room {Placement.of(vocal, vocal).reverb:.2f}"
            )


def remix(home: Workspace) -> None:
    separators.write_mdx(home.assets / "uvr5_weights/filter.onnx")
    tiny.write_encoder(home.assets / "hubert_base")
    tiny.write_voice(home.weights / "tiny.pth")
    whole = read_recording(SONG, stereo=True).audio.read()

    def cover(song: Path, ending: str = "wav", as_app: bool = False, **settings: Any) -> float:
        fields = {"stems": home.output, "take": "whole"} if as_app else {}
        output, began = home.output / f"cover.{ending}", time.perf_counter()
        settings["pitch_method"] = "pm"
        cover_task(settings, voice="tiny", song=song, output=output, **fields).run(home, silent)
        return time.perf_counter() - began

    for minutes in (1, 4):
        song = home.root / f"{minutes}.mp3"
        write_audio(song, Spool.of([np.resize(whole, (minutes * 60 * RATE_HZ, 2))], RATE_HZ))
        cover(song)
        tracemalloc.start()
        cover(song, effects="hall")
        print(
            f"{minutes} min: a new mix allocates {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB"
        )
        tracemalloc.stop()
    print("song", metered(song), "cover", metered(home.output / "cover.wav"))
    for change in ({"vocal_level": 3}, {"loudness": -12}, {"effects": "hall"}):
        print(
            change, {ending: round(cover(song, ending, **change), 1) for ending in ("wav", "mp3")}
        )
    cover(song, "mp3", as_app=True)
    print(f"with stems and a take: {cover(song, 'mp3', as_app=True, vocal_level=2):.1f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        loudness(Path(scratch))
        placement()
        remix(Workspace(Path(scratch)))
