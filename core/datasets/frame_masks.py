"""Invalidating pixels of a frame by an ignore mask or by depth confidence."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from core.image.resampling import resample_to_intrinsics, resize_nearest
from core.io.images import read_mask
from core.structures.scene import RGBDFrame


def apply_ignore_mask(frame: RGBDFrame, mask: np.ndarray | None) -> RGBDFrame:
    """Ignore the pixels of `mask`, which spans the color image at any resolution, and zero their depth."""
    if mask is None:
        return frame
    color_mask = resize_nearest(mask, frame.color.shape)
    depth_mask = resample_to_intrinsics(
        color_mask, frame.color_camera.intrinsics, frame.depth_camera.intrinsics, extend=True
    )
    ignore_mask = color_mask if frame.ignore_mask is None else color_mask | frame.ignore_mask
    return replace(frame, depth=frame.depth * ~depth_mask, ignore_mask=ignore_mask)


def apply_confidence(frame: RGBDFrame, confidence: np.ndarray) -> RGBDFrame:
    """Zero the depth where `confidence` is 0, which is ARKit's lowest level."""
    return replace(frame, depth=frame.depth * (resize_nearest(confidence, frame.depth.shape) > 0))


def apply_confidence_file(path: Path | None, frame: RGBDFrame) -> RGBDFrame:
    return apply_confidence(frame, read_mask(path)) if path else frame
