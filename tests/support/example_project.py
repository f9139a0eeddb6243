"""A project that uses every field of the file format."""

from dataclasses import replace

import numpy as np

from core.datasets.calibration_overrides import CalibrationOverrides
from core.geometry.camera import Camera
from core.geometry.conventions import PoseConvention
from core.geometry.intrinsics import Intrinsics
from core.geometry.transforms import look_at
from core.project.model import CameraPath, Project, VirtualCamera
from core.project.results import CameraResult, Provenance
from core.structures.rendered_view import RenderedView
from core.synthesis.config import CompletionSettings

INTRINSICS = Intrinsics(8, 6, 7.25, 7.5, 3.1, 2.9)


def create_result(camera, color_offset=0):
    gradient = np.arange(48, dtype=np.float32).reshape(6, 8)
    color = np.arange(144, dtype=np.uint8).reshape(6, 8, 3)
    views = [
        RenderedView(
            camera,
            color + np.uint8(color_offset + stage),
            1 + stage + gradient / 7,
            gradient > 20,
            gradient / 48,
        )
        for stage in range(3)
    ]
    return CameraResult(*views, CompletionSettings(preset="draft"), (3, 17), finished=False)


def create_version_1_project(directory):
    """Return the project and results that tests/core/project/version-1 stores."""
    mask = np.arange(20).reshape(4, 5) % 7 < 3
    sofa_camera = Camera(INTRINSICS, look_at((1, 2, 1.5), (3, 3, 1)))
    project = Project(
        scene_path=directory.parent / "scans/room",
        calibration_overrides=CalibrationOverrides((500.0, 501.0, 319.5, 239.5), 5000.0),
        up=(0.0, -1.0, 0.0),
        cameras=(
            VirtualCamera(4, "<b>Sofa</b> é/../", sofa_camera, 5, frozenset({5, 6}), True, mask),
            VirtualCamera(2, "Door", Camera(INTRINSICS, look_at((0.1, 0.2, 0.3), (0, 3, 1)))),
        ),
        paths=(CameraPath("Tour", (2, 4, 2), 2.5, 24, True),),
        settings=CompletionSettings(
            "paper", (3, 17), frozenset({3}), frozenset({9}), "cpu", directory / "weights/mine.safetensors"
        ),
        frame_masks={17: ~mask},
    )
    return project, {4: create_result(sofa_camera), 2: create_result(sofa_camera, color_offset=9)}


def create_example_project(directory):
    """Return the project and results that tests/core/project/version-2 stores."""
    project, results = create_version_1_project(directory)
    overrides = replace(
        project.calibration_overrides,
        pose_convention=PoseConvention.OPENGL,
        pose_offset=-1,
        pose_scale=100.0,
        skip_validation=True,
    )
    provenance = Provenance(overrides, "a" * 32, "b" * 32, project.get_mask_digests([17]), "c" * 32)
    results[4] = replace(results[4], provenance=provenance)
    completed = results[2].completed
    partial = replace(
        completed,
        color=completed.color * completed.measured_mask[..., None],
        depth=completed.depth * completed.measured_mask,
    )
    results[2] = replace(results[2], partial=partial, denoised=completed)
    project = replace(
        project, calibration_overrides=overrides, recovered_poses={8: look_at((1, 1, 1), (0, 3, 1))}
    )
    return project.with_run("Draft", {4: results[4]}), results
