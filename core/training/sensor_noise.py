"""Simulation of a handheld RGB-D camera's errors on noise-free renderings."""

from dataclasses import replace

import cv2
import numpy as np

from core.geometry.camera import Camera
from core.geometry.transforms import axis_angle_to_matrix, compose_pose
from core.structures.scene import RGBDFrame

POSE_ERROR_SIGMA = 0.008  # radians and meters, at an error level of 1


def perturb_pose(camera: Camera, error_level: float, rng: np.random.Generator) -> Camera:
    sigma = POSE_ERROR_SIGMA * error_level
    error = compose_pose(
        axis_angle_to_matrix(rng.normal(size=3), rng.normal(0, sigma)), rng.normal(0, sigma, 3)
    )
    return Camera(camera.intrinsics, camera.world_from_camera @ error)


def add_grain(color: np.ndarray, sigma: float, rng: np.random.Generator) -> np.ndarray:
    """Return `color` as uint8, with noise that is mostly in luminance."""
    height, width = color.shape[:2]
    luminance = rng.standard_normal((height, width, 1), np.float32)
    chroma = cv2.resize(rng.standard_normal((height // 3, width // 3, 3), np.float32), (width, height))
    return (color + sigma * (luminance + 0.6 * chroma) + 0.5).clip(0, 255).astype(np.uint8)


def simulate_scan(frame: RGBDFrame, error_level: float, rng: np.random.Generator) -> RGBDFrame:
    """Degrade `frame`, whose color and depth share a camera. `error_level` scales the geometric errors."""
    camera = perturb_pose(frame.depth_camera, error_level, rng)
    intrinsics = camera.intrinsics
    exposure = np.exp(rng.normal(0, 0.08) + rng.normal(0, 0.02, 3)).astype(np.float32)
    vignette = 1 - rng.uniform(0, 0.25) * np.square(intrinsics.compute_rays()[..., :2]).sum(-1, keepdims=True)
    color = frame.color * exposure * vignette
    if rng.random() < 0.2:  # motion blur
        sigma_x, sigma_y = rng.uniform(0.2, 1.3, 2)
        color = cv2.GaussianBlur(color, (0, 0), sigma_x, sigmaY=sigma_y)
    color = add_grain(color, rng.uniform(0, 0.7), rng)

    # Color and depth are imperfectly registered.
    offset_x, offset_y = rng.normal(0, 0.8 * error_level, 2)
    depth_camera = camera.with_intrinsics(
        replace(intrinsics, cx=intrinsics.cx + offset_x, cy=intrinsics.cy + offset_y)
    )
    # Real images have twice the resolution of the geometry, so bilinear samples of them stay sharp.
    color_intrinsics = intrinsics.scale(2)
    upsampled_color = cv2.resize(
        color, (color_intrinsics.width, color_intrinsics.height), interpolation=cv2.INTER_CUBIC
    )
    ignore_mask = None if frame.ignore_mask is None else frame.ignore_mask.repeat(2, 0).repeat(2, 1)
    depth = _simulate_depth_sensor(frame.depth, color, rng)
    return RGBDFrame(
        upsampled_color, camera.with_intrinsics(color_intrinsics), depth, depth_camera, ignore_mask
    )


def _simulate_depth_sensor(depth: np.ndarray, color: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    height, width = depth.shape

    def generate_noise(column_count: int) -> np.ndarray:
        return cv2.resize(
            rng.standard_normal((column_count * 3 // 4, column_count), np.float32), (width, height)
        )

    window = np.ones((3, 3) if rng.random() < 0.7 else (5, 5), np.uint8)
    nearest = cv2.erode(np.where(depth > 0, depth, np.float32(1e3)), window)
    edge_mask = cv2.dilate(depth, window) > (1.05 + 0.01 * len(window)) * nearest
    depth = np.where(
        edge_mask & (generate_noise(100) > rng.uniform(-1, 1.5)), nearest, depth
    )  # Dilate the foreground.
    depth = depth + depth**2 * (
        rng.uniform(0, 0.002) * generate_noise(120) + rng.uniform(0, 0.002) * generate_noise(6)
    )

    missing_mask = edge_mask & (generate_noise(60) > rng.uniform(-1, 1.5))
    missing_mask |= depth + 0.2 * generate_noise(40) > rng.uniform(3.2, 10)
    missing_mask |= generate_noise(12) + 0.4 * generate_noise(50) > rng.uniform(1, 3.5)  # shiny surfaces
    if rng.random() < 0.45:  # Dark surfaces return only sparse depth.
        is_dark = cv2.blur(color.max(2), (3, 3)) < rng.uniform(30, 80)
        missing_mask |= is_dark & (generate_noise(60) + generate_noise(10) > rng.uniform(-2.5, 0))
    if rng.random() < 0.15:
        missing_mask |= (generate_noise(8) > rng.uniform(0.3, 1.2)) & (
            generate_noise(160) > rng.uniform(-1.5, 0)
        )
    if rng.random() < 0.1:  # Reflections and moving people leave points that no other frame has.
        depth = np.where(generate_noise(24) > 2.3, depth * rng.uniform(0.4, 0.9), depth)
    if rng.random() < 0.4:  # The depth sensor has a narrower field of view than the color camera.
        left, right, top, bottom = rng.integers(1, width // 12, 4)
        missing_mask[:top] = missing_mask[-bottom:] = missing_mask[:, :left] = missing_mask[:, -right:] = True
    return np.where(missing_mask, 0, depth).astype(np.float32)
