"""World-space lines and images, as the renderers consume them."""

from dataclasses import dataclass, field

import numpy as np

from core.structures.rendered_view import RenderedView
from core.structures.scene import RGBDFrame

type ImageSource = RenderedView | RGBDFrame


@dataclass(frozen=True)
class LineStyle:
    color: str
    width: float = 1.0  # logical pixels
    opacity: float = 1.0
    occluded_opacity: float = 0.0  # multiplies `opacity` behind the point cloud
    outline_opacity: float = 0.0


@dataclass(frozen=True, eq=False)
class LineBatch:
    segments: np.ndarray  # (n, 2, 3)
    style: LineStyle
    endpoint_opacities: np.ndarray | float = 1.0  # (n, 2); multiplies the style's opacity


@dataclass(frozen=True, eq=False)
class ImageQuad:
    corners: np.ndarray  # (4, 3), clockwise from the top left
    source: ImageSource


@dataclass(frozen=True)
class Annotations:
    lines: list[LineBatch] = field(default_factory=list)  # in drawing order
    images: list[ImageQuad] = field(default_factory=list)
