"""The slow results of recent covers, so that another voice or level does not separate again."""

import io
from typing import Any

import numpy as np

from rvc.core.audio.spool import BLOCK_SAMPLES, Spool
from rvc.core.cache import open_cache
from rvc.core.workspace import Workspace


class SongCache:
    """Holds stereo float32 samples at the song's own rate and length."""

    def __init__(self, song_digest: str, mix: Spool, workspace: Workspace) -> None:
        self._song, self._mix, self._workspace = song_digest, mix, workspace

    def get(self, recipe: str) -> Spool | None:
        with open_cache(self._workspace, "covers") as cache:
            file = cache.get(f"{self._song} {recipe}", read=True)
        if file is None:
            return None
        with file:
            chunks = iter(lambda: file.read(BLOCK_SAMPLES * 8), b"")
            blocks = (np.frombuffer(each, np.float32, len(each) // 8 * 2) for each in chunks)
            audio = Spool.of((block.reshape(-1, 2) for block in blocks), self._mix.rate, 2)
        return audio if len(audio) == len(self._mix) else None

    def put(self, recipe: str, audio: Spool) -> Spool:
        with open_cache(self._workspace, "covers") as cache:
            cache.set(f"{self._song} {recipe}", _Reader(audio), read=True)
        return audio


class _Reader(io.RawIOBase):
    def __init__(self, audio: Spool) -> None:
        self._blocks = audio.blocks()

    def read(self, _: Any = -1) -> bytes:
        return next(self._blocks, np.empty(0)).tobytes()
