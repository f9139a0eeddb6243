"""The cameras and references that the engine is timed on."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from core.geometry.camera import Camera
from core.geometry.transforms import axis_angle_to_matrix, compose_pose
from core.io.cameras.open3d_json import write_cameras
from core.references.pose_clustering import select_cluster_representatives
from core.structures.scene import Scene

MAIN_PATH = Path(__file__).resolve().parents[1] / "main.py"


def create_paper_case(scene: Scene) -> tuple[tuple[int, ...], list[Camera]]:
    """Return four clustered references, and eight cameras of 320x240 around them."""
    reference_ids = tuple(select_cluster_representatives(scene, scene.frame_ids))
    return reference_ids, create_cameras_near_frames(scene, reference_ids, 8, 320, 240)


def create_cameras_near_frames(
    scene: Scene, frame_ids: Sequence[int], count: int, width: int, height: int
) -> list[Camera]:
    """Each camera is about 25 cm and 14 degrees from the next of `frame_ids`."""
    rng = np.random.default_rng(0)
    cameras = []
    for index in range(count):
        camera = scene.cameras[frame_ids[index % len(frame_ids)]]
        offset = compose_pose(axis_angle_to_matrix(rng.normal(size=3), 0.25), rng.normal(0, 0.15, 3))
        cameras.append(Camera(camera.intrinsics.resize(width, height), camera.world_from_camera @ offset))
    return cameras


def create_cameras_along_scan(scene: Scene, count: int, width: int, height: int) -> list[Camera]:
    all_ids = scene.frame_ids
    frame_ids = [all_ids[index * len(all_ids) // count] for index in range(count)]
    return create_cameras_near_frames(scene, frame_ids, count, width, height)


def restrict_scene(scene: Scene, frame_ids: Sequence[int]) -> Scene:
    return replace(scene, cameras={frame_id: scene.cameras[frame_id] for frame_id in sorted(frame_ids)})


def create_complete_command(
    scene_path: Path, cameras: Sequence[Camera], directory: Path, device: str, main_path: Path = MAIN_PATH
) -> list[str]:
    """Write `cameras` to `directory`, and return the command that exports their views there."""
    write_cameras(directory / "cameras.json", cameras)
    options = "--cameras", directory / "cameras.json", "--out", directory / "views", "--device", device
    return [sys.executable, *map(str, (main_path, "complete", scene_path, *options))]
