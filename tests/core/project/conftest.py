from dataclasses import replace

import pytest

from core.datasets.loader import load_scene
from core.geometry.camera import Camera
from core.project.model import Project, VirtualCamera
from core.project.provenance import ProvenanceRecorder
from core.project.results import CameraResult
from tests.support.scan_writers import INTRINSICS, create_completed_view, get_frame_pose


@pytest.fixture
def scene(scan_directory):
    return load_scene(scan_directory)


@pytest.fixture
def project(scan_directory):
    """Camera 1 copies frame 1; camera 2 copies frame 2, and is locked."""
    first, second = (
        VirtualCamera(frame_id, f"Camera {frame_id}", Camera(INTRINSICS, get_frame_pose(frame_id)), frame_id)
        for frame_id in (1, 2)
    )
    return Project(scan_directory, cameras=(first, replace(second, locked=True)))


@pytest.fixture
def results(project, scene):
    """An exact result for each camera, whose references are frame 0 and the camera's source frame."""
    results = {}
    for camera in project.cameras:
        view, reference_ids = create_completed_view(camera.id), (0, camera.id)
        provenance = ProvenanceRecorder(scene).create_provenance(project, reference_ids, None)
        results[camera.id] = CameraResult(
            view, view, view, project.settings, reference_ids, provenance=provenance
        )
    return results
