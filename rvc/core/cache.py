"""Slow results that can be made again, kept on disk until the cache is full."""

import errno
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from diskcache import Cache

from rvc.core.workspace import Workspace

SIZE_LIMIT_GIGABYTES = 4


@contextmanager
def open_cache(workspace: Workspace, name: str) -> Iterator[Cache]:
    """Store and fetch open files, with `read=True`: any other value would be pickled."""
    folder = workspace.cache / name
    try:
        with Cache(
            folder,
            size_limit=SIZE_LIMIT_GIGABYTES << 30,
            eviction_policy="least-recently-used",
            sqlite_journal_mode="delete",  # The usual one fails on network drives.
        ) as cache:
            yield cache
    except sqlite3.OperationalError as error:
        is_full = error.sqlite_errorname in ("SQLITE_FULL", "SQLITE_IOERR_WRITE")
        code = errno.ENOSPC if is_full else errno.EACCES
        raise OSError(code, str(error), str(folder)) from error
