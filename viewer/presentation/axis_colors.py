"""Colors of the room's axes that match the axes indicator."""

from itertools import permutations

import numpy as np

from core.reconstruction.room_frame import RoomFrame
from viewer.platform.theme import AXIS_COLORS


def get_room_axis_colors(room_frame: RoomFrame | None) -> list[str]:
    """Return, for each room axis, the color of a distinct world axis that is most nearly parallel to it."""
    cosines = np.abs(room_frame.axes) if room_frame else np.eye(3)
    world_axis_indices = max(permutations(range(3)), key=lambda indices: cosines[range(3), indices].sum())
    return [AXIS_COLORS[index] for index in world_axis_indices]
