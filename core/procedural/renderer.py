"""Rendering color and depth of a mesh with baked lighting, by ray casting."""

import numpy as np

from core.geometry.camera import Camera
from core.procedural.ray_caster import RayCaster, RayHits
from core.procedural.textures import TextureAtlas

RAY_BATCH_SIZE = 16384  # keeps the temporary arrays in the CPU cache
SUPERSAMPLE_OFFSETS = np.array([(-0.36, -0.14), (0.36, 0.14), (0.14, -0.36), (-0.14, 0.36)], np.float32)


def _build_tone_curve() -> np.ndarray:
    """Return a lookup table from brightness to uint8, with a tanh shoulder for highlights."""
    value, knee = np.arange(1024.0), 190
    shoulder = knee + (255 - knee) * np.tanh((value - knee) / (255 - knee))
    return np.minimum(value, np.where(value > knee, shoulder, value)).round().astype(np.uint8)


TONE_CURVE = _build_tone_curve()


class MeshRenderer:
    def __init__(self, mesh: RayCaster, vertex_lighting: np.ndarray) -> None:
        self._mesh = mesh
        textures = list(dict.fromkeys(material.texture for material in mesh.materials))
        self._atlas = TextureAtlas(textures)
        self._corners = mesh.topology.triangles.T.copy()
        self._attributes = np.vstack([vertex_lighting.T, mesh.uv.T]).astype(np.float32, order="C")

        part_indices = mesh.vertex_part_indices.take(self._corners[0])
        self._texture_indices = np.array(
            [textures.index(material.texture) for material in mesh.materials]
        ).take(part_indices)
        points, uv = mesh.points.take(self._corners, 0), mesh.uv.take(self._corners, 0)
        normals = np.cross(points[1] - points[0], points[2] - points[0])
        area = np.sqrt(np.einsum("ij,ij->i", normals, normals)) + 1e-12
        (u1, v1), (u2, v2) = (uv[1] - uv[0]).T, (uv[2] - uv[0]).T
        self._normals = normals / area[:, None]
        self._tiles_per_meter = np.sqrt(np.abs(u1 * v2 - u2 * v1) / area) + 1e-6
        # Pixels are supersampled where this label changes: between parts, and between a box's faces.
        self._face_labels = (3 * part_indices + np.abs(normals).argmax(1)).astype(np.int32)

    def render(self, camera: Camera) -> tuple[np.ndarray, np.ndarray]:
        """Return antialiased uint8 color, and z-depth at pixel centers (0 where the ray misses)."""
        intrinsics, axes = camera.intrinsics, camera.world_from_camera[:3, :3].T.astype(np.float32)
        directions = intrinsics.compute_rays().reshape(-1, 3) @ axes
        color, depth, face_labels = self._trace_rays(camera, directions)

        edges = np.flatnonzero(_detect_label_edges(face_labels.reshape(intrinsics.height, intrinsics.width)))
        if len(edges):
            direction_offsets = (
                SUPERSAMPLE_OFFSETS / np.array([intrinsics.fx, intrinsics.fy], np.float32) @ axes[:2]
            )
            supersamples, _, _ = self._trace_rays(
                camera, (directions[edges] + direction_offsets[:, None]).reshape(-1, 3)
            )
            color[edges] = (
                supersamples.reshape(len(direction_offsets), -1, 3).sum(0, np.uint16) + color[edges] + 2
            ) // 5
        return color.reshape(intrinsics.height, intrinsics.width, 3), depth.reshape(
            intrinsics.height, intrinsics.width
        )

    def _trace_rays(
        self, camera: Camera, directions: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        color = np.empty((len(directions), 3), np.uint8)
        depth, face_labels = np.empty(len(directions), np.float32), np.empty(len(directions), np.int32)
        for start in range(0, len(directions), RAY_BATCH_SIZE):
            batch = slice(start, start + RAY_BATCH_SIZE)
            hits = self._mesh.cast_rays(camera.position, directions[batch])
            depth[batch] = np.where(np.isfinite(hits.distance), hits.distance, 0)
            face_labels[batch] = self._face_labels.take(hits.triangle_index)
            pixel_size = depth[batch] / min(camera.intrinsics.fx, camera.intrinsics.fy)
            color[batch] = self._shade_hits(hits, directions[batch], pixel_size)
        color[depth == 0] = 0
        return color, depth, face_labels

    def _shade_hits(self, hits: RayHits, directions: np.ndarray, pixel_size: np.ndarray) -> np.ndarray:
        first_attributes, second_attributes, third_attributes = (
            self._attributes.take(corner.take(hits.triangle_index), 1) for corner in self._corners
        )
        second_weight, third_weight = hits.barycentrics.T.copy()
        interpolated = (
            first_attributes
            + (second_attributes - first_attributes) * second_weight
            + (third_attributes - first_attributes) * third_weight
        )
        incidence_cosine = np.abs(
            np.einsum("ij,ij->i", self._normals.take(hits.triangle_index, 0), directions)
        )
        footprint = (
            pixel_size * self._tiles_per_meter.take(hits.triangle_index) / np.sqrt(incidence_cosine + 0.01)
        )
        texels = self._atlas.sample_trilinear(
            self._texture_indices.take(hits.triangle_index),
            interpolated[3],
            interpolated[4],
            footprint + 1e-9,
        )
        return TONE_CURVE.take((interpolated[:3] * texels.T + 0.5).astype(np.intp), mode="clip").T


def _detect_label_edges(labels: np.ndarray) -> np.ndarray:
    """Return a mask of the pixels whose label differs from that of a 4-neighbor."""
    edges = np.zeros(labels.shape, bool)
    horizontal_edges, vertical_edges = labels[:, 1:] != labels[:, :-1], labels[1:] != labels[:-1]
    edges[:, 1:] |= horizontal_edges
    edges[:, :-1] |= horizontal_edges
    edges[1:] |= vertical_edges
    edges[:-1] |= vertical_edges
    return edges
