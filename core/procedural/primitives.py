"""Mesh primitives, tessellated as regular grids that are dense enough for baked vertex lighting."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

if TYPE_CHECKING:
    from jaxtyping import Float, Int


@dataclass(frozen=True, eq=False)
class Topology:
    """The connectivity of one or more vertex grids."""

    triangles: Int[np.ndarray, "triangle 3"]
    neighbors: Int[np.ndarray, "vertex 4"]  # left, right, below, above
    sample_phases: Int[np.ndarray, " vertex"]  # index, 0 to 3, within the 2 x 2 interleaved sampling pattern


@dataclass(frozen=True, eq=False)
class Primitive:
    points: Float[np.ndarray, "vertex 3"]
    normals: Float[np.ndarray, "vertex 3"]
    uv: Float[np.ndarray, "vertex 2"]  # meters along the surface
    topology: Topology


def concatenate_topologies(topologies: list[Topology]) -> Topology:
    starts = np.cumsum([0] + [len(topology.sample_phases) for topology in topologies[:-1]])
    return Topology(
        np.concatenate(
            [topology.triangles + start for topology, start in zip(topologies, starts, strict=True)]
        ),
        np.concatenate(
            [topology.neighbors + start for topology, start in zip(topologies, starts, strict=True)]
        ),
        np.concatenate([topology.sample_phases for topology in topologies]),
    )


@lru_cache(maxsize=1024)
def create_grid_topology(row_count: int, column_count: int) -> Topology:
    index = np.arange(row_count * column_count).reshape(row_count, column_count)
    corner_00, corner_01, corner_11, corner_10 = (
        index[:-1, :-1],
        index[:-1, 1:],
        index[1:, 1:],
        index[1:, :-1],
    )
    padded = np.pad(index, 1, mode="reflect")
    neighbors = np.stack([padded[1:-1, :-2], padded[1:-1, 2:], padded[:-2, 1:-1], padded[2:, 1:-1]], -1)
    sample_phases = 2 * (index // column_count % 2) + index % column_count % 2
    return Topology(
        np.stack([corner_00, corner_01, corner_11, corner_00, corner_11, corner_10], -1).reshape(-1, 3),
        neighbors.reshape(-1, 4),
        sample_phases.ravel(),
    )


def subdivide_interval(start: float, stop: float, spacing: float) -> np.ndarray:
    """Return uniform samples about `spacing` apart, including `start` and `stop`."""
    step_count = max(1, round((stop - start) / spacing))
    return start + np.arange(step_count + 1) * ((stop - start) / step_count)


def normalize_vectors(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.sqrt(np.einsum("...i,...i", vectors, vectors) + 1e-20)[..., None]


@lru_cache(maxsize=1024)
def _create_cube_grid(counts: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray, np.ndarray, Topology]:
    """Return position and uv indices into the concatenated x, y and z ticks, normals and topology."""
    starts = np.cumsum((0, *counts[:2]))
    tick_indices, uv_tick_indices, normals, faces = [], [], [], []
    for axis, u_axis, v_axis in ((0, 1, 2), (1, 0, 2), (2, 0, 1)):
        for sign in (-1, 1):
            face_tick_indices = np.full(
                (counts[v_axis] * counts[u_axis], 3), 0 if sign < 0 else counts[axis] - 1
            )
            face_tick_indices[:, v_axis], face_tick_indices[:, u_axis] = np.divmod(
                np.arange(len(face_tick_indices)), counts[u_axis]
            )
            tick_indices.append(face_tick_indices + starts)
            uv_tick_indices.append(tick_indices[-1][:, [u_axis, v_axis]])
            normals.append(np.tile(sign * np.eye(3)[axis], (len(face_tick_indices), 1)))
            faces.append(create_grid_topology(counts[v_axis], counts[u_axis]))
    return (
        np.concatenate(tick_indices),
        np.concatenate(uv_tick_indices),
        np.concatenate(normals),
        concatenate_topologies(faces),
    )


def create_box(size: tuple[float, float, float], spacing: float, edge_radius: float = 0.0) -> Primitive:
    """Create a box centered on the origin, with edges beveled by `edge_radius`."""
    edge_radius = min(edge_radius, 0.49 * min(size))
    inner_half_size = np.array(size) / 2 - edge_radius
    axes = [subdivide_interval(-half, half, spacing) for half in inner_half_size]
    if edge_radius:
        bevel_offsets = edge_radius * np.array([0.42, 1] if edge_radius > spacing / 3 else [1])
        axes = [
            np.concatenate([axis[0] - bevel_offsets[::-1], axis, axis[-1] + bevel_offsets]) for axis in axes
        ]
    tick_indices, uv_tick_indices, normals, topology = _create_cube_grid(tuple(len(axis) for axis in axes))
    all_ticks = np.concatenate(axes)
    points = all_ticks[tick_indices]
    if edge_radius:
        inner_points = points.clip(-inner_half_size, inner_half_size)
        normals = normalize_vectors(points - inner_points)
        points = inner_points + edge_radius * normals
    return Primitive(points, normals, all_ticks[uv_tick_indices], topology)


def revolve_profile(profile: ArrayLike, spacing: float) -> Primitive:
    """Revolve `profile`, (radius, height) pairs from bottom to top, about Z. A repeated point is a crease."""
    radii, heights = np.asarray(profile, float).T
    segment_count = 2 * int(np.clip(3 + 6 * radii.max() / spacing, 4, 20))
    angles = np.arange(segment_count + 1) * (2 * np.pi / segment_count)
    segments = np.zeros((len(radii) + 1, 2))
    segments[1:-1, 0], segments[1:-1, 1] = np.diff(radii), np.diff(heights)
    directions = normalize_vectors(segments)
    tangents = normalize_vectors(directions[:-1] + directions[1:])
    points, normals, uv = (np.empty((len(radii), segment_count + 1, size)) for size in (3, 3, 2))
    ring = np.stack([np.cos(angles), np.sin(angles)], -1)
    points[..., :2], points[..., 2] = radii[:, None, None] * ring, heights[:, None]
    normals[..., :2], normals[..., 2] = tangents[:, 1, None, None] * ring, -tangents[:, :1]
    uv[..., 0], uv[..., 1] = angles * radii.max(), np.hypot(*segments[:-1].T).cumsum()[:, None]
    return Primitive(
        points.reshape(-1, 3),
        normals.reshape(-1, 3),
        uv.reshape(-1, 2),
        create_grid_topology(len(radii), segment_count + 1),
    )


def create_grid_surface(points: Float[np.ndarray, "row column 3"]) -> Primitive:
    """Triangulate `points`. The normal is the column tangent crossed with the row tangent."""
    up, right = np.gradient(points, axis=(0, 1))
    lengths = [np.linalg.norm(right, axis=-1).cumsum(1), np.linalg.norm(up, axis=-1).cumsum(0)]
    normals = normalize_vectors(np.cross(right, up)).reshape(-1, 3)
    return Primitive(
        points.reshape(-1, 3),
        normals,
        np.stack(lengths, -1).reshape(-1, 2),
        create_grid_topology(*points.shape[:2]),
    )


Opening = tuple[float, float, float, float]  # left, right, bottom, top


def create_panel(
    width: float, height: float, spacing: float, openings: tuple[Opening, ...] = ()
) -> Primitive:
    """Create a vertical rectangle from the origin along +X, facing -Y, with `openings` cut out."""

    def subdivide_between_edges(stop: float, edges: list[float]) -> np.ndarray:
        stops = sorted({0.0, stop, *edges})
        return np.concatenate(
            [[0], *(subdivide_interval(*interval, spacing)[1:] for interval in pairwise(stops))]
        )

    xs = subdivide_between_edges(width, [edge for opening in openings for edge in opening[:2]])
    zs = subdivide_between_edges(height, [edge for opening in openings for edge in opening[2:]])
    points, grid_topology = np.zeros((len(zs) * len(xs), 3)), create_grid_topology(len(zs), len(xs))
    points[:, 0], points[:, 2] = np.tile(xs, len(zs)), np.repeat(zs, len(xs))
    triangles = grid_topology.triangles
    for left, right, bottom, top in openings:
        x, _, z = points[triangles].mean(1).T
        triangles = triangles[(x < left) | (x > right) | (z < bottom) | (z > top)]
    normals = np.tile([0.0, -1, 0], (len(points), 1))
    return Primitive(
        points,
        normals,
        points[:, ::2],
        Topology(triangles, grid_topology.neighbors, grid_topology.sample_phases),
    )
