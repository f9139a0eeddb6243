"""Disk-backed storage of views, for the formats that make a second pass over an export."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from core.geometry.camera import Camera
from core.structures.rendered_view import RenderedView


def write_spool_file(directory: Path, index: int, view: RenderedView) -> None:
    with (directory / str(index)).open("wb") as file:
        for array in (view.color, view.depth, view.measured_mask, view.confidence):
            np.save(file, array)


@dataclass(frozen=True)
class ViewSpool:
    """The views that write_spool_file stored in `directory`. Each access reads one; none is retained."""

    directory: Path
    cameras: Sequence[Camera]

    def __len__(self) -> int:
        return len(self.cameras)

    def __iter__(self) -> Iterator[RenderedView]:
        return map(self.read_view, range(len(self)))

    @property
    def pixel_count(self) -> int:
        return sum(camera.intrinsics.width * camera.intrinsics.height for camera in self.cameras)

    def read_view(self, index: int) -> RenderedView:
        with (self.directory / str(index)).open("rb") as file:
            color, depth, measured_mask, confidence = (np.load(file) for _ in range(4))
        return RenderedView(self.cameras[index], color, depth, measured_mask, confidence)
