import pytest

from tests.support.reconstructed_room import create_camera
from tests.support.viewer_state import create_state, set_uniform_preview
from viewer.models.results import CameraStatus
from viewer.presentation.result_query import ResultQuery, SortKey, query_cameras


@pytest.mark.parametrize(
    "query, expected_ids",
    [
        (ResultQuery(), [1, 2, 3, 4]),
        (ResultQuery(is_descending=True), [4, 3, 2, 1]),
        (ResultQuery(SortKey.COVERAGE), [3, 2, 4, 1]),
        (ResultQuery(SortKey.COVERAGE, is_descending=True), [4, 2, 3, 1]),
        (ResultQuery(SortKey.CONFIDENCE), [2, 4, 3, 1]),
        (ResultQuery(coverage_interval=(0.4, 1.0)), [2, 4]),
        (ResultQuery(coverage_interval=(0.4, 1.0), confidence_interval=(0.0, 0.3)), [2]),
        (ResultQuery(status=CameraStatus.NEW), [1, 2, 3, 4]),
        (ResultQuery(status=CameraStatus.DONE), []),
    ],
)
def test_query_cameras_sorts_and_filters(qapp, query, expected_ids):
    state = create_state([create_camera((x, 1, 1), (3, 3, 1)) for x in range(4)])
    for camera, values in zip(state.project.cameras[1:], [(0.5, 0.2), (0.1, 0.9), (0.8, 0.6)], strict=True):
        set_uniform_preview(state, camera, *values)

    assert [camera.id for camera in query_cameras(state, query)] == expected_ids
