from dataclasses import replace
from unittest.mock import Mock

from numpy.testing import assert_array_equal

from core.localization import keyframe_database
from core.localization.descriptor_cache import DescriptorCache
from core.progress import run_to_completion
from tests.support.fake_models import get_fake_resnet18
from tests.support.reconstructed_room import create_scene


def build_two_frame_database(cache):
    scene = create_scene()
    scene = replace(scene, cameras={frame_id: scene.cameras[frame_id] for frame_id in (0, 1)})
    return run_to_completion(keyframe_database.build_keyframe_database(scene, get_fake_resnet18(), cache))


def test_build_keyframe_database_recomputes_only_corrupt_entries(tmp_path, monkeypatch):
    expected = build_two_frame_database(DescriptorCache(tmp_path))
    next(tmp_path.iterdir()).write_bytes(b"truncated")
    compute_descriptors = Mock(wraps=keyframe_database.compute_dense_descriptors)
    monkeypatch.setattr(keyframe_database, "compute_dense_descriptors", compute_descriptors)

    actual = build_two_frame_database(DescriptorCache(tmp_path))

    assert compute_descriptors.call_count == 1
    for frame_id in (0, 1):
        assert_array_equal(actual.keyframes[frame_id].descriptors, expected.keyframes[frame_id].descriptors)


def test_build_keyframe_database_limits_cache_size(tmp_path):
    build_two_frame_database(DescriptorCache(tmp_path))
    build_two_frame_database(DescriptorCache(tmp_path, max_bytes=next(tmp_path.iterdir()).stat().st_size))
    assert len(list(tmp_path.iterdir())) == 1
