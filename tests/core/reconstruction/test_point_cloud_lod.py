from dataclasses import replace

import pytest

from core.errors import InputError
from core.reconstruction.point_cloud_lod import reconstruct_point_cloud
from core.structures.scene import UnusableFrameError
from tests.support.reconstructed_room import create_scene, reconstruct_scene


def test_reconstruct_point_cloud_yields_intermediate_cloud_early():
    first_event, *_, last_event = (event for event in reconstruct_point_cloud(create_scene()) if event.value)

    assert first_event.fraction <= 0.25
    assert not first_event.value.is_complete
    assert last_event.value.is_complete
    assert len(last_event.value.fine) > len(first_event.value.fine)


def test_reconstruct_point_cloud_reports_skip_reason_without_usable_frames():
    def raise_unusable_frame(*_):
        raise UnusableFrameError("no depth at all")

    with pytest.raises(InputError, match="no depth at all"):
        reconstruct_scene(replace(create_scene(), decode_frame=raise_unusable_frame))
