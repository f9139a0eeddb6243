"""One RGB-D frame prepared for rendering, as host arrays."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from core.geometry.camera import Camera
from core.geometry.intrinsics import Intrinsics
from core.image.resampling import resample_to_intrinsics
from core.rendering.depth_filters import clean_depth, complete_depth, downsample_depth, find_speckles
from core.runtime.kernels import Array, Task, device_function, inner_range, kernel, outer_range, to_float
from core.structures.scene import RGBDFrame

GEOMETRY_PIXEL_COUNT = 320 * 240  # Effective resolution of depth sensors, at any image size.

# Channels of `ReferenceView.surface`.
DEPTH = 0  # holes filled
VALID = 1  # 1 where the frame has a depth
NORMAL = 2  # three channels, in the camera's frame, toward the camera
# 1 where a sensor measured the depth, below 0.5 where it was inpainted, 0 where it is not to be splatted.
SOURCE_CONFIDENCE = 5
DEPTH_GRADIENT = 6  # two channels, in meters for each column and row
SURFACE_CHANNEL_COUNT = 8

COMPLETED_DEPTH_CONFIDENCE = 0.008  # of a depth that was filled in from the frame's own color
MIN_INPAINTED_CONFIDENCE = 0.02  # of one that an earlier completion predicted
MAX_SPECKLE_SIZE = 60  # Connected components of at most this many pixels count as completed.
MIN_COMPLETION_SUPPORT = 0.03
MAX_SURFACE_STEP = 0.04  # relative depth difference of neighboring pixels on one surface
NORMAL_RADIUS = 3  # pixels: large enough to suppress sensor noise
FOREGROUND_RATIO = 0.94  # A neighbor nearer than this ratio is an occluder.


@dataclass(frozen=True, eq=False)
class ReferenceView:
    camera: Camera  # on the grid of `surface`
    surface: np.ndarray  # (h, w, SURFACE_CHANNEL_COUNT) float32
    # (h, w) float32 depth with the foreground dilated, negative where it is not valid. An occluder's color
    # bleeds past its outline, and must not be projected onto the background.
    occluder_depth: np.ndarray
    image: np.ndarray  # (H, W, 4) uint8: RGB, and 0 where the color must not be used, else 255
    image_intrinsics: Intrinsics

    @property
    def nbytes(self) -> int:
        return self.surface.nbytes + self.occluder_depth.nbytes + self.image.nbytes


def prepare_reference(
    frame: RGBDFrame, max_image_pixel_count: int = 640 * 480, inpainted_confidence: np.ndarray | float = 0.5
) -> ReferenceView:
    """`inpainted_confidence` is that of the depths under `frame.inpainted_mask`."""
    intrinsics = frame.depth_camera.intrinsics.limit_pixel_count(GEOMETRY_PIXEL_COUNT)
    image_intrinsics = frame.color_camera.intrinsics.limit_pixel_count(max_image_pixel_count)
    size = intrinsics.height, intrinsics.width
    image = _prepare_image(frame, image_intrinsics)
    # The two cameras may have different fields of view.
    guide = resample_to_intrinsics(
        cv2.resize(image, size[::-1], interpolation=cv2.INTER_AREA),
        image_intrinsics.resize(*size[::-1]),
        intrinsics,
    )
    usable_mask = guide[..., 3] > 0
    depth = clean_depth(downsample_depth(frame.depth, size) * usable_mask)
    filled_depth, support = complete_depth(depth, cv2.medianBlur(guide, 3))

    depth *= ~find_speckles(depth, MAX_SPECKLE_SIZE)

    confidence = np.float32(COMPLETED_DEPTH_CONFIDENCE) * ((support > MIN_COMPLETION_SUPPORT) & usable_mask)
    valid_confidence: np.ndarray | float = 1
    if frame.inpainted_mask is not None:
        valid_confidence = np.where(
            frame.inpainted_mask, np.clip(inpainted_confidence / 2, MIN_INPAINTED_CONFIDENCE, 0.49), 1
        )
        valid_confidence = cv2.resize(valid_confidence, size[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    np.copyto(confidence, valid_confidence, where=depth > 0, casting="same_kind")

    surface = np.empty((*size, SURFACE_CHANNEL_COUNT), np.float32)
    occluder_depth = np.empty(size, np.float32)
    pinhole = get_pinhole(intrinsics)
    _compute_surface.launch(size, depth, filled_depth, confidence, pinhole, surface, occluder_depth)
    return ReferenceView(
        frame.depth_camera.with_intrinsics(intrinsics), surface, occluder_depth, image, image_intrinsics
    )


def get_pinhole(intrinsics: Intrinsics) -> tuple[float, float, float, float]:
    """Return (fx, fy, cx, cy), as kernels take them."""
    return to_float(intrinsics.fx), to_float(intrinsics.fy), to_float(intrinsics.cx), to_float(intrinsics.cy)


def _prepare_image(frame: RGBDFrame, intrinsics: Intrinsics) -> np.ndarray:
    size = intrinsics.width, intrinsics.height
    image = cv2.cvtColor(cv2.resize(frame.color, size, interpolation=cv2.INTER_AREA), cv2.COLOR_RGB2RGBA)
    if frame.ignore_mask is not None:
        ignored_fraction = cv2.resize(
            frame.ignore_mask.astype(np.float32), size, interpolation=cv2.INTER_AREA
        )
        # Dilate by one pixel, so that bilinear samples next to usable pixels exclude ignored colors.
        image[..., 3] = np.uint8(255) * (cv2.dilate(ignored_fraction, np.ones((3, 3), np.uint8)) == 0)
    return image


@device_function
def compute_depth_gradient(before: float, center: float, after: float, distance: int) -> float:
    """Return the central difference within a surface, a one-sided one at its edge, and 0 on a thin object."""
    max_step = MAX_SURFACE_STEP * to_float(distance) * center
    has_before, has_after = abs(center - before) < max_step, abs(after - center) < max_step
    total = (center - before if has_before else 0.0) + (after - center if has_after else 0.0)
    return total * (0.5 if has_before & has_after else 1.0) / to_float(distance)


@kernel
def _compute_surface(
    task: Task,
    depth: Array,
    filled_depth: Array,
    confidence: Array,
    pinhole: tuple[float, float, float, float],
    surface: Array,
    occluder_depth: Array,
) -> None:
    height, width = depth.shape
    fx, fy, cx, cy = pinhole
    for y in outer_range(task, height):
        above, below = max(y - 1, 0), min(y + 1, height - 1)
        far_above, far_below = max(y - NORMAL_RADIUS, 0), min(y + NORMAL_RADIUS, height - 1)
        for x in inner_range(width):
            left, right = max(x - 1, 0), min(x + 1, width - 1)
            far_left, far_right = max(x - NORMAL_RADIUS, 0), min(x + NORMAL_RADIUS, width - 1)
            z, is_valid = filled_depth[y, x], depth[y, x] > 0
            nearest = farthest = z
            for row in (above, y, below):
                nearest = min(
                    nearest, filled_depth[row, left], filled_depth[row, x], filled_depth[row, right]
                )
                farthest = max(
                    farthest, filled_depth[row, left], filled_depth[row, x], filled_depth[row, right]
                )
            occluder_depth[y, x] = (nearest if nearest < FOREGROUND_RATIO * z else z) * (
                1 if is_valid else -1
            )

            gradient_x = compute_depth_gradient(
                filled_depth[y, far_left], z, filled_depth[y, far_right], NORMAL_RADIUS
            )
            gradient_y = compute_depth_gradient(
                filled_depth[far_above, x], z, filled_depth[far_below, x], NORMAL_RADIUS
            )
            normal_x, normal_y = fx * gradient_x, fy * gradient_y
            normal_z = -z - (x - cx) * gradient_x - (y - cy) * gradient_y
            scale = 1 / math.sqrt(normal_x**2 + normal_y**2 + normal_z**2 + 1e-20)
            # Filled depth that interpolates between two surfaces is not splatted.
            is_ramp = not is_valid and farthest - nearest > MAX_SURFACE_STEP * z
            surface[y, x, DEPTH] = z
            surface[y, x, VALID] = is_valid
            surface[y, x, NORMAL] = normal_x * scale
            surface[y, x, NORMAL + 1] = normal_y * scale
            surface[y, x, NORMAL + 2] = normal_z * scale
            surface[y, x, SOURCE_CONFIDENCE] = 0 if is_ramp else confidence[y, x]
            surface[y, x, DEPTH_GRADIENT] = compute_depth_gradient(
                filled_depth[y, left], z, filled_depth[y, right], 1
            )
            surface[y, x, DEPTH_GRADIENT + 1] = compute_depth_gradient(
                filled_depth[above, x], z, filled_depth[below, x], 1
            )
