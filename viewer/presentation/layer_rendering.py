"""Rendering of a view's layers (color, depth, confidence, masks and errors) as RGB images."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from PySide6.QtGui import QColor

from core.image.colormaps import DEPTH_COLORMAP, HEAT_COLORMAP, Colormap, apply_colormap
from core.image.resampling import resize_nearest
from core.structures.rendered_view import RenderedView
from viewer.models.viewport import Layer
from viewer.platform.theme import ERROR_COLOR, INPAINTED_COLOR

INVALID_PIXEL_COLOR = 44, 47, 56
DEPTH_SAMPLE_STRIDE = 24
MASK_COLORS = {Layer.INPAINTED: INPAINTED_COLOR, Layer.INCONSISTENCY: ERROR_COLOR}


@dataclass(frozen=True)
class ColorScale:
    colormap: Colormap
    min_value: float
    max_value: float
    value_format: str

    def map_values(self, values: np.ndarray) -> np.ndarray:
        return apply_colormap((values - self.min_value) / (self.max_value - self.min_value), self.colormap)

    def render_gradient(self) -> np.ndarray:
        return self.map_values(np.linspace(self.min_value, self.max_value, 256)[None])

    def format_limits(self) -> tuple[str, str]:
        return self.value_format.format(self.min_value), self.value_format.format(self.max_value)


ERROR_SCALES = {
    Layer.COLOR_ERROR: ColorScale(HEAT_COLORMAP, 0, 80, "{:.0f}/255"),
    Layer.DEPTH_ERROR: ColorScale(HEAT_COLORMAP, 0, 0.25, "{:.2f} m"),
}
FIXED_SCALES = {Layer.CONFIDENCE: ColorScale(HEAT_COLORMAP, 0, 1, "{:.0%}"), **ERROR_SCALES}


def compute_depth_scale(depth_maps: Iterable[np.ndarray]) -> ColorScale:
    """Return one scale for all `depth_maps`. Its limits are rounded so that it is stable during a run."""
    stride = DEPTH_SAMPLE_STRIDE
    samples = np.concatenate([np.zeros(0), *(depth[::stride, ::stride].ravel() for depth in depth_maps)])
    near, far = np.percentile(samples[samples > 0], (1, 99)) if samples.any() else (0.5, 5)
    return ColorScale(DEPTH_COLORMAP, np.floor(2 * near) / 2, np.floor(2 * far + 1) / 2, "{:.1f} m")


def tint_mask(color: np.ndarray, mask: np.ndarray, tint_color: str) -> np.ndarray:
    """Blend `tint_color` at 50% into `color` where `mask`, of any size, is set."""
    tint = QColor(tint_color)
    half_tint = np.array([tint.red(), tint.green(), tint.blue()], np.uint8) // 2
    return np.where(resize_nearest(mask, color.shape)[..., None], color // 2 + half_tint, color)


def blend_depth_over_color(color: np.ndarray, depth: np.ndarray) -> np.ndarray:
    depth = resize_nearest(depth, color.shape)
    return color // 2 + compute_depth_scale([depth]).map_values(depth) // 2 * (depth > 0)[..., None]


def render_layer(
    view: RenderedView,
    layer: Layer = Layer.COLOR,
    color_scale: ColorScale | None = None,
    ground_truth: RenderedView | None = None,
    inconsistency_mask: np.ndarray | None = None,
    max_pixel_count: int | None = None,
) -> np.ndarray:
    """Scalar layers require `color_scale`, and error layers also `ground_truth`."""
    intrinsics = view.camera.intrinsics
    if max_pixel_count:
        intrinsics = intrinsics.limit_pixel_count(max_pixel_count)

    def resize_image(image: np.ndarray) -> np.ndarray:
        return resize_nearest(image, (intrinsics.height, intrinsics.width))

    color, depth = resize_image(view.color), resize_image(view.depth)
    valid_mask = depth > 0
    if color_scale is None:
        red, green, blue = np.moveaxis(color, -1, 0)
        valid_mask |= (red | green | blue) > 0  # A sensor often has color where it has no depth.
        if layer in MASK_COLORS:
            mask = ~view.measured_mask if inconsistency_mask is None else inconsistency_mask
            color = tint_mask(color, mask, MASK_COLORS[layer])
    elif layer is Layer.COLOR_ERROR and ground_truth:
        true_color = resize_image(ground_truth.color)
        color = color_scale.map_values(np.abs(color.astype(np.int16) - true_color).mean(axis=2))
        valid_mask &= true_color.any(axis=2)
    elif layer is Layer.DEPTH_ERROR and ground_truth:
        true_depth = resize_image(ground_truth.depth)
        color = color_scale.map_values(np.abs(depth - true_depth))
        valid_mask &= true_depth > 0
    else:
        color = color_scale.map_values(depth if layer is Layer.DEPTH else resize_image(view.confidence))
    color = np.array(color, order="C")
    color.reshape(-1, 3)[np.flatnonzero(~valid_mask)] = INVALID_PIXEL_COLOR
    return color
