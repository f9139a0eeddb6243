"""Export depth as float32 NumPy arrays in meters."""

from collections.abc import Generator
from pathlib import Path

import numpy as np

from core.export.view_spool import ViewSpool


def write_float_depth(views: ViewSpool, directory: Path) -> Generator[float]:
    (directory / "depth_float").mkdir()
    for index, view in enumerate(views):
        np.save(directory / f"depth_float/{index}.npy", view.depth.astype(np.float32))
        yield (index + 1) / len(views)
