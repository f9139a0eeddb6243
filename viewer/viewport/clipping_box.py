"""A box along the room's axes, outside which the point cloud is hidden."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, product

import numpy as np

from core.reconstruction.room_frame import RoomFrame
from viewer.models.display import ClippingIntervals
from viewer.models.state import AppState
from viewer.viewport.projection import ViewProjection

ROOM_MARGIN_METERS = 0.15  # The floor and the walls lie on the room's bounds.


@dataclass(frozen=True)
class BoxFace:
    axis_index: int
    is_lower: bool


BOX_FACES = [BoxFace(*fields) for fields in product(range(3), (True, False))]


@dataclass(frozen=True)
class ClippingBox:
    room_frame: RoomFrame
    intervals: ClippingIntervals

    @property
    def room_size(self) -> np.ndarray:
        """The lengths in meters that `intervals` are fractions of."""
        return self.room_frame.max_corner - self.room_frame.min_corner + 2 * ROOM_MARGIN_METERS

    @cached_property
    def box_from_world(self) -> np.ndarray:
        """Maps the box to the cube from -1 to 1."""
        lower, upper = (
            self.room_frame.min_corner - ROOM_MARGIN_METERS + np.transpose(self.intervals) * self.room_size
        )
        rows = np.column_stack([2 * self.room_frame.axes, -lower - upper]) / (upper - lower)[:, None]
        return np.vstack([rows, (0, 0, 0, 1)])

    def compute_edges(self) -> np.ndarray:
        corner_pairs = np.array(list(combinations(product((-1, 1), repeat=3), 2)))
        is_edge = (corner_pairs[:, 0] != corner_pairs[:, 1]).sum(axis=1) == 1
        return self._transform_to_world(corner_pairs[is_edge])

    def compute_face_center(self, face: BoxFace) -> np.ndarray:
        return self._transform_to_world(np.eye(3)[face.axis_index] * (-1 if face.is_lower else 1))

    def project_handles(self, projection: ViewProjection) -> dict[BoxFace, np.ndarray]:
        """Return the pixel of each face center, omitting faces that move along the view direction."""
        handles = {}
        for face in BOX_FACES:
            center, axis = self.compute_face_center(face), self.room_frame.axes[face.axis_index]
            pixel = projection.project_visible_point(center)
            if pixel is not None and abs(axis @ projection.compute_view_direction(center)) < 0.97:
                handles[face] = pixel
        return handles

    def intersect_ray(self, origin: np.ndarray, direction: np.ndarray) -> tuple[float, float]:
        """Return the distances at which the ray enters and exits (slab method). On a miss, entry > exit."""
        box_origin = self.box_from_world[:3] @ (*origin, 1)
        box_direction = self.box_from_world[:3, :3] @ direction
        distances = (np.array([[-1], [1]]) - box_origin) / np.where(box_direction == 0, 1e-12, box_direction)
        return max(0.0, float(distances.min(axis=0).max())), float(distances.max(axis=0).min())

    def _transform_to_world(self, box_points: np.ndarray) -> np.ndarray:
        world_from_box = np.linalg.inv(self.box_from_world)
        return box_points @ world_from_box[:3, :3].T + world_from_box[:3, 3]


def get_clipping_box(state: AppState) -> ClippingBox | None:
    room_frame, intervals = state.scene.room_frame, state.viewport.display.value.clipping_intervals
    return ClippingBox(room_frame, intervals) if room_frame and intervals else None
