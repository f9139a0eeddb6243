"""Grouping consecutive views of one size, so that each operation processes several."""

import itertools
from collections.abc import Callable, Iterable, Iterator

import torch

from core.geometry.camera import Camera

# On a CPU, larger batches overflow the cache and delay cancellation.
MAX_BATCH_PIXEL_COUNTS = {"cpu": 2 * 320 * 240, "cuda": 8 * 640 * 480}
MAX_BATCH_SIZES = {"cpu": 2, "cuda": 8}  # Each view of a batch may hold its own references.


def iterate_batches[Item](
    items: Iterable[Item],
    get_camera: Callable[[Item], Camera],
    device: torch.device,
    max_batch_size: int | None,
) -> Iterator[tuple[Item, ...]]:
    def get_size(item: Item) -> tuple[int, int]:
        intrinsics = get_camera(item).intrinsics
        return intrinsics.width, intrinsics.height

    for (width, height), group in itertools.groupby(items, get_size):
        batch_size = max(1, MAX_BATCH_PIXEL_COUNTS[device.type] // (width * height))
        batch_size = min(batch_size, max_batch_size or batch_size, MAX_BATCH_SIZES[device.type])
        yield from itertools.batched(group, batch_size)
