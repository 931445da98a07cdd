"""Slow results that can be made again, kept on disk until the cache is full."""

from pathlib import Path

from diskcache import Cache

from rvc.core.workspace import Workspace

SIZE_LIMIT_GIGABYTES = 4


def open_cache(workspace: Workspace) -> Cache:
    """Store and fetch open files, with `read=True`: any other value would be pickled."""
    return Cache(
        Path(workspace.cache, "results"),
        size_limit=SIZE_LIMIT_GIGABYTES << 30,
        eviction_policy="least-recently-used",
        sqlite_journal_mode="delete",  # The usual one fails on network drives.
    )
