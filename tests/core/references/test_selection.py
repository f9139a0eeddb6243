import pytest

from core.errors import InputError
from core.references.selection import ReferenceSelector, SelectionConfig
from tests.support.analytic_scene import create_camera, create_scene
from tests.support.completion import create_panorama_cameras


def select_frames(scene, camera, *config):
    return ReferenceSelector(scene).select_frames(camera, SelectionConfig(*config), {})


def test_select_frames_selects_all_frames_of_short_scan():
    cameras = create_panorama_cameras(4)
    assert select_frames(create_scene(cameras), cameras[0]) == (0, 1, 2, 3)


def test_select_frames_decodes_few_frames_of_long_scan():
    cameras, decoded_ids = create_panorama_cameras(2000), []
    frame_ids = select_frames(create_scene(cameras, decoded_ids=decoded_ids), cameras[700])
    assert 700 in frame_ids
    assert min(cameras[frame_id].forward @ cameras[700].forward for frame_id in frame_ids) > 0.5
    assert len(decoded_ids) <= 30


def test_select_frames_skips_and_records_unusable_frames():
    cameras = create_panorama_cameras(40)
    scene = create_scene(cameras, {9, 10, 11})
    assert set(select_frames(scene, cameras[10])) & set(range(8, 13)) == {8, 12}
    assert set(scene.skipped_frames) == {9, 10, 11}


def test_select_frames_names_reason_when_all_are_unusable():
    cameras = create_panorama_cameras(2)
    with pytest.raises(InputError, match=r"no frame left.*no depth"):
        select_frames(create_scene(cameras, {0, 1}), cameras[0])


@pytest.mark.parametrize("method", ["coverage", "clustering", (3, 10)])
def test_select_frames_applies_pins_and_exclusions(method):
    cameras = create_panorama_cameras(40)
    frame_ids = select_frames(create_scene(cameras), cameras[10], method, frozenset({30}), frozenset({10}))
    assert {10, 30} & set(frame_ids) == {30}
    assert len(frame_ids) > 1


def test_select_frames_by_clustering_takes_cluster_centers():
    centers = [(1, 1), (4, 1), (1, 3.5), (4, 3.5)]
    cameras = [create_camera((x + offset, y, 1.5)) for x, y in centers for offset in (-0.05, 0, 0.05)]
    assert select_frames(create_scene(cameras), cameras[0], "clustering") == (1, 4, 7, 10)


def test_select_frames_rejects_unknown_frame_id():
    cameras = create_panorama_cameras(4)
    with pytest.raises(InputError, match="no frame 17"):
        select_frames(create_scene(cameras), cameras[0], (0, 17))
