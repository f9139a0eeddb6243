"""Worker processes that generate shards, and the sliding window of shards that batches are drawn from."""

from __future__ import annotations

import itertools
import os
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import torch
from safetensors.torch import load_file, save_file

from core.errors import InputError
from core.training.batch import Sample, TrainingBatch, collate_samples
from core.training.dataset import Dataset

MAX_WORKER_COUNT = 61  # The limit on Windows.


@dataclass(frozen=True)
class ShardWorkers:
    executor: ProcessPoolExecutor
    worker_count: int
    # Shards return through files: reading a pipe would keep taking the GIL from the training loop.
    directory: Path

    def submit_shard(self, dataset: Dataset, index: int) -> Future[Path]:
        return self.executor.submit(_write_shard, dataset, index, self.directory / f"{dataset.seed}-{index}")


@contextmanager
def start_workers(process_count: int) -> Iterator[ShardWorkers]:
    """The cores are shared among the run's `process_count` training processes, each of which keeps one."""
    worker_count = min(max(1, (os.cpu_count() or 1) // process_count - 1), MAX_WORKER_COUNT)
    with TemporaryDirectory(prefix="perspectivenet-") as directory:
        executor = ProcessPoolExecutor(worker_count, get_context("spawn"), _use_one_thread)
        try:
            yield ShardWorkers(executor, worker_count, Path(directory))
        finally:
            executor.shutdown(cancel_futures=True)


class SampleWindow:
    """The latest `capacity` shards of `indices`, on `device`."""

    def __init__(
        self, workers: ShardWorkers, dataset: Dataset, indices: range, capacity: int, device: torch.device
    ) -> None:
        self._futures = (workers.submit_shard(dataset, index) for index in indices)
        self._pending = deque(itertools.islice(self._futures, 3 * workers.worker_count))
        self._shards: deque[list[Sample]] = deque(maxlen=capacity)
        self._device = device
        self.samples: list[Sample] = []
        self.shard_count = 0  # loaded so far

    def load_shards(self, shard_count: int, blocking: bool = True) -> None:
        """Load until `shard_count` are loaded in total. Unless `blocking`, load only those that are ready."""
        while self._pending and self.shard_count < shard_count and (blocking or self._pending[0].done()):
            path = self._pending.popleft().result()
            self._pending.extend(itertools.islice(self._futures, 1))
            tensors = load_file(path)
            fields = [_copy_to_device(tensors[key], self._device).unbind() for key in sorted(tensors)]
            del tensors  # They may map the file.
            path.unlink()
            self._shards.append([Sample(*values) for values in zip(*fields, strict=True)])
            self.samples = list(itertools.chain.from_iterable(self._shards))
            self.shard_count += 1
        if not self.samples:
            raise InputError(
                "no view of the data is covered enough by its other frames: add scans, frames or --rooms"
            )

    def sample_batch(self, batch_size: int, rng: np.random.Generator) -> TrainingBatch:
        return collate_samples(
            [self.samples[index] for index in rng.integers(len(self.samples), size=batch_size)], rng
        )


def _copy_to_device(tensor: torch.Tensor, device: torch.device) -> torch.Tensor:
    """A copy from pageable memory would wait for the GPU's queue."""
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor.clone()


def _use_one_thread() -> None:
    torch.set_num_threads(1)
    cv2.setNumThreads(1)


def _write_shard(dataset: Dataset, index: int, path: Path) -> Path:
    rows = [(sample.coarse, sample.fine, sample.pinhole) for sample in dataset.generate_shard(index)]
    save_file({str(key): torch.stack(column) for key, column in enumerate(zip(*rows, strict=True))}, path)
    return path
