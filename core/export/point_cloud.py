"""Export views as a colored PLY point cloud."""

from collections.abc import Generator
from math import ceil, sqrt
from pathlib import Path

import numpy as np

from core.export.view_spool import ViewSpool
from core.geometry.intrinsics import Intrinsics
from core.io.ply import POINT_DTYPE, encode_ply_header
from core.structures.rendered_view import RenderedView

SEED_POINT_COUNT = 100_000  # enough to initialize Gaussian splatting
CHUNK_ROW_COUNT = 128  # bounds the temporary arrays for a large view


def compute_seed_stride(views: ViewSpool) -> int:
    """Return the pixel stride that samples at most about SEED_POINT_COUNT points from `views`."""
    return ceil(sqrt(views.pixel_count / SEED_POINT_COUNT))


def subsample_view(
    view: RenderedView, stride: int, start_row: int = 0, stop_row: int | None = None
) -> RenderedView:
    """Return every `stride`th row and column within a range of rows, with matching intrinsics."""
    color, depth, measured_mask, confidence = (
        array[start_row:stop_row:stride, ::stride]
        for array in (view.color, view.depth, view.measured_mask, view.confidence)
    )
    source = view.camera.intrinsics
    parameters = (value / stride for value in (source.fx, source.fy, source.cx, source.cy - start_row))
    camera = view.camera.with_intrinsics(Intrinsics(depth.shape[1], depth.shape[0], *parameters))
    return RenderedView(camera, color, depth, measured_mask, confidence)


def create_point_records(view: RenderedView) -> np.ndarray:
    """Return a POINT_DTYPE record for each pixel that has depth."""
    channels = (
        *np.moveaxis(view.camera.unproject(view.depth), -1, 0),
        *np.moveaxis(view.color, -1, 0),
        ~view.measured_mask,
        view.confidence,
    )
    records, is_valid = np.rec.fromarrays(channels, dtype=POINT_DTYPE).ravel(), view.depth.ravel() > 0
    return records if is_valid.all() else records[is_valid]


def write_point_cloud(
    views: ViewSpool, directory: Path, file_name: str = "cloud.ply", stride: int = 1
) -> Generator[float]:
    point_count = sum(int(np.count_nonzero(view.depth[::stride, ::stride] > 0)) for view in views)
    with (directory / file_name).open("wb") as file:
        file.write(encode_ply_header(POINT_DTYPE, point_count))
        for index, view in enumerate(views):
            for start_row in range(0, len(view.depth), CHUNK_ROW_COUNT * stride):
                chunk = subsample_view(view, stride, start_row, start_row + CHUNK_ROW_COUNT * stride)
                file.write(create_point_records(chunk).tobytes())
            yield (index + 1) / len(views)
