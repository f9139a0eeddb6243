"""Ray queries against the merged triangle mesh of a list of parts, with Embree."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from embreex import mesh_construction, rtcore_scene

from core.procedural.mesh_builder import MeshPart
from core.procedural.primitives import concatenate_topologies

if TYPE_CHECKING:
    from jaxtyping import Bool, Float, Int

OCCLUSION_RANGE = 0.99  # fraction of a shadow ray, so that geometry at its end does not occlude it


@dataclass(frozen=True, eq=False)
class RayHits:
    distance: Float[np.ndarray, " ray"]  # in units of the direction's length; infinite for a miss
    triangle_index: Int[np.ndarray, " ray"]  # the last triangle for a miss
    barycentrics: Float[np.ndarray, "ray 2"]  # weights of the triangle's second and third vertices


class RayCaster:
    def __init__(self, parts: Sequence[MeshPart]) -> None:
        primitives = [part.primitive for part in parts]
        self.materials = [part.material for part in parts]
        self.points = np.concatenate([primitive.points for primitive in primitives], dtype=np.float32)
        self.normals = np.concatenate([primitive.normals for primitive in primitives], dtype=np.float32)
        self.uv = np.concatenate([primitive.uv for primitive in primitives], dtype=np.float32)
        self.topology = concatenate_topologies([primitive.topology for primitive in primitives])
        vertex_counts = [len(primitive.points) for primitive in primitives]
        self.vertex_part_indices = np.repeat(np.arange(len(parts)), vertex_counts)
        starts = np.cumsum([0, *vertex_counts[:-1]])
        self.part_bounds = np.minimum.reduceat(self.points, starts), np.maximum.reduceat(self.points, starts)

        self._scene = rtcore_scene.EmbreeScene()
        mesh_construction.TriangleMesh(self._scene, self.points, self.topology.triangles.astype(np.int32))

    def cast_rays(
        self, origins: Float[np.ndarray, "*#ray 3"], directions: Float[np.ndarray, "ray 3"]
    ) -> RayHits:
        hits = self._scene.run(*_convert_rays(origins, directions), output=1)
        is_miss = hits["primID"] < 0
        barycentrics = np.stack([hits["u"], hits["v"]], axis=1)
        barycentrics[is_miss] = 0
        return RayHits(
            np.where(is_miss, np.float32(np.inf), hits["tfar"]),
            np.where(is_miss, len(self.topology.triangles) - 1, hits["primID"]).astype(np.intp),
            barycentrics,
        )

    def test_occlusion(
        self, origins: Float[np.ndarray, "ray 3"], offsets: Float[np.ndarray, "ray 3"]
    ) -> Bool[np.ndarray, " ray"]:
        """Return whether geometry intersects each segment from `origins` to `origins + offsets`."""
        return self.cast_rays(origins, offsets).distance < OCCLUSION_RANGE


def _convert_rays(origins: np.ndarray, directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return writable, contiguous float32 arrays of equal shape, as Embree requires."""
    rays = np.empty((2, len(directions), 3), np.float32)
    rays[0], rays[1] = origins, directions
    return rays[0], rays[1]
