"""The training data, split for validation, as a sequence of shards that are generated from their index."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from core.datasets.validation.loader import load_validated_scene
from core.errors import InputError
from core.io.images import read_color
from core.training.batch import Sample
from core.training.sample_generation import generate_samples
from core.training.sources import Example, sample_procedural_room, sample_scan, sample_unposed_frame
from core.training.unposed_frames import is_unposed_directory, list_unposed_frames, read_unposed_frame

VALIDATION_PERIOD = 25  # One scan, block of frames or room in this many is held out.
FRAME_BLOCK_SIZE = 30  # Neighboring unposed frames share a room, so they are held out in blocks.
FRAMES_PER_SHARD = 5
MAX_DECORATION_IMAGE_COUNT = 300  # for the procedural rooms' posters and clutter


@dataclass(frozen=True)
class Dataset:
    scan_paths: tuple[Path, ...]
    frame_paths: tuple[Path, ...]
    room_seeds: tuple[int, ...]
    min_coverage: float
    seed: int = 0

    def generate_shard(self, index: int) -> list[Sample]:
        """Source types are selected round-robin. The samples depend only on the dataset and `index`."""
        rng = np.random.default_rng([self.seed, index])
        return [
            sample
            for example in self._sample_examples(index, rng)
            for sample in generate_samples(example, self.min_coverage)
        ]

    def _sample_examples(self, index: int, rng: np.random.Generator) -> Iterator[Example]:
        sources = [source for source in (self.scan_paths, self.frame_paths, self.room_seeds) if source]
        turn, source_index = divmod(index, len(sources))
        if sources[source_index] is self.scan_paths:
            yield from sample_scan(
                _load_cached_scene(self.scan_paths[rng.integers(len(self.scan_paths))]), rng
            )
        elif sources[source_index] is self.frame_paths:
            for frame_index in rng.permutation(len(self.frame_paths))[:FRAMES_PER_SHARD]:
                yield from sample_unposed_frame(read_unposed_frame(self.frame_paths[frame_index]), rng)
        else:
            room_rng = np.random.default_rng(self.room_seeds[turn % len(self.room_seeds)])
            yield from sample_procedural_room(_read_decoration_images(self.frame_paths), room_rng)


def split_datasets(paths: Sequence[Path], room_count: int, min_coverage: float) -> tuple[Dataset, Dataset]:
    """Return the training and the validation dataset."""
    scans: list[Path] = []
    frames: list[tuple[int, Path]] = []
    for path in paths:
        if is_unposed_directory(path):
            frames += enumerate(list_unposed_frames(path))
        else:
            load_validated_scene(path)  # Reject an invalid scan before training starts.
            scans.append(path)

    def select_split(is_validation: bool) -> Dataset:
        def is_selected(index: int, phase: int) -> bool:
            return (index % VALIDATION_PERIOD == phase) == is_validation

        dataset = Dataset(
            # With too few scans to hold one out, validation uses other samples of the same scans.
            tuple(path for index, path in enumerate(scans) if len(scans) <= 7 or is_selected(index, 7)),
            tuple(path for index, path in frames if is_selected(index // FRAME_BLOCK_SIZE, 7)),
            tuple(seed for seed in range(room_count) if is_selected(seed, 1)),
            min_coverage,
            seed=int(is_validation),
        )
        if not (dataset.scan_paths or dataset.frame_paths or dataset.room_seeds):
            split_name = "validation" if is_validation else "training"
            raise InputError(f"the data gives no {split_name} samples: add scans, frames or --rooms")
        return dataset

    return select_split(False), select_split(True)


_load_cached_scene = functools.lru_cache(maxsize=8)(load_validated_scene)


@functools.lru_cache(maxsize=2)
def _read_decoration_images(paths: tuple[Path, ...]) -> list[np.ndarray]:
    return [read_color(path) for path in paths[:: len(paths) // MAX_DECORATION_IMAGE_COUNT + 1]]
