"""A change of key for the band."""

import subprocess
import tempfile
from functools import cache
from pathlib import Path

import ffmpeg

from rvc.core.audio.decode import read_recording
from rvc.core.audio.mixing import at_rate
from rvc.core.audio.program import file_url, find_ffmpeg, running
from rvc.core.audio.spool import Spool
from rvc.core.errors import AudioError


def shift_key(music: Spool, semitones: float) -> Spool:
    """Change the pitch and keep the tempo, with Rubber Band where ffmpeg has it."""
    if not semitones:
        return music
    ratio = 2 ** (semitones / 12)
    sound = ffmpeg.input("pipe:0", format="f32le", ar=music.rate, ac=music.channels)
    if has_rubberband():
        sound = sound.filter("rubberband", pitch=ratio, pitchq="quality", channels="together")
    else:
        faster = round(music.rate * ratio)
        sound = sound.filter("asetrate", faster).filter("aresample", music.rate)
        sound = sound.filter("atempo", music.rate / faster)

    def failure(cause: str) -> AudioError:
        return AudioError("The key could not be changed ({cause}). Try without.", cause=cause)

    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "shifted.w64")
        with running(sound.output(file_url(path), acodec="pcm_f32le"), failure) as process:
            assert process.stdin
            process.stdin.writelines(block.tobytes() for block in music.blocks())
            process.stdin.write(bytes(music.rate * music.channels * 4))  # flushes the filter
        return at_rate(read_recording(path, stereo=True).audio, music.rate, len(music))


@cache
def has_rubberband() -> bool:
    listing = subprocess.run([find_ffmpeg(), "-hide_banner", "-filters"], capture_output=True)
    return b" rubberband " in listing.stdout
