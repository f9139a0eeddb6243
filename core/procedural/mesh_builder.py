"""Assembling primitives into a list of mesh parts, through nested local coordinate frames."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from core.geometry.transforms import look_at
from core.procedural import primitives
from core.procedural.primitives import Opening, Primitive
from core.procedural.textures import Texture

Vector3 = tuple[float, float, float]
WHITE_TEXTURE = Texture(np.ones((1, 1)))


@dataclass(frozen=True, eq=False)
class Material:
    color: Vector3  # sRGB from 0 to 1; it multiplies the texture
    texture: Texture = WHITE_TEXTURE
    texture_size: float | None = 1.0  # meters per tile; None stretches one tile over the part
    emission: float = 0.0  # linear radiance, as of a screen or a lampshade
    transmits_sunlight: bool = False  # true for window panes


@dataclass(frozen=True, eq=False)
class MeshPart:
    primitive: Primitive  # in world coordinates, with uv in texture tiles
    material: Material


@dataclass(frozen=True, eq=False)
class MeshBuilder:
    """Appends to `parts`. Furniture has its back on y = 0, its base on z = 0, and faces -Y."""

    vertex_spacing: float  # meters; sets the resolution of the baked lighting
    parts: list[MeshPart] = field(default_factory=list)
    origin: np.ndarray = field(default_factory=lambda: np.zeros(3))
    axes: np.ndarray = field(default_factory=lambda: np.eye(3))

    def create_local_frame(
        self, x: float = 0, y: float = 0, z: float = 0, yaw: float = 0, pitch: float = 0
    ) -> MeshBuilder:
        """Return a builder that shares `parts`, translated, then rotated by `yaw` and `pitch` degrees."""
        axes = self.axes
        if yaw or pitch:
            angles = np.radians([yaw, pitch])
            (cos_yaw, cos_pitch), (sin_yaw, sin_pitch) = np.cos(angles), np.sin(angles)
            axes = axes @ [
                [cos_yaw, -sin_yaw * cos_pitch, -sin_yaw * sin_pitch],
                [sin_yaw, cos_yaw * cos_pitch, cos_yaw * sin_pitch],
                [0, -sin_pitch, cos_pitch],
            ]
        return MeshBuilder(self.vertex_spacing, self.parts, self.transform_to_world((x, y, z)), axes)

    def transform_to_world(self, points: ArrayLike) -> np.ndarray:
        return np.asarray(points) @ self.axes.T + self.origin

    def add_primitive(self, primitive: Primitive, material: Material) -> None:
        if material.texture_size is None:
            min_uv, max_uv = primitive.uv.min(0), primitive.uv.max(0)
            uv = 0.004 + 0.992 * (primitive.uv - min_uv) / (max_uv - min_uv)  # The inset avoids wrap-around.
        else:
            uv_offset = len(self.parts) * 0.382 % 1  # Parts that share a texture show different areas of it.
            uv = primitive.uv / material.texture_size + uv_offset
        world_primitive = Primitive(
            self.transform_to_world(primitive.points), primitive.normals @ self.axes.T, uv, primitive.topology
        )
        self.parts.append(MeshPart(world_primitive, material))

    def add_box(self, size: Vector3, base: Vector3, material: Material, edge_radius: float = 0.0) -> None:
        """Add a box whose bottom face is centered on `base`."""
        self.create_local_frame(base[0], base[1], base[2] + size[2] / 2).add_primitive(
            primitives.create_box(size, self.vertex_spacing, edge_radius), material
        )

    def add_revolved_surface(self, profile: ArrayLike, material: Material) -> None:
        self.add_primitive(primitives.revolve_profile(profile, self.vertex_spacing), material)

    def add_cylinder(self, radius: float, height: float, base: Vector3, material: Material) -> None:
        """Add a vertical capped cylinder."""
        radii = primitives.subdivide_interval(0, radius, self.vertex_spacing)
        side_profile = [(radius, z) for z in primitives.subdivide_interval(0, height, self.vertex_spacing)]
        primitive = primitives.revolve_profile(
            [(0, 0), (radius, 0), *side_profile, *((ring_radius, height) for ring_radius in radii[::-1])],
            self.vertex_spacing,
        )
        planar_uv = primitive.points[:, :2] + primitive.points[:, 2:]
        self.create_local_frame(*base).add_primitive(replace(primitive, uv=planar_uv), material)

    def add_rod(
        self, start: ArrayLike, end: ArrayLike, radius: float, material: Material, taper: float = 1
    ) -> None:
        """Add an uncapped cylinder whose radius at `end` is `taper * radius`."""
        length = float(np.linalg.norm(np.subtract(end, start)))
        length_fractions = primitives.subdivide_interval(0, 1, 2 * self.vertex_spacing / length)
        aligned_builder = replace(
            self, origin=self.transform_to_world(start), axes=self.axes @ look_at(start, end)[:3, :3]
        )
        aligned_builder.add_revolved_surface(
            np.stack([radius * (1 + (taper - 1) * length_fractions), length * length_fractions], -1), material
        )

    def add_panel(
        self, width: float, height: float, material: Material, openings: tuple[Opening, ...] = ()
    ) -> None:
        """Add a rectangle that extends from the origin along +X and +Z."""
        self.add_primitive(primitives.create_panel(width, height, self.vertex_spacing, openings), material)
