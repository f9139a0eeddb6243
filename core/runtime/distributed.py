"""Data parallelism over the processes that `torchrun` starts. Without it, the world size is 1."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist


@dataclass(frozen=True)
class DistributedContext:
    device: torch.device
    rank: int = 0
    world_size: int = 1

    @property
    def is_main_process(self) -> bool:
        """Only the main process writes files and shows progress."""
        return self.rank == 0

    def select_shard[T](self, items: list[T]) -> list[T]:
        """Return the items whose index modulo `world_size` equals `rank`."""
        return items[self.rank :: self.world_size]

    def all_gather[T](self, value: T) -> list[T]:
        """Block until every process has called this, and return their values by rank."""
        if self.world_size == 1:
            return [value]
        values: list[Any] = [None] * self.world_size
        dist.all_gather_object(values, value)
        return values


@contextmanager
def init_distributed(device: torch.device) -> Iterator[DistributedContext]:
    if "WORLD_SIZE" not in os.environ:
        yield DistributedContext(device)
        return
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    # Shards can finish hours apart.
    dist.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=timedelta(days=1))
    try:
        yield DistributedContext(device, dist.get_rank(), dist.get_world_size())
    finally:
        dist.destroy_process_group()
