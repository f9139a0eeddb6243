import gc
import weakref
from dataclasses import replace

import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal

from core.errors import InputError
from core.evaluation.multiview_consistency import compute_inconsistency_rate
from core.models.denoiser import Denoiser
from core.synthesis import completion
from core.synthesis.config import PRESETS
from core.synthesis.engine import Engine
from core.synthesis.types import CompletionRequest, Stage, ViewRequest, collect_views
from tests.support.analytic_scene import create_camera, create_scene, render_frame
from tests.support.completion import (
    CAMERAS,
    DRAFT,
    NO_COVERAGE_CAMERA,
    REFERENCE_CAMERAS,
    STANDARD,
    complete_cameras,
    compute_depth_errors,
    create_test_engine,
)

SINGLE_VIEW_CHUNKS = replace(PRESETS["standard"], max_chunk_size=1)


def complete_views(*view_requests, engine=None):
    events = (engine or create_test_engine()).complete(CompletionRequest(view_requests, DRAFT))
    return [result for event in events for result in event.results]


@pytest.mark.parametrize(
    ("guides_others", "expected_green_fraction", "expected_reference_ids"),
    [(True, pytest.approx(0.75, abs=0.25), (0, 1, 77)), (False, 0, (0, 1))],
)
def test_fixed_view_guides_others_only_if_requested(
    standard_views, guides_others, expected_green_fraction, expected_reference_ids
):
    view = standard_views[0]
    green_view = replace(
        view, color=np.where(view.measured_mask[..., None], view.color, np.uint8([0, 200, 0]))
    )
    (result,) = complete_views(
        ViewRequest(
            CAMERAS[0], fixed_view=green_view, fixed_reference_ids=(77,), guides_others=guides_others
        ),
        ViewRequest(CAMERAS[1]),
    )
    inpainted_colors = result.completed.color[~result.completed.measured_mask]
    assert np.mean((inpainted_colors[:, 1] > 150) & (inpainted_colors[:, 0] < 60)) == expected_green_fraction
    assert (result.index, result.reference_ids) == (1, expected_reference_ids)


def test_refill_replaces_only_masked_pixels(standard_views):
    view = standard_views[0]
    mask = np.zeros_like(view.measured_mask)
    mask[40:70, 120:] = True
    corrupted_view = replace(view, color=view.color * ~mask[..., None], depth=np.where(mask, 0.2, view.depth))
    (result,) = complete_views(ViewRequest(CAMERAS[0], fixed_view=corrupted_view, refill_mask=mask))
    assert_array_equal(result.completed.color[~mask], view.color[~mask])
    assert result.completed.depth[mask].min() > 0.5
    assert result.completed.color[mask].max(1).min() > 30


def test_complete_yields_no_results_for_only_fixed_views(standard_views):
    assert complete_views(ViewRequest(CAMERAS[0], fixed_view=standard_views[0])) == []


def test_fixed_view_without_overlap_leaves_exposure_unchanged():
    cameras = [*REFERENCE_CAMERAS, create_camera((2.5, 2.0, 1.5), (2.5, 0, 1.2))]
    exposures = 1.2, 0.6, 1
    engine = Engine(
        replace(
            create_scene(cameras),
            decode_frame=lambda index, _: render_frame(cameras[index], exposures[index]),
        )
    )
    opposite, expected = complete_views(ViewRequest(cameras[2]), ViewRequest(cameras[0]), engine=engine)
    fixed_request = ViewRequest(cameras[2], fixed_view=opposite.completed)
    (actual,) = complete_views(fixed_request, ViewRequest(cameras[0]), engine=engine)
    assert actual.completed.color.mean() == pytest.approx(expected.completed.color.mean(), abs=2)


def test_chunks_are_consistent_with_earlier_chunks():
    independent_rate = compute_inconsistency_rate(complete_cameras(CAMERAS))
    chunked_views = complete_cameras(CAMERAS, STANDARD, SINGLE_VIEW_CHUNKS)
    assert [view.camera for view in chunked_views] == CAMERAS
    assert compute_inconsistency_rate(chunked_views) < 0.5 * independent_rate


def test_chunks_release_finished_views():
    config = replace(PRESETS["draft"], max_chunk_size=1)
    depth_refs = []
    for event in create_test_engine().complete(CompletionRequest.from_cameras(CAMERAS, DRAFT), config):
        depth_refs += [weakref.ref(result.completed.depth) for result in event.results]
        if len(depth_refs) == len(CAMERAS):
            gc.collect()
            assert depth_refs[0]() is None
    assert len(depth_refs) == len(CAMERAS)


def test_chunks_reject_camera_without_coverage_before_rendering():
    request = CompletionRequest.from_cameras([*CAMERAS, NO_COVERAGE_CAMERA], STANDARD)
    stages = set()
    with pytest.raises(InputError, match="camera 3 has under 1% reference coverage"):
        stages.update(event.stage for event in create_test_engine().complete(request, SINGLE_VIEW_CHUNKS))
    assert stages == {Stage.SELECTING}


def test_complete_upsamples_large_view_from_working_size(monkeypatch):
    monkeypatch.setattr(completion, "MAX_WORKING_PIXEL_COUNT", 160 * 120)
    camera = CAMERAS[0].with_intrinsics(CAMERAS[0].intrinsics.scale(2.5))
    (view,) = complete_cameras([camera])
    assert view.camera is camera
    assert view.color.shape == (300, 400, 3)
    assert np.median(compute_depth_errors(view)[view.measured_mask]) < 0.005


def test_complete_retries_gpu_out_of_memory_with_smaller_batches(standard_views, monkeypatch):
    decode = Denoiser.decode

    def decode_single_view(self, pyramid, *arguments):
        if len(pyramid[0]) > 1:
            raise torch.OutOfMemoryError
        return decode(self, pyramid, *arguments)

    monkeypatch.setattr(Denoiser, "decode", decode_single_view)
    events = list(create_test_engine().complete(CompletionRequest.from_cameras(CAMERAS, STANDARD)))
    assert any("batch size of 1" in event.warning_message for event in events)
    for actual, expected in zip(collect_views(events), standard_views, strict=True):
        assert np.quantile(np.abs(actual.depth - expected.depth), 0.9) < 0.01


def test_complete_reports_persistent_gpu_out_of_memory_as_input_error(monkeypatch):
    def raise_out_of_memory(*_):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(Denoiser, "encode", raise_out_of_memory)
    with pytest.raises(InputError, match="fewer or smaller cameras, or the CPU"):
        complete_cameras(CAMERAS[:1])
