from dataclasses import replace

import numpy as np
import pytest

from core.project.completion import ProjectRunner, create_request, get_pending_camera_ids
from core.project.model import Project, VirtualCamera
from core.project.staleness import ResultStatus, get_result_status
from core.synthesis.config import CompletionSettings
from tests.support.analytic_scene import create_camera, create_scene

FRAME_CAMERAS = [
    create_camera((1.0, 0.6, 1.5)),
    create_camera((1.6, 0.5, 1.4), (1.6, 3.2, 0.8)),
    create_camera((3.4, 1.0, 1.5)),
]
SCENE = create_scene(FRAME_CAMERAS)
SETTINGS = CompletionSettings(preset="draft", references=(0, 1, 2))
FIRST = VirtualCamera(1, "First", create_camera((3.7, 1.6, 1.7)))
SECOND = VirtualCamera(2, "Second", FRAME_CAMERAS[2])


def complete_cameras(cameras, results, settings=SETTINGS, **options):
    """Return the updated results."""
    updated_results = {}
    for _, changes in ProjectRunner(SCENE).complete(
        Project(cameras=tuple(cameras), settings=settings), results, **options
    ):
        updated_results |= changes
    return updated_results


@pytest.fixture(scope="module")
def first_results():
    return complete_cameras([FIRST], {})


def test_complete_records_masks_of_references():
    project = Project(cameras=(FIRST,), settings=SETTINGS, frame_masks={2: np.eye(8, dtype=bool)})
    *_, results = filter(None, (changes for _, changes in ProjectRunner(SCENE).complete(project, {})))
    assert get_result_status(project, FIRST, results) is ResultStatus.CURRENT
    assert get_result_status(project.with_frame_mask(2, None), FIRST, results) is ResultStatus.STALE


def test_complete_reuses_current_results(first_results):
    assert complete_cameras([FIRST, SECOND], first_results).keys() == {2}


def test_complete_recomputes_only_requested_cameras(first_results):
    assert complete_cameras([SECOND, FIRST], first_results, camera_ids={1}).keys() == {1}


def test_complete_does_not_leak_held_out_frame_through_locked_view(first_results):
    test_camera = replace(SECOND, source_frame_id=2, held_out_frame_ids=frozenset({2}))
    actual = complete_cameras([replace(FIRST, locked=True), test_camera], first_results)[2]
    assert 2 in first_results[1].reference_ids
    np.testing.assert_array_equal(
        actual.completed.color, complete_cameras([test_camera], {})[2].completed.color
    )


def test_complete_inherits_references_of_locked_view(first_results):
    cameras = replace(FIRST, locked=True), SECOND
    assert complete_cameras(cameras, first_results, replace(SETTINGS, references=(0,)))[2].reference_ids == (
        0,
        1,
        2,
    )


def test_complete_keeps_partial_view_on_refill(first_results):
    result = complete_cameras([replace(FIRST, refill_mask=np.eye(8, dtype=bool))], first_results)[1]
    assert result.partial is first_results[1].partial


def test_create_request_omits_locked_view_with_erased_content(project, results):
    request, _ = create_request(
        project.with_frame_mask(2, np.eye(8, dtype=bool)), results, {2}, previews=False
    )
    assert [view.fixed_view for view in request.views] == [results[1].completed, None]


def test_get_pending_camera_ids_includes_unfinished_unless_locked(project, results):
    unfinished_results = {camera_id: replace(result, finished=False) for camera_id, result in results.items()}
    assert get_pending_camera_ids(project, results) == set()
    assert get_pending_camera_ids(project, unfinished_results) == {1}
