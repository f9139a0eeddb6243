"""Values that the user supplies for a scan, and the errors that request them."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isfinite
from pathlib import Path
from typing import Literal

from core.errors import InputError
from core.geometry.conventions import PoseConvention
from core.io.cameras.camera_model import PinholeParameters

OverrideName = Literal["intrinsics", "depth_scale"]

_MAX_LISTED_SCENE_COUNT = 5


@dataclass(frozen=True)
class CalibrationOverrides:
    """Each field that is not None takes precedence over the scan's own files."""

    intrinsics: PinholeParameters | None = None  # of the color images, at their stored size
    depth_scale: float | None = None  # stored depth units per meter: 1000 for millimeters
    pose_convention: PoseConvention | None = None  # applied after the format's own conversion
    # The frame at index i takes the pose of the frame at index i + pose_offset. If poses and images have no
    # common key and differ in count, the frame with ID i takes row i + pose_offset instead.
    pose_offset: int | None = None
    pose_scale: float | None = None  # stored position units per meter
    skip_validation: bool = False

    def __post_init__(self) -> None:
        for name, scale in (("depth", self.depth_scale), ("pose", self.pose_scale)):
            if scale is not None and not (isfinite(scale) and scale > 0):
                raise InputError(f"the {name} scale must be a positive number, such as 1000 for millimeters")


class MissingCalibrationError(InputError):
    """The scan does not state `missing_fields`. Ask the user for these overrides, and load it again."""

    def __init__(
        self, message: str, missing_fields: Sequence[OverrideName], color_size: tuple[int, int]
    ) -> None:
        super().__init__(message)
        self.missing_fields = tuple(missing_fields)
        self.color_size = color_size  # the width and height that the intrinsics must be for


class MultipleScenesError(InputError):
    """A directory holds several scans. Let the user select one of `scene_paths`, and load that."""

    def __init__(self, directory: Path, scene_paths: Sequence[Path]) -> None:
        names = [str(path.relative_to(directory)) for path in scene_paths[:_MAX_LISTED_SCENE_COUNT]]
        if len(scene_paths) > len(names):
            names.append("...")
        super().__init__(
            f"{directory} contains {len(scene_paths)} scenes ({', '.join(names)}): name one of them"
        )
        self.scene_paths = tuple(scene_paths)
