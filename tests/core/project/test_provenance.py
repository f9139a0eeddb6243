import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from core.datasets.calibration_overrides import CalibrationOverrides
from core.datasets.loader import load_scene
from core.project.provenance import ProvenanceRecorder, verify_results
from core.project.results import StaleReason
from core.project.staleness import get_stale_reason


def verify_and_get_reasons(project, results):
    """Return the reasons of the unlocked camera and of the locked camera."""
    scene = load_scene(project.scene_path, project.calibration_overrides)
    project, results = verify_results(project, results, scene)
    return [get_stale_reason(project, camera, results[camera.id]) for camera in project.cameras]


def translate_poses(scan_directory, frame_ids):
    for frame_id in frame_ids:
        path = scan_directory / f"pose/{frame_id}.txt"
        pose = np.loadtxt(path)
        pose[:3, 3] += 0.4
        np.savetxt(path, pose)


@pytest.fixture
def version_1_results(results):
    return {camera_id: replace(result, provenance=None) for camera_id, result in results.items()}


def test_verify_results_accepts_copied_scan(project, results, tmp_path):
    copy_path = shutil.copytree(project.scene_path, tmp_path / "copy", copy_function=shutil.copyfile)
    assert verify_and_get_reasons(replace(project, scene_path=copy_path), results) == [None, None]


def test_verify_results_detects_changed_reference_pose(project, results):
    translate_poses(project.scene_path, [0])
    assert verify_and_get_reasons(project, results) == [StaleReason.REFERENCE_CONTENT] * 2


def test_verify_results_detects_edited_reference_image(project, results):
    path = project.scene_path / "color/2.jpg"
    image = Image.open(path)
    image.paste("black", (40, 30, 44, 34))
    image.save(path, quality=95)
    assert verify_and_get_reasons(project, results) == [None, StaleReason.REFERENCE_CONTENT]


def test_verify_results_detects_deleted_reference(project, results):
    (project.scene_path / "depth/2.png").unlink()
    assert verify_and_get_reasons(project, results)[1] is StaleReason.REFERENCE_CONTENT


def test_verify_results_keeps_locked_result_after_other_frame_changes(project, results):
    translate_poses(project.scene_path, [3])
    assert verify_and_get_reasons(project, results) == [StaleReason.SCENE_FRAMES, None]


@pytest.mark.parametrize(("depth_scale", "expected_reason"), [(500, StaleReason.CALIBRATION), (1000, None)])
def test_verify_results_compares_effective_calibration(project, results, depth_scale, expected_reason):
    project = replace(project, calibration_overrides=CalibrationOverrides(depth_scale=depth_scale))
    assert verify_and_get_reasons(project, results) == [expected_reason] * 2


def test_verify_results_detects_rewritten_weights(project, results, scene, tmp_path):
    weights_path = tmp_path / "weights.safetensors"
    weights_path.write_bytes(b"first")
    project = replace(project, settings=replace(project.settings, weights=weights_path))
    provenance = ProvenanceRecorder(scene).create_provenance(project, results[1].reference_ids, weights_path)
    results[1] = replace(results[1], settings=project.settings, provenance=provenance)
    assert verify_and_get_reasons(project, results)[0] is None
    weights_path.write_bytes(b"second")
    assert verify_and_get_reasons(project, results)[0] is StaleReason.WEIGHTS


def test_verify_results_checks_kept_runs(project, results):
    translate_poses(project.scene_path, [0])
    project, _ = verify_results(project.with_run("Run", results), {}, load_scene(project.scene_path))
    assert project.runs[0].results[1].external_change is StaleReason.REFERENCE_CONTENT


def test_verify_results_migrates_version_1_result(project, results, version_1_results, scene):
    _, migrated = verify_results(project, version_1_results, scene)
    assert migrated[1].provenance == replace(results[1].provenance, weights_digest=None)
    assert migrated[1].id == results[1].id


def test_verify_results_rejects_version_1_result_of_changed_scan(project, version_1_results):
    translate_poses(project.scene_path, range(4))
    assert verify_and_get_reasons(project, version_1_results) == [StaleReason.REFERENCE_CONTENT] * 2


def test_verify_results_rejects_version_1_result_with_masked_content(project, version_1_results):
    full_mask = np.ones((4, 4), bool)
    project = replace(project, frame_masks={0: full_mask, 2: full_mask})
    assert verify_and_get_reasons(project, version_1_results) == [None, StaleReason.MASKS]
