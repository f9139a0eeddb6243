from dataclasses import replace

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from core.geometry.camera import Camera
from core.geometry.intrinsics import Intrinsics
from core.rendering.partial_view import render_partial_view
from core.rendering.preview import render_preview
from core.rendering.reference_set import ReferenceSet
from core.rendering.reference_view import prepare_reference
from tests.support.analytic_scene import INTRINSICS, create_camera, render_frame

LEFT, RIGHT = create_camera((1.0, 0.6, 1.5)), create_camera((3.6, 0.8, 1.4))


def create_reference_set(frames):
    return ReferenceSet([prepare_reference(frame) for frame in frames], torch.device("cpu"))


def render_frames(frames, camera):
    return render_partial_view(create_reference_set(frames), camera)


def compute_errors(partial_view):
    expected = render_frame(partial_view.camera)
    color = partial_view.color.permute(1, 2, 0) * partial_view.gain * 255
    mask = (partial_view.measured_mask * partial_view.color_mask)[0].bool().numpy()
    color_errors = np.abs(color.numpy() - expected.color).max(2)
    return color_errors[mask], np.abs(partial_view.depth[0].numpy() - expected.depth)[mask]


@pytest.mark.parametrize(
    "intrinsics",
    [
        INTRINSICS,
        Intrinsics(61, 97, 90.0, 70.0, 12.5, 60.0),
        Intrinsics(700, 400, 900.0, 800.0, 300.0, 170.0),
    ],
)
def test_partial_view_matches_ray_cast_ground_truth(intrinsics):
    view = render_frames(
        [render_frame(LEFT), render_frame(RIGHT)], create_camera((2.2, 0.7, 1.3), intrinsics=intrinsics)
    )
    color_errors, depth_errors = compute_errors(view)
    assert view.measured_mask.mean() > 0.7
    assert np.quantile(color_errors, 0.95) < 6
    assert np.quantile(depth_errors, 0.95) < 0.02


def test_partial_view_of_close_up_has_no_cracks():
    view = render_frames(
        [render_frame(LEFT), render_frame(RIGHT)], create_camera((2.1, 1.9, 0.5), (2.1, 3, 0.5))
    )
    assert view.measured_mask.mean() > 0.95
    assert np.quantile(compute_errors(view)[1], 0.97) < 0.03


def test_partial_view_has_hole_where_references_were_occluded():
    view = render_frames([render_frame(LEFT)], create_camera((2.3, 3.7, 2.2), (2.4, 3.3, 0)))
    column, row = view.camera.project(np.array([2.4, 3.4, 0]))[0].round().astype(int)
    assert not view.depth_mask[0, row, column]
    assert view.depth_mask.any()


def test_partial_view_back_face_occludes_but_is_plainly_shaded_and_not_measured():
    behind_block = create_camera((2.1, 3.8, 0.45), (2.1, 2.4, 0.45))
    view = render_frames([render_frame(LEFT)], behind_block)
    column, row = behind_block.project(np.array([2.1, 2.4, 0.45]))[0].round().astype(int)
    assert view.back_face_mask[0, row, column] == 1
    assert view.depth[0, row, column] == pytest.approx(1.4, abs=0.02)
    patch = view.color[:, row - 10 : row + 10, column - 10 : column + 10] * 255
    assert patch.std((1, 2)).max() < 3  # The front's pattern has an amplitude of 35.
    assert patch[0].mean() < 0.7 * 170
    assert view.measured_mask[0, row, column] == 0


def test_partial_view_fills_missing_depth_from_same_object():
    frame = render_frame(LEFT)
    block_mask = frame.color[..., 0].astype(int) - frame.color[..., 2] > 38
    missing_mask = block_mask & (np.random.default_rng(0).random(block_mask.shape) > 0.1)
    frame.color[block_mask] = 20
    expected_depth = frame.depth.copy()
    frame.depth[missing_mask] = 0
    view = render_frames([frame], LEFT)
    assert np.quantile(np.abs(view.depth[0].numpy() - expected_depth)[missing_mask], 0.9) < 0.2
    assert view.color_mask[0].numpy()[missing_mask].mean() > 0.95


def test_partial_view_colors_completed_depth_without_marking_it_measured():
    frame = render_frame(LEFT)
    frame.depth[10:30, 60:90] = 0
    view = render_frames([frame], LEFT)
    assert view.measured_mask[0, 20, 75] == 0
    assert_allclose(view.color[:, 20, 75] * 255, frame.color[20, 75], atol=2)


def test_partial_view_excludes_ignored_pixels():
    frame = render_frame(LEFT)
    border_mask = np.pad(np.zeros((110, 150), bool), 5, constant_values=True)
    frame.color[border_mask] = 0
    view = render_frames([replace(frame, ignore_mask=border_mask)], create_camera((1.1, 0.4, 1.5)))
    assert view.color.amax(0)[view.color_mask[0] > 0].min() > 0.35


def test_partial_view_accepts_mixed_color_and_depth_sizes():
    wide = render_frame(LEFT.with_intrinsics(Intrinsics(330, 250, 270.0, 280.0, 170.0, 120.0)))
    frames = [
        replace(render_frame(LEFT), color=wide.color, color_camera=wide.color_camera),
        render_frame(RIGHT.with_intrinsics(INTRINSICS.resize(130, 170))),
    ]
    assert np.quantile(compute_errors(render_frames(frames, create_camera((2.3, 0.7, 1.4))))[0], 0.95) < 6


def test_exposure_gains_equalize_references_and_view_takes_nearest_exposure():
    frames = [render_frame(LEFT, 0.7), render_frame(RIGHT, 1.1)]
    gains = create_reference_set(frames).analysis.gains
    assert_allclose(gains[0] / gains[1], 1.1 / 0.7, rtol=0.02)
    view = render_frames(frames, LEFT)
    assert_allclose(view.color.mean((1, 2)) * view.gain * 255, frames[0].color.mean((0, 1)), rtol=0.03)


def test_partial_view_discards_surfels_in_free_space_of_nearer_reference():
    corrupted = render_frame(RIGHT)
    corrupted.depth[40:70, 60:100] *= 0.8
    assert np.quantile(compute_errors(render_frames([corrupted, render_frame(LEFT)], LEFT))[1], 0.98) < 0.02


def test_local_gains_soften_seam_of_vignetted_reference():
    vignetted = render_frame(create_camera((2.0, 0.7, 1.4), (0.6, 3.2, 1.6)))
    vignetted.color[:] = vignetted.color * np.linspace(1, 0.6, INTRINSICS.width)[:, None]
    view = render_frames(
        [vignetted, render_frame(create_camera((2.9, 0.7, 1.4), (2.6, 3.2, 1.6)))],
        create_camera((2.1, 0.7, 1.4), (1.9, 3.2, 1.6)),
    )
    shading = (view.color[1, 30:60] * 255 / torch.tensor(render_frame(view.camera).color[30:60, :, 1])).mean(
        0
    )
    assert (shading[4:] - shading[:-4])[10:-10].abs().max() < 0.075  # 0.1 without local gains


def test_partial_view_is_unchanged_far_from_world_origin():
    def translate_camera(camera):
        pose = camera.world_from_camera.copy()
        pose[:3, 3] += 5e4
        return Camera(camera.intrinsics, pose)

    frame, camera = render_frame(LEFT), create_camera((1.4, 0.7, 1.4))
    moved = replace(frame, color_camera=translate_camera(LEFT), depth_camera=translate_camera(LEFT))
    difference = render_frames([moved], translate_camera(camera)).depth - render_frames([frame], camera).depth
    assert difference.abs().mean() < 1e-4


@pytest.mark.parametrize("coarse", [False, True])
def test_preview_shows_measured_pixels_of_partial_view(coarse):
    reference_set = create_reference_set([render_frame(LEFT)])
    camera = create_camera((1.8, 0.7, 1.3), (3.0, 3.2, 0.6), INTRINSICS.scale(2))
    view, preview = render_partial_view(reference_set, camera), render_preview(reference_set, camera, coarse)
    measured_mask = (view.measured_mask * view.color_mask)[0].bool().numpy()
    assert 0.3 < measured_mask.mean() < 0.95
    assert (preview.measured_mask != measured_mask).mean() < 0.03
    assert (
        np.quantile(
            np.abs(preview.color - render_frame(camera).color.astype(int))[preview.measured_mask], 0.95
        )
        < 6
    )
    assert not preview.color[~preview.measured_mask].any()
