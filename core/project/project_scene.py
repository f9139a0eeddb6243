"""Open a project's scan, and find the frames that a ground truth comparison must hold out."""

import numpy as np

from core.datasets.validation.loader import load_validated_scene
from core.geometry.camera import Camera
from core.project.model import Project
from core.structures.scene import Scene

MAX_NEARBY_DISTANCE_METERS = 0.2
MAX_NEARBY_ANGLE_DEGREES = 12.0


def load_project_scene(project: Project) -> Scene:
    if project.scene_path is None:
        from core.datasets.demo import create_demo_scene  # Imports the procedural room generator.

        return create_demo_scene()
    return load_validated_scene(project.scene_path, project.calibration_overrides, project.recovered_poses)


def find_nearby_frames(scene: Scene, camera: Camera) -> frozenset[int]:
    """Return the frames whose position and viewing direction are nearly those of `camera`."""
    min_cosine = np.cos(np.radians(MAX_NEARBY_ANGLE_DEGREES))
    return frozenset(
        frame_id
        for frame_id, frame_camera in scene.cameras.items()
        if np.linalg.norm(frame_camera.position - camera.position) < MAX_NEARBY_DISTANCE_METERS
        and frame_camera.forward @ camera.forward > min_cosine
    )
