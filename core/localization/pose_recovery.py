"""Loading the frames of a scan whose tracking was lost, and giving them recovered poses."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from core.datasets.calibration_overrides import CalibrationOverrides
from core.datasets.validation.loader import load_validated_scene
from core.errors import SkipReason
from core.structures.scene import Scene


def get_lost_frame_ids(scene: Scene) -> list[int]:
    skipped_frames = scene.skipped_frames.items()
    return [frame_id for frame_id, skipped in skipped_frames if skipped.reason is SkipReason.TRACKING_LOST]


def load_lost_frames(scene: Scene, overrides: CalibrationOverrides) -> Scene:
    """Return a scene of only the lost frames, each with the identity pose."""
    poses = dict.fromkeys(get_lost_frame_ids(scene), np.eye(4))
    reloaded_scene = apply_recovered_poses(scene, overrides, poses)
    cameras = {frame_id: camera for frame_id, camera in reloaded_scene.cameras.items() if frame_id in poses}
    return replace(reloaded_scene, cameras=cameras)


def apply_recovered_poses(
    scene: Scene, overrides: CalibrationOverrides, poses: Mapping[int, np.ndarray]
) -> Scene:
    """Reload the scan with `poses` for its lost frames. A frame that has a stored pose keeps it."""
    return load_validated_scene(scene.path, overrides, poses) if poses and scene.path else scene
