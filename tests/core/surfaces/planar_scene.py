"""Analytic RGB-D references of a textured floor (z = 0) and a plain wall (y = WALL_Y)."""

from dataclasses import dataclass

import numpy as np

from core.geometry.camera import Camera
from core.geometry.intrinsics import Intrinsics

WALL_Y = 3.0
WALL_COLOR = np.array([0.8, 0.7, 0.5])
INTRINSICS = Intrinsics(160, 120, 140.0, 140.0, 79.5, 59.5)


@dataclass(frozen=True, eq=False)
class PlanarReference:
    camera: Camera
    surface: np.ndarray
    image: np.ndarray
    image_intrinsics: Intrinsics


def create_camera(position, pitch_degrees, intrinsics=INTRINSICS):
    """Return a camera that faces +y, pitched down by `pitch_degrees`."""
    sine, cosine = np.sin(np.radians(pitch_degrees)), np.cos(np.radians(pitch_degrees))
    pose = np.eye(4)
    pose[:3, :3] = np.transpose([[1, 0, 0], [0, -sine, -cosine], [0, cosine, -sine]])
    pose[:3, 3] = position
    return Camera(intrinsics, pose)


def cast_rays(camera):
    """Return the depth, the world points and the floor mask."""
    directions = (
        camera.unproject(np.ones((camera.intrinsics.height, camera.intrinsics.width))) - camera.position
    )
    floor_depth = camera.position[2] / np.maximum(-directions[..., 2], 1e-6)
    wall_depth = (WALL_Y - camera.position[1]) / np.maximum(directions[..., 1], 1e-6)
    depth = np.minimum(floor_depth, wall_depth).astype(np.float32)
    return depth, camera.unproject(depth), floor_depth < wall_depth


def shade_gray(points):
    return np.full(points.shape, 0.4)


def create_reference(camera, shade_floor=shade_gray):
    depth, _, floor_mask = cast_rays(camera)
    surface = np.zeros((*depth.shape, 8), np.float32)
    surface[..., 0], surface[..., 1] = depth, 1
    surface[..., 2:5] = (
        np.where(floor_mask[..., None], [0, 0, 1], [0, -1, 0]) @ camera.world_from_camera[:3, :3]
    )
    image_intrinsics = camera.intrinsics.scale(2)
    _, points, floor_mask = cast_rays(Camera(image_intrinsics, camera.world_from_camera))
    image = np.full((*floor_mask.shape, 4), 255, np.uint8)
    image[..., :3] = np.rint(255 * np.where(floor_mask[..., None], shade_floor(points), WALL_COLOR))
    return PlanarReference(camera, surface, image, image_intrinsics)
