"""Fuse views into one colored mesh through a truncated signed distance field (TSDF)."""

from collections.abc import Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from os import cpu_count
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.recfunctions import unstructured_to_structured

from core.errors import InputError
from core.export.point_cloud import subsample_view
from core.export.tsdf_integration import integrate_blocks
from core.export.view_spool import ViewSpool
from core.io.limits import MAX_DEPTH_METERS
from core.io.ply import VERTEX_DTYPE, write_mesh
from core.runtime.open3d_loader import load_open3d
from core.structures.point_cloud import group_by_voxel
from core.structures.rendered_view import RenderedView

MIN_VOXEL_SIZE_METERS = 0.01
VOXEL_SIZE_GROWTH_FACTOR = 1.4
BLOCK_RESOLUTION = 8  # voxels per side
MAX_SURFACE_BLOCK_COUNT = 20_000  # bounds the memory
# The truncation band extends into adjacent blocks: 2 to 4 per surface block on real scans.
ALLOCATED_BLOCKS_PER_SURFACE_BLOCK = 5
MAX_INITIAL_BLOCK_CAPACITY = 60_000
TRUNCATION_VOXELS = 4.0
SAMPLE_SPACING_VOXELS = 2  # between the points that select blocks, at the median depth
MAX_SAMPLE_STRIDE = 16
THREAD_COUNT = min(8, cpu_count() or 1)
# By Open3D's attribute name, in the order of integrate_blocks's buffers.
_CHANNEL_COUNTS = {"tsdf": 1, "weight": 1, "color": 3, "inpainted": 1}


def write_tsdf_mesh(views: ViewSpool, directory: Path) -> Generator[float]:
    o3d = load_open3d("the mesh")
    voxel_size, surface_block_count = compute_voxel_size(views)
    grid = o3d.t.geometry.VoxelBlockGrid(
        list(_CHANNEL_COUNTS),
        [o3d.core.float32] * len(_CHANNEL_COUNTS),
        list(_CHANNEL_COUNTS.values()),
        voxel_size,
        BLOCK_RESOLUTION,
        min(ALLOCATED_BLOCKS_PER_SURFACE_BLOCK * surface_block_count + 1000, MAX_INITIAL_BLOCK_CAPACITY),
    )
    with ThreadPoolExecutor(THREAD_COUNT) as pool:
        for index, view in enumerate(views):
            _integrate_view(o3d, grid, view, voxel_size, pool)
            yield 0.8 * (index + 1) / len(views)
    mesh = grid.extract_triangle_mesh(weight_threshold=0.5) if grid.hashmap().size() else None
    if mesh is None or mesh.is_empty():
        raise InputError("the views contain no surface")
    positions = mesh.vertex.positions.numpy()
    colors = np.rint(mesh.vertex.colors.numpy() * 255).clip(0, 255)
    inpainted_mask = _sample_inpainted_fractions(o3d, grid, positions / voxel_size) > 0.5
    vertices = unstructured_to_structured(np.column_stack([positions, colors, inpainted_mask]), VERTEX_DTYPE)
    write_mesh(directory / "mesh.ply", vertices, mesh.triangle.indices.numpy())


def compute_voxel_size(views: Iterable[RenderedView]) -> tuple[float, int]:
    """Return the finest voxel size within MAX_SURFACE_BLOCK_COUNT, and the number of surface blocks."""
    voxel_size = MIN_VOXEL_SIZE_METERS
    points = np.empty((0, 3))
    for view in views:
        view_points = _sample_points(view, BLOCK_RESOLUTION * MIN_VOXEL_SIZE_METERS / 2)
        points = np.concatenate(
            [points, _downsample_points(view_points, BLOCK_RESOLUTION * MIN_VOXEL_SIZE_METERS)]
        )
    while (
        block_count := len(_downsample_points(points, BLOCK_RESOLUTION * voxel_size))
    ) > MAX_SURFACE_BLOCK_COUNT:
        voxel_size *= VOXEL_SIZE_GROWTH_FACTOR
    return voxel_size, block_count


def _sample_points(view: RenderedView, spacing_meters: float) -> np.ndarray:
    """Return world points of `view` that are about `spacing_meters` apart at its median depth."""
    median_depth = max(float(np.median(view.depth[::MAX_SAMPLE_STRIDE, ::MAX_SAMPLE_STRIDE])), 1e-3)
    stride = int(np.clip(spacing_meters * view.camera.intrinsics.fx / median_depth, 1, MAX_SAMPLE_STRIDE))
    samples = subsample_view(view, stride)
    return samples.camera.unproject(samples.depth)[(samples.depth > 0) & (samples.depth <= MAX_DEPTH_METERS)]


def _downsample_points(points: np.ndarray, cell_size: float) -> np.ndarray:
    """Return one of `points` for each occupied cell."""
    if len(points) == 0:
        return points
    _, order, starts = group_by_voxel(points, cell_size)
    return points[order[starts]]


def _integrate_view(
    o3d: Any, grid: Any, view: RenderedView, voxel_size: float, pool: ThreadPoolExecutor
) -> None:
    points = _sample_points(view, SAMPLE_SPACING_VOXELS * voxel_size).astype(np.float32)
    if len(points) == 0:
        return
    point_cloud = o3d.t.geometry.PointCloud(o3d.core.Tensor(points))
    block_coordinates = grid.compute_unique_block_coordinates(point_cloud, TRUNCATION_VOXELS)
    # Activation reserves capacity for every key it is given, and growing the grid takes seconds.
    is_new = ~grid.hashmap().find(block_coordinates)[1].numpy()
    if is_new.any():
        grid.hashmap().activate(o3d.core.Tensor(block_coordinates.numpy()[is_new]))
    buffer_indices = grid.hashmap().find(block_coordinates)[0].numpy()
    buffers = [grid.attribute(name).numpy() for name in _CHANNEL_COUNTS]  # Activation can reallocate them.

    intrinsic_matrix = view.camera.intrinsics.matrix.astype(float)
    intrinsic_matrix[:2, 2] += 0.5
    image_from_world = intrinsic_matrix @ view.camera.camera_from_world[:3]
    voxel_steps = np.ascontiguousarray(voxel_size * image_from_world[:, :3].T)
    block_origins = BLOCK_RESOLUTION * block_coordinates.numpy() @ voxel_steps + image_from_world[:, 3]
    images = [np.ascontiguousarray(image) for image in (view.depth, view.color, view.measured_mask)]

    def integrate_chunk(origins: np.ndarray, indices: np.ndarray) -> None:
        integrate_blocks(origins, indices, voxel_steps, TRUNCATION_VOXELS * voxel_size, *images, *buffers)

    list(
        pool.map(
            integrate_chunk,
            np.array_split(block_origins, THREAD_COUNT),
            np.array_split(buffer_indices, THREAD_COUNT),
        )
    )


def _sample_inpainted_fractions(o3d: Any, grid: Any, voxel_positions: np.ndarray) -> np.ndarray:
    """Return the fraction of inpainted observations in the voxel nearest to each of `voxel_positions`."""
    block_coordinates, offsets = np.divmod(np.rint(voxel_positions).astype(np.int32), BLOCK_RESOLUTION)
    buffer_indices = grid.hashmap().find(o3d.core.Tensor(block_coordinates))[0].numpy()
    return grid.attribute("inpainted").numpy()[buffer_indices, offsets[:, 2], offsets[:, 1], offsets[:, 0], 0]
