"""Perceptually uniform colormaps, shared by the window and by exported figures."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from jaxtyping import Float, UInt8


@dataclass(frozen=True)
class Colormap:
    opencv_name: str
    is_reversed: bool = False


DEPTH_COLORMAP = Colormap("COLORMAP_VIRIDIS", is_reversed=True)  # Near is bright.
HEAT_COLORMAP = Colormap("COLORMAP_INFERNO")


def apply_colormap(values: Float[np.ndarray, "*shape"], colormap: Colormap) -> UInt8[np.ndarray, "*shape 3"]:
    """Map `values`, clipped to the range 0 to 1, to RGB."""
    return _get_lookup_table(colormap).take((values * 255).clip(0, 255).astype(np.uint8), axis=0)


@cache
def _get_lookup_table(colormap: Colormap) -> UInt8[np.ndarray, "256 3"]:
    import cv2

    bgr = cv2.applyColorMap(np.arange(256, dtype=np.uint8)[:, None], getattr(cv2, colormap.opencv_name))
    return np.ascontiguousarray(bgr[:: -1 if colormap.is_reversed else 1, 0, ::-1])
