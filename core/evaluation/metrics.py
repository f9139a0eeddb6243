"""Color and depth metrics of a view against a held-out frame."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from core.geometry.camera import Camera
from core.image.resampling import resample_to_intrinsics
from core.structures.rendered_view import GroundTruth, RenderedView
from core.structures.scene import RGBDFrame

if TYPE_CHECKING:
    from jaxtyping import Float

SSIM_WINDOW_SIZE, SSIM_SIGMA = 11, 1.5
SSIM_C1, SSIM_C2 = (0.01 * 255) ** 2, (0.03 * 255) ** 2

type Metrics = dict[str, float]
type LpipsFunction = Callable[[np.ndarray, np.ndarray], np.ndarray]


def resample_ground_truth(frame: RGBDFrame, camera: Camera) -> GroundTruth:
    """Resample `frame` to the intrinsics of `camera`, which must have the frame's pose."""
    source, target = frame.color_camera.intrinsics, camera.intrinsics
    # Box-filter first, so that nearest-neighbor resampling does not alias.
    filtered = source.scale(min(1.0, target.fx / source.fx))
    color = np.asarray(
        Image.fromarray(frame.color).resize((filtered.width, filtered.height), Image.Resampling.BOX)
    )
    color_mask = np.ones(frame.color.shape[:2], bool) if frame.ignore_mask is None else ~frame.ignore_mask
    depth = resample_to_intrinsics(frame.depth, frame.depth_camera.intrinsics, target)
    return GroundTruth(
        camera,
        resample_to_intrinsics(color, filtered, target),
        depth,
        measured_mask=depth > 0,
        confidence=(depth > 0).astype(np.float32),
        color_mask=resample_to_intrinsics(color_mask, source, target),
    )


def compute_metrics(view: RenderedView, ground_truth: GroundTruth) -> Metrics:
    """Return every per-view metric except LPIPS. A metric with no valid pixels is NaN.

    The keys are those of `scores.json`; docs/evaluation.md defines them.
    """
    color_error = (view.color.astype(np.float32) - ground_truth.color)[ground_truth.color_mask]
    depth, true_depth = view.depth[ground_truth.measured_mask], ground_truth.depth[ground_truth.measured_mask]
    depth_error = np.abs(depth - true_depth)
    return {
        "psnr": float(10 * np.log10(255**2 / np.maximum(compute_mean(color_error**2), 1e-6))),
        "ssim": compute_mean(compute_ssim_map(view, ground_truth)[ground_truth.color_mask]),
        "colour_l1": 3 * compute_mean(np.abs(color_error)),
        "depth_m": compute_mean(depth_error),
        **{f"delta{power}": compute_mean(depth_error < 0.01 * 1.25**power) for power in (1, 2, 3)},
        "ratio_delta1": compute_mean((depth < 1.25 * true_depth) & (true_depth < 1.25 * depth)),
    }


def compute_ssim_map(view: RenderedView, ground_truth: GroundTruth) -> Float[np.ndarray, "height width"]:
    """Return SSIM (Wang et al. 2004) at each pixel, averaged over the color channels."""
    import cv2

    def blur_image(image: np.ndarray) -> np.ndarray:
        return cv2.GaussianBlur(image, (SSIM_WINDOW_SIZE, SSIM_WINDOW_SIZE), SSIM_SIGMA)

    actual, expected = (
        view.color.astype(np.float32),
        _fill_invalid_color(ground_truth, view).astype(np.float32),
    )
    actual_mean, expected_mean = blur_image(actual), blur_image(expected)
    mean_product, mean_squares = actual_mean * expected_mean, actual_mean**2 + expected_mean**2
    covariance = blur_image(actual * expected) - mean_product
    variance_sum = blur_image(actual**2 + expected**2) - mean_squares
    luminance = (2 * mean_product + SSIM_C1) / (mean_squares + SSIM_C1)
    return (luminance * (2 * covariance + SSIM_C2) / (variance_sum + SSIM_C2)).mean(axis=2)


def compute_lpips_map(
    lpips: LpipsFunction, view: RenderedView, ground_truth: GroundTruth
) -> Float[np.ndarray, "height width"]:
    """Return LPIPS at each pixel. Pixels without valid ground truth contribute no difference."""
    return lpips(view.color, _fill_invalid_color(ground_truth, view))


def compute_low_confidence_error_fraction(view: RenderedView, ground_truth: GroundTruth) -> float:
    """Return the fraction of the total depth error that lies in the least confident 10% of pixels."""
    depth_error = np.abs(view.depth - ground_truth.depth)[ground_truth.measured_mask]
    indices = view.confidence[ground_truth.measured_mask].argsort(kind="stable")[: len(depth_error) // 10]
    return float(depth_error[indices].sum() / max(depth_error.sum(), 1e-9))


def compute_mean(values: np.ndarray) -> float:
    """Return NaN for no `values`, without NumPy's warning."""
    return float(values.mean()) if values.size else float("nan")


def _fill_invalid_color(ground_truth: GroundTruth, view: RenderedView) -> np.ndarray:
    return np.where(ground_truth.color_mask[..., None], ground_truth.color, view.color)
