"""A large narrow network on disk, ready to map: it loads at once, and takes no memory when idle."""

import hashlib
import mmap
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from weakref import WeakSet

import numpy as np
import torch
from torch import nn

from rvc import __version__
from rvc.core.files import atomic_write, stamp
from rvc.core.processes import release_freed_memory
from rvc_infer.accel.narrow import layout

_SMALLEST_BYTES = 150 << 20  # A smaller one is made as soon as it is read.
_ALIGNMENT = 64
_open: WeakSet[mmap.mmap] = WeakSet()


@dataclass(frozen=True)
class ReadyCopy:
    """Its file holds the tensors' bytes, in the order of the network's state."""

    path: Path

    @classmethod
    def of(cls, source: Path, variant: object, folder: Path) -> "ReadyCopy":
        facts = (source.resolve(), variant), (stamp(source.resolve()), layout(), __version__)
        name, version = (hashlib.sha256(ascii(each).encode()).hexdigest()[:16] for each in facts)
        return cls(folder / "ready" / f"{name}-{version}")

    def fill(self, skeleton: Callable[[], nn.Module]) -> nn.Module | None:
        """`skeleton` makes the narrow network on the meta device. None without a whole copy."""
        try:
            with self.path.open("rb") as file:
                memory = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
        except (OSError, ValueError):
            return None
        state, at = (network := skeleton()).state_dict(), 0
        if len(memory) != sum(_padded(each.nbytes) for each in state.values()):
            return None
        for name, like in state.items():
            values = torch.frombuffer(memory, dtype=like.dtype, count=like.numel(), offset=at)
            state[name], at = values.view(like.shape), at + _padded(like.nbytes)
        network.load_state_dict(state, assign=True)
        _open.add(memory)
        return network.eval().requires_grad_(False)

    def keep(self, network: nn.Module) -> None:
        tensors = network.state_dict().values()
        if sum(each.nbytes for each in tensors) < _SMALLEST_BYTES:
            return
        with suppress(OSError):  # A full or read-only workspace only costs time.
            for earlier in self.path.parent.glob(f"{self.path.name.partition('-')[0]}-*"):
                earlier.unlink()
            with atomic_write(self.path) as file:
                for each in tensors:
                    file.write(np.ascontiguousarray(each.numpy()).data)
                    file.write(bytes(_padded(each.nbytes) - each.nbytes))


def release_idle_memory() -> None:
    """Between two networks. The system keeps the mapped pages for as long as it has room."""
    for memory in list(_open) if hasattr(mmap, "MADV_DONTNEED") else ():
        memory.madvise(mmap.MADV_DONTNEED)
    release_freed_memory()


def _padded(size: int) -> int:
    return size + -size % _ALIGNMENT
