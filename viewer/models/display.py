"""Rendering settings of the 3D view and the image pages."""

from dataclasses import dataclass
from enum import Enum

type Interval = tuple[float, float]
type ClippingIntervals = tuple[Interval, ...]  # One per room axis, as fractions of the room's extent.

UNCLIPPED_INTERVALS: ClippingIntervals = ((0.0, 1.0),) * 3


class PointColorMode(Enum):
    RGB = "RGB"
    HEIGHT = "Height"
    SOURCE_FRAME = "Source frame"


@dataclass(frozen=True)
class DisplaySettings:
    point_size: float = 1.0
    color_mode: PointColorMode = PointColorMode.RGB
    use_shading: bool = True  # Eye-dome and diffuse lighting.
    cull_back_faces: bool = True
    show_only_references: bool = False  # Enabled when the user lists the references.
    show_mesh: bool = True  # If the scan has one.
    show_completed_points: bool = False
    highlight_inpainted_points: bool = True

    frustum_size: float = 1.0
    show_unselected_frusta: bool = True
    show_frustum_images: bool = True
    show_camera_names: bool = True
    show_height_lines: bool = True
    show_reference_frusta: bool = True
    show_trajectory: bool = True
    show_grid: bool = True
    show_axes: bool = True

    clipping_intervals: ClippingIntervals | None = None  # None: no clipping box
    show_frame_depth: bool = False  # Blended over the scan frame page.
    snap: bool = False
