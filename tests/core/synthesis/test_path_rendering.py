"""The anchors here are exact renderings of a box in front of a wall, so frames have a ground truth."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from core.geometry.camera import Camera
from core.geometry.intrinsics import Intrinsics
from core.geometry.transforms import axis_angle_to_matrix, compose_pose
from core.structures.rendered_view import RenderedView
from core.synthesis.path_rendering import complete_path, compute_anchor_fractions
from core.synthesis.types import CompletionEvent, CompletionRequest, CompletionResult, Stage

INTRINSICS = Intrinsics.from_focal_length(128, 96, 100)


def evaluate_line(fraction):
    return Camera(INTRINSICS, compose_pose(np.eye(3), (0.6 * fraction - 0.3, 0, 0)))


def render_ground_truth(camera):
    shape = camera.intrinsics.height, camera.intrinsics.width
    box_mask = np.abs(camera.unproject(np.full(shape, 2.0))[..., :2]).max(2) < 0.4
    depth = np.where(box_mask, 2, 4).astype(np.float32)
    x, y, _ = np.moveaxis(camera.unproject(depth), 2, 0)
    color = np.dstack([100 + 50 * np.sin(9 * x), 100 + 50 * np.sin(7 * y + 4 * x), 60 + 80 * box_mask])
    return RenderedView(
        camera, color.astype(np.uint8), depth, y > -1, np.where(y > -1, 0.9, 0.1).astype(np.float32)
    )


class FakeEngine:
    def __init__(self, modify_view):
        self._modify_view = modify_view

    def complete(self, request):
        for index, view_request in enumerate(request.views):
            view = self._modify_view(index, render_ground_truth(view_request.camera))
            yield CompletionEvent(Stage.DONE, 1, (CompletionResult(index, view, view, view, (index,), True),))


def create_renderer(modify_view=lambda _, view: view, curve=evaluate_line, closed=False):
    *_, last_event = complete_path(FakeEngine(modify_view), CompletionRequest(()), curve, closed, 10)
    return last_event.value


def compute_color_error(frame):
    return np.abs(frame.color.astype(int) - render_ground_truth(frame.camera).color).max(2)


@pytest.mark.parametrize("fraction", [0, 0.3, 0.5, 1])
def test_render_frame_matches_ground_truth(fraction):
    frame = create_renderer().render_frame(fraction)

    expected = render_ground_truth(evaluate_line(fraction))
    assert_array_equal(frame.camera.world_from_camera, expected.camera.world_from_camera)
    assert np.quantile(compute_color_error(frame), 0.9) <= 5
    assert np.mean(np.abs(frame.depth - expected.depth) < 1e-3) > 0.97
    assert np.mean(frame.measured_mask == expected.measured_mask) > 0.9  # Disocclusions are not measured.


def test_render_frame_never_averages_depths_of_different_surfaces():
    depth = create_renderer().render_frame(0.4).depth

    assert np.minimum(np.abs(depth - 2), np.abs(depth - 4)).max() < 1e-3


def test_render_frame_keeps_inpainted_pixels_flagged_and_uncertain():
    frame = create_renderer().render_frame(0.4)

    assert not frame.measured_mask[:20].any()
    assert frame.confidence[:20].max() <= 0.1 + 1e-6


def test_render_frame_interpolates_exposure_without_seams():
    renderer = create_renderer(
        lambda index, view: replace(view, color=(view.color * 1.44**index).astype(np.uint8))
    )

    frame = renderer.render_frame(0.5)

    ratios = frame.color[:20, :, 2] / render_ground_truth(frame.camera).color[:20, :, 2]
    assert_allclose(ratios, 1.2, atol=0.04)


def test_render_frame_morphs_misregistered_anchors_without_ghosting():
    def shift_color(index, view):
        return replace(view, color=np.roll(view.color, 6 * index - 3, axis=1))

    frame = create_renderer(shift_color).render_frame(0.5)

    # A plain cross-fade would reduce the wall's amplitude of 50 to 24.
    assert np.median(compute_color_error(frame)[:25, 20:-20]) <= 5


def test_render_frame_is_continuous_across_anchors_and_around_loop():
    def evaluate_loop(fraction):
        return evaluate_line(np.sin(2 * np.pi * fraction))

    def add_noise(index, view):
        return replace(
            view, color=view.color + np.random.default_rng(index).integers(0, 80, view.color.shape, np.uint8)
        )

    renderer = create_renderer(add_noise, evaluate_loop, closed=True)

    for fraction in compute_anchor_fractions(evaluate_loop, 10)[:-1]:
        before, after = (renderer.render_frame((fraction + offset) % 1).color for offset in (-1e-5, 1e-5))
        assert np.quantile(np.abs(before.astype(int) - after), 0.99) <= 2


def test_get_reference_ids_joins_both_anchors():
    assert create_renderer().get_reference_ids(0.5) == (0, 1)


def test_compute_anchor_fractions_follows_rotation_up_to_frame_count():
    def evaluate_roll(fraction):
        return Camera(
            INTRINSICS, compose_pose(axis_angle_to_matrix((0, 0, 1), 2 * np.pi * fraction), (0, 0, 0))
        )

    assert np.diff(compute_anchor_fractions(evaluate_roll, 100)).max() < 30 / 360
    assert np.diff(compute_anchor_fractions(evaluate_roll, 1000)).max() < 12 / 360
    assert len(compute_anchor_fractions(evaluate_roll, 4)) == 5
    assert_allclose(compute_anchor_fractions(lambda _: evaluate_line(0), 100), [0, 1])
