"""Finding and running ffmpeg."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote_to_bytes

from rvc.core.errors import MissingProgramError
from rvc.core.processes import ignoring_closed_pipe


def find_ffmpeg() -> str:
    """Return the system's ffmpeg, else the one that imageio-ffmpeg carries."""
    if found := shutil.which("ffmpeg"):
        return found
    try:
        import imageio_ffmpeg

        return str(imageio_ffmpeg.get_ffmpeg_exe())
    except (ImportError, RuntimeError):
        raise MissingProgramError(
            "ffmpeg, which reads and writes audio, was not found. Install ffmpeg, or run "
            "pip install imageio-ffmpeg."
        ) from None


def file_url(path: Path) -> str:
    """Spell a path for `running`, so that a leading dash or a colon means nothing to ffmpeg.

    It travels quoted, because ffmpeg-python fails on names that are foreign to the locale.
    """
    return f"file:{quote(os.fsencode(path.absolute()))}"


@contextmanager
def running(graph: Any, failure: Callable[[str], Exception]) -> Iterator[subprocess.Popen[bytes]]:
    """Run an ffmpeg-python graph on pipes. If it fails, raise `failure(its first complaint)`."""
    command = [
        os.fsdecode(unquote_to_bytes(word)) if word.startswith("file:") else word
        for word in graph.compile([find_ffmpeg(), "-v", "error", "-nostdin", "-y"])
    ]
    with tempfile.TemporaryFile() as log:
        pipe = subprocess.PIPE
        process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=log)
        try:
            # A broken pipe means that ffmpeg gave up; its exit status and log say why.
            with ignoring_closed_pipe():
                yield process
            process.communicate()
        except BaseException:
            process.kill()
            process.communicate()
            raise
        if process.returncode:
            log.seek(0)
            lines = log.read().decode(errors="replace").strip().splitlines()
            raise failure(lines[0] if lines else f"ffmpeg ended with {process.returncode}")
