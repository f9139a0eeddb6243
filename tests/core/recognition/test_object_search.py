import numpy as np
from numpy.testing import assert_array_less

from core.datasets.loader import load_scene
from core.progress import run_to_completion
from core.recognition.object_search import extract_object_points, find_object_observations
from tests.support.fake_models import get_fake_resnet18
from tests.support.scan_writers import compute_distance_to_room, write_file

NORMALIZED_BOX = np.array([0.35, 0.35, 0.65, 0.65])


def test_extract_object_points_lie_on_surfaces(scan_directory):
    points = extract_object_points(load_scene(scan_directory).read_frame(1), NORMALIZED_BOX)
    assert compute_distance_to_room(points).max() < 0.01


def test_find_object_observations_skips_source_and_occluded_frames(scan_directory):
    write_file(scan_directory / "depth/3.png", np.full((64, 96), 500, np.uint16))
    scene = load_scene(scan_directory)
    source = scene.read_frame(1)
    points = extract_object_points(source, NORMALIZED_BOX)

    observations = run_to_completion(find_object_observations(scene, get_fake_resnet18(), source, points, 1))

    assert sorted(observation.frame_id for observation in observations) == [0, 2]
    for observation in observations:
        camera = scene.cameras[observation.frame_id]
        camera = camera.with_intrinsics(camera.intrinsics.resize(*observation.color.shape[1::-1]))
        centroid_pixel, _ = camera.project(points.mean(0))
        assert_array_less(observation.box[:2], centroid_pixel)
        assert_array_less(centroid_pixel, observation.box[2:])
