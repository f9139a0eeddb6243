from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from core.datasets.calibration_overrides import CalibrationOverrides
from core.datasets.loader import load_scene
from core.localization.pose_recovery import get_lost_frame_ids, load_lost_frames
from core.progress import run_to_completion
from core.recognition.scene_matcher import TOP_LABEL_COUNT, SceneMatcher
from tests.support.fake_models import (
    LABELS,
    TEXTURED_FRAME_ID,
    assert_poses_close,
    install_fake_resnet18,
    render_query_image,
)
from tests.support.reconstructed_room import INTRINSICS, create_scene, get_frames
from tests.support.scan_writers import SyntheticFrame, encode_sens, write_file


@pytest.fixture(autouse=True)
def fake_network(monkeypatch):
    install_fake_resnet18(monkeypatch)


def test_recognize_region_labels_box_without_depth():
    frame = replace(get_frames()[0], depth=np.zeros_like(get_frames()[0].depth))
    matcher = SceneMatcher(create_scene(), None, "cpu", "")

    result = run_to_completion(matcher.recognize_region(frame, np.array([0.35, 0.35, 0.65, 0.65])))

    labels, probabilities = zip(*result.labels, strict=True)
    assert len(set(labels) & set(LABELS)) == TOP_LABEL_COUNT
    assert list(probabilities) == sorted(probabilities, reverse=True)
    assert len(result.points) == 0
    assert result.observations == []


def test_recover_poses_localizes_textured_lost_frames(tmp_path):
    frame, (color, camera) = get_frames()[TEXTURED_FRAME_ID], render_query_image()
    color, lost_pose = np.array(Image.fromarray(color).reduce(2)), np.full((4, 4), -np.inf)
    frames = [
        SyntheticFrame(frame.color_camera.world_from_camera, frame.color, frame.depth),
        SyntheticFrame(lost_pose, color, frame.depth),
        SyntheticFrame(lost_pose, np.full_like(color, 90), frame.depth),
    ]
    scene = load_scene(write_file(tmp_path / "scan.sens", encode_sens(frames, INTRINSICS)))
    assert get_lost_frame_ids(scene) == [1, 2]
    lost_frames = load_lost_frames(scene, CalibrationOverrides())

    (recovered,) = run_to_completion(SceneMatcher(scene, None, "cpu", "").recover_poses(lost_frames))

    assert recovered.frame_id == 1
    assert_poses_close(recovered.world_from_camera, camera.world_from_camera, 0.1)
