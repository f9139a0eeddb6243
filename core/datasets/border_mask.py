"""Detecting the black border that undistortion leaves around color images, as in ScanNet."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

# Lengths are in pixels of an image whose longer side is _REFERENCE_SIDE.
_REFERENCE_SIDE = 640
_MAX_BORDER_WIDTH = 16
_MARGIN_WIDTH = 3  # JPEG ringing and chroma bleeding extend this far from a hard edge.
_DILATION_RADIUS = 8  # along the edge, where ringing can hide the border for one JPEG block
# Intensities are in 0 to 255.
_MAX_OUTER_INTENSITY = 14
_MAX_INNER_INTENSITY = 36
_MIN_INTENSITY_STEP = 30  # from the border to the image content
_MIN_BORDER_LENGTH = 0.5  # summed over the four edges, in edge lengths


def detect_border_mask(color: np.ndarray) -> np.ndarray | None:
    """Return the mask of the border and a margin inside it, or None if the image has no border."""
    scale = max(color.shape[:2]) / _REFERENCE_SIDE
    max_width, margin, radius = (
        max(2, round(length * scale)) for length in (_MAX_BORDER_WIDTH, _MARGIN_WIDTH, _DILATION_RADIUS)
    )
    if min(color.shape[:2]) < 2 * (max_width + margin):
        return None
    edge_views = _get_edge_views(color)
    if (
        sum((view[0].mean(axis=-1) <= _MAX_OUTER_INTENSITY).mean() for view in edge_views)
        < _MIN_BORDER_LENGTH
    ):
        return None

    dark_runs = [
        _measure_dark_runs(view[: max_width + 2].mean(axis=-1, dtype=np.float32)) for view in edge_views
    ]
    if sum(is_border.mean() for _, is_border in dark_runs) < _MIN_BORDER_LENGTH:
        return None
    # A dark object hides the border's inner edge, but the border is no wider there than elsewhere.
    border_width = max(run_lengths[is_border].max(initial=0) for run_lengths, is_border in dark_runs)
    mask = np.zeros(color.shape[:2], bool)
    for mask_view, (run_lengths, is_border) in zip(_get_edge_views(mask), dark_runs, strict=True):
        padded_lengths = np.pad(run_lengths.clip(max=border_width), radius)
        mask_widths = sliding_window_view(padded_lengths, 2 * radius + 1).max(axis=1)
        # Where the border tapers off it is too thin to be black, so a margin is added to every edge.
        mask_widths += margin if is_border.any() else 1
        mask_view[: max_width + margin] |= np.arange(max_width + margin)[:, None] < mask_widths
    return mask


def _get_edge_views(image: np.ndarray) -> list[np.ndarray]:
    """Return four views of `image`, each with a different edge as its first row."""
    transposed_image = image.swapaxes(0, 1)
    return [image, image[::-1], transposed_image, transposed_image[::-1]]


def _measure_dark_runs(intensity: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's leading dark run length, and whether it is a black run with a step."""
    run_lengths = np.logical_and.accumulate(intensity[:-1] <= _MAX_INNER_INTENSITY).sum(axis=0)
    last_row = len(intensity) - 1
    border_intensity, content_intensity = (
        np.take_along_axis(intensity, (run_lengths + offset).clip(0, last_row)[None], 0)[0]
        for offset in (-2, 1)
    )
    is_black = (intensity[0] <= _MAX_OUTER_INTENSITY) & (border_intensity <= 2 * _MAX_OUTER_INTENSITY)
    has_step = (run_lengths < last_row) & (content_intensity - border_intensity >= _MIN_INTENSITY_STEP)
    return run_lengths, is_black & has_step
