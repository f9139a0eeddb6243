"""Cameras and helpers for completing views of the analytic scene."""

import numpy as np

from core.synthesis.config import CompletionSettings
from core.synthesis.engine import Engine
from core.synthesis.types import CompletionRequest, collect_views
from tests.support.analytic_scene import create_camera, create_scene, render_frame

REFERENCE_CAMERAS = [create_camera((1.0, 0.6, 1.5)), create_camera((1.6, 0.5, 1.4), (1.6, 3.2, 0.8))]
CAMERAS = [
    create_camera((3.4, 1.0, 1.5)),
    create_camera((3.7, 1.6, 1.7)),
    create_camera((2.8, 0.8, 1.2), (3.0, 3.2, 0.6)),
]
NO_COVERAGE_CAMERA = create_camera((2, 0.2, 1.5), (2, -3, 2.5))
DRAFT, STANDARD = CompletionSettings(preset="draft"), CompletionSettings(preset="standard")


def create_test_engine(reference_cameras=REFERENCE_CAMERAS):
    return Engine(create_scene(reference_cameras))


def complete_cameras(cameras, settings=DRAFT, config=None):
    return collect_views(
        create_test_engine().complete(CompletionRequest.from_cameras(cameras, settings), config)
    )


def compute_depth_errors(view):
    return np.abs(view.depth - render_frame(view.camera).depth)


def create_panorama_cameras(count):
    """Return cameras at one position whose yaws divide a full turn evenly."""
    yaws = np.linspace(0, 2 * np.pi, count, endpoint=False)
    return [create_camera((2.5, 1.5, 1.5), (2.5 + np.cos(yaw), 1.5 + np.sin(yaw), 1.2)) for yaw in yaws]
