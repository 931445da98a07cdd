"""The processes that train together. One process alone is a group too."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import TypeVar, cast

import torch
from torch import distributed, nn
from torch.nn.parallel import DistributedDataParallel

from rvc.core.devices import torch_device

T = TypeVar("T")

# The others wait while the leader prepares a dataset or downloads.
_PATIENCE = timedelta(hours=6)


@dataclass(frozen=True)
class ProcessGroup:
    device: torch.device
    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        """Only the leader writes files and reports."""
        return self.rank == 0

    @contextmanager
    def seeded(self, seed: int) -> Iterator[None]:
        """Seed torch's own generators for the block, and give the caller's states back after it."""
        cards = [self.device] if self.device.type == "cuda" else []
        with torch.random.fork_rng(devices=cards):
            torch.default_generator.manual_seed(seed)
            for card in cards:
                with torch.cuda.device(card):
                    torch.cuda.manual_seed(seed)
            yield

    def wrap(self, network: nn.Module) -> nn.Module:
        """Give every member the leader's weights, and average their gradients from now on."""
        if self.size == 1:
            return network
        cards = [self.device] if self.device.type == "cuda" else None
        return DistributedDataParallel(network, device_ids=cards)

    def mean(self, values: Sequence[float]) -> list[float]:
        if self.size == 1:
            return list(values)
        total = torch.tensor(values, dtype=torch.float64)
        distributed.all_reduce(total)
        return (total / self.size).tolist()

    def gather(self, value: T) -> list[T]:
        """Return every member's value, the leader's first. This also waits for them all."""
        if self.size == 1:
            return [value]
        values = [None] * self.size
        distributed.all_gather_object(values, value)
        return cast(list[T], values)


@contextmanager
def process_group(
    device_names: Sequence[str], meeting_file: str | None = None
) -> Iterator[ProcessGroup]:
    """Join the group that torchrun or `launch` describes in the environment, if either does."""
    size = int(os.environ.get("WORLD_SIZE", "1"))
    if size == 1:
        yield ProcessGroup(torch_device(device_names[0]))
        return
    place = int(os.environ["LOCAL_RANK"])
    name = device_names[place % len(device_names)]
    if len(device_names) == 1 and torch_device(name).type == "cuda":
        name = f"cuda:{place}"
    device = torch_device(name if name.startswith("cuda") else "cpu")
    backend = "gloo"
    if device.type == "cuda":
        torch.cuda.set_device(device)
        backend = "cpu:gloo,cuda:nccl" if distributed.is_nccl_available() else "gloo"
    rank, store = int(os.environ["RANK"]), None
    if meeting_file:
        store = distributed.FileStore(meeting_file, size)
        store.set_timeout(_PATIENCE)
    distributed.init_process_group(
        backend, timeout=_PATIENCE, world_size=size, rank=rank, store=store
    )
    try:
        yield ProcessGroup(device, rank, size)
    finally:
        distributed.destroy_process_group()
