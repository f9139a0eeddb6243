"""One pose of a trajectory file, with the keys that identify its frame."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True, eq=False)
class PoseRecord:
    # Parsed on demand, so that a corrupt row raises InputError for its own frame only.
    parse_pose: Callable[[], np.ndarray]
    frame_id: int | None = None
    timestamp: float | None = None  # in an unstated unit; many tools write the frame number here
    name: str | None = None  # of a camera or of an image file
    cells: Mapping[str, str] = field(default_factory=dict)  # by normalized column name, in a table


def convert_to_frame_id(number: float | None) -> int | None:
    return int(number) if number is not None and number.is_integer() else None
