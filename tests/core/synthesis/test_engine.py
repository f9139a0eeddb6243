from dataclasses import replace

import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal

from core.errors import InputError
from core.geometry.camera import Camera
from core.geometry.intrinsics import Intrinsics
from core.geometry.transforms import compose_pose
from core.models.denoiser import Denoiser
from core.synthesis.config import CompletionSettings
from core.synthesis.engine import Engine
from core.synthesis.types import CompletionRequest, collect_views
from tests.support.analytic_scene import create_camera, create_scene, render_frame
from tests.support.completion import (
    CAMERAS,
    DRAFT,
    NO_COVERAGE_CAMERA,
    REFERENCE_CAMERAS,
    complete_cameras,
    create_test_engine,
)

FULL_MASK, LEFT_HALF_MASK = np.ones((1, 1), bool), np.array([[True, False]])


@pytest.mark.parametrize(
    ("settings", "expected_message"),
    [
        (CompletionSettings(preset="best"), "no preset 'best'"),
        (CompletionSettings(device="cuda:99"), "no device 'cuda:99'"),
        (CompletionSettings(excluded=frozenset({0, 1})), "no frame left"),
    ],
)
def test_complete_rejects_invalid_settings(settings, expected_message):
    with pytest.raises(InputError, match=expected_message):
        complete_cameras(CAMERAS, settings)


def test_complete_rejects_camera_without_coverage():
    with pytest.raises(InputError, match="camera 1 has under 1% reference coverage"):
        complete_cameras([CAMERAS[0], NO_COVERAGE_CAMERA])


def test_complete_is_unaffected_by_interleaved_previews_with_other_masks():
    engine, masks = create_test_engine(), {}
    events = []
    for event in engine.complete(CompletionRequest.from_cameras(CAMERAS[:2], DRAFT, masks)):
        events.append(event)
        masks[0] = masks[1] = LEFT_HALF_MASK
        engine.render_preview(CAMERAS[0], DRAFT, masks)
    for actual, expected in zip(collect_views(events), complete_cameras(CAMERAS[:2]), strict=True):
        assert_array_equal(actual.measured_mask, expected.measured_mask)
        assert_array_equal(actual.color, expected.color)


def test_complete_decodes_each_frame_once():
    decoded_ids = []
    engine = Engine(create_scene(REFERENCE_CAMERAS, decoded_ids=decoded_ids))
    collect_views(engine.complete(CompletionRequest.from_cameras(CAMERAS[:1], DRAFT)))
    decoded_ids.clear()
    collect_views(engine.complete(CompletionRequest.from_cameras(CAMERAS[1:2], DRAFT)))
    assert decoded_ids == []


@pytest.mark.parametrize(
    ("allocate", "expected_message"),
    [
        (lambda: torch.empty(2**60, dtype=torch.uint8), "^out of memory"),
        (lambda: np.empty(2**60, np.uint8), "^out of memory"),
    ],
    ids=["torch", "numpy"],
)
def test_complete_reports_failed_allocation_in_one_line(monkeypatch, allocate, expected_message):
    monkeypatch.setattr(Denoiser, "encode", lambda *_: allocate())
    with pytest.raises(InputError, match=expected_message):
        complete_cameras(CAMERAS[:1])


def test_complete_propagates_programming_errors(monkeypatch):
    monkeypatch.setattr(Denoiser, "encode", lambda *_: torch.ones(2) @ torch.ones(3))
    with pytest.raises(RuntimeError):
        complete_cameras(CAMERAS[:1])


def test_select_references_skips_fully_ignored_frame():
    engine = create_test_engine([create_camera((1.0 + 0.3 * index, 0.6, 1.5)) for index in range(8)])
    assert 0 in engine.select_references(REFERENCE_CAMERAS[:1], DRAFT)
    assert 0 not in engine.select_references(REFERENCE_CAMERAS[:1], DRAFT, {0: FULL_MASK})


def test_render_preview_leaves_holes_at_ignored_pixels():
    engine, camera = create_test_engine(REFERENCE_CAMERAS[:1]), REFERENCE_CAMERAS[0]
    engine.render_preview(camera, DRAFT)
    measured_mask = engine.render_preview(camera, DRAFT, {0: LEFT_HALF_MASK}).measured_mask
    assert not measured_mask[:, :78].any()
    assert measured_mask[:, 84:].mean() > 0.95
    assert engine.render_preview(camera, DRAFT).measured_fraction > 0.95


def test_render_preview_is_empty_without_coverage():
    assert create_test_engine().render_preview(NO_COVERAGE_CAMERA, DRAFT).measured_fraction == 0


def test_render_preview_is_invariant_to_world_offset():
    def translate_camera(camera):
        return Camera(
            camera.intrinsics, compose_pose(np.eye(3), (90_000, -40_000, 300)) @ camera.world_from_camera
        )

    def decode_frame(frame_id, _):
        camera = translate_camera(REFERENCE_CAMERAS[frame_id])
        return replace(render_frame(REFERENCE_CAMERAS[frame_id]), color_camera=camera, depth_camera=camera)

    scene = replace(create_scene(list(map(translate_camera, REFERENCE_CAMERAS))), decode_frame=decode_frame)
    actual = Engine(scene).render_preview(translate_camera(CAMERAS[0]), DRAFT)
    expected = create_test_engine().render_preview(CAMERAS[0], DRAFT)
    assert np.mean(np.abs(actual.depth - expected.depth) > 1e-4) < 0.001


@pytest.mark.parametrize("zoom", [3, 6, 12])
def test_render_preview_has_no_holes_when_magnifying(zoom):
    camera = create_camera((2.5, 0.6, 1.5), (2.5, 4, 1.7), Intrinsics.from_focal_length(320, 240, 250))
    zoomed_camera = camera.with_intrinsics(Intrinsics.from_focal_length(320, 240, 250 * zoom))
    assert create_test_engine([camera]).render_preview(zoomed_camera, DRAFT).measured_fraction > 0.99


def test_render_preview_coarse_approximates_fine():
    *reference_cameras, camera = (
        camera.with_intrinsics(camera.intrinsics.scale(2)) for camera in (*REFERENCE_CAMERAS, CAMERAS[0])
    )
    engine = create_test_engine(reference_cameras)
    fine, coarse = (engine.render_preview(camera, DRAFT, coarse=coarse) for coarse in (False, True))
    shared_mask = fine.measured_mask & coarse.measured_mask
    assert 0.9 < np.mean(fine.measured_mask == coarse.measured_mask) < 1
    assert np.quantile(np.abs(fine.depth - coarse.depth)[shared_mask], 0.95) < 0.02
    assert np.quantile(np.abs(fine.color.astype(int) - coarse.color)[shared_mask], 0.95) < 4
