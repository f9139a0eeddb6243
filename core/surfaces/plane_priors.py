"""The dominant planes of a reference set, extrapolated until they reach observed free space."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from core.geometry.camera import Camera
from core.surfaces.plane_fitting import detect_planes
from core.surfaces.plane_maps import build_plane_maps, compute_map_frames
from core.surfaces.plane_texture import PlaneTexture, synthesize_plane_texture
from core.surfaces.reference import SurfaceReference

# A plane that passes nearer to the camera than this would be extrapolated right up to its lens.
MIN_FURNITURE_DISTANCE_METERS = 0.05


@dataclass(frozen=True, eq=False)
class PlanePriors:
    equations: np.ndarray  # (planes, 4): unit normal n and offset d in world space; n.x + d > 0 in front
    boundary_mask: np.ndarray  # (planes): floors, walls and ceilings
    world_from_map: np.ndarray  # (planes, 4, 3): from homogeneous cell coordinates
    maps: np.ndarray  # (planes, MAP_SIZE, MAP_SIZE, MAP_CHANNEL_COUNT)
    references: tuple[SurfaceReference, ...]
    gains: np.ndarray  # (references, 3)
    _textures: dict[int, PlaneTexture | None] = field(default_factory=dict, init=False, repr=False)

    def get_texture(self, index: int) -> PlaneTexture | None:
        """Return the texture of plane `index`, synthesized deterministically on first use."""
        if index not in self._textures:
            self._textures[index] = synthesize_plane_texture(
                self.equations[index, :3],
                self.boundary_mask[index],
                self.world_from_map[index],
                self.maps[index],
                self.references,
                self.gains,
            )
        return self._textures[index]

    def compute_view_homographies(self, camera: Camera) -> np.ndarray:
        """Return the (planes, 3, 3) homographies from the pixels of `camera` to cell coordinates.

        The third homogeneous coordinate is the inverse depth. It is 0 for a back face or an edge-on plane.
        """
        distances = self.equations[:, :3] @ camera.position + self.equations[:, 3]
        is_front_facing = distances > np.where(self.boundary_mask, 1e-4, MIN_FURNITURE_DISTANCE_METERS)
        image_from_map = camera.intrinsics.matrix @ camera.camera_from_world[:3] @ self.world_from_map
        homographies = np.zeros_like(image_from_map)
        homographies[is_front_facing] = np.linalg.inv(image_from_map[is_front_facing])
        return homographies


def fit_plane_priors(references: Sequence[SurfaceReference], gains: np.ndarray) -> PlanePriors:
    """Fit the planes of `references`, whose colors are multiplied by `gains` (references, 3)."""
    gains = np.asarray(gains, np.float64)
    planes = detect_planes(references)
    equations = np.array([plane.equation for plane in planes]).reshape(-1, 4)
    world_from_map = compute_map_frames(planes)
    return PlanePriors(
        equations=equations,
        boundary_mask=np.array([plane.is_boundary for plane in planes], np.bool_),
        world_from_map=world_from_map,
        maps=build_plane_maps(equations, world_from_map, references, gains),
        references=tuple(references),
        gains=gains,
    )
