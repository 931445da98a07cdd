"""Telling whether a connection from this computer comes from the user who started the server."""

import os
import sys
from contextlib import suppress
from pathlib import Path

import psutil


def is_own_connection(client_port: int, server_port: int) -> bool:
    if sys.platform == "linux":
        return _is_own_by_table((client_port, server_port))
    return is_own_by_process((client_port, server_port))


def is_own_by_process(ports: tuple[int, int]) -> bool:
    """macOS shows a user only the connections of that user's own processes."""
    if sys.platform == "win32":
        pids = [each.pid for each in psutil.net_connections("tcp") if _ports(each) == ports]
    else:
        pids = psutil.pids()[::-1]
    me = psutil.Process().username()
    for pid in filter(None, pids):
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            if process.username() == me and ports in map(_ports, process.net_connections("tcp")):
                return True
    return False


def _ports(connection: object) -> tuple[int, ...]:
    return tuple(getattr(getattr(connection, end), "port", 0) for end in ("laddr", "raddr"))


def _is_own_by_table(ports: tuple[int, int]) -> bool:
    """The kernel's table also names the user of an SSH tunnel, whose process cannot be asked."""
    owners: dict[tuple[int, ...], int | None] = {}
    for table in Path("/proc/net").glob("tcp*"):
        for row in map(str.split, table.read_text().splitlines()[1:]):
            ends = tuple(int(address.rpartition(":")[2], 16) for address in row[1:3])
            # A socket that was closed has no inode, and is listed as root's.
            owners[ends] = int(row[7]) if row[9] != "0" else None
    if ports in owners:
        return owners[ports] in (0, os.getuid())
    # Under WSL the browser's end is not listed, since it is Windows'.
    return ports[::-1] in owners or not owners
