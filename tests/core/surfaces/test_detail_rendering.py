import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from core.surfaces.detail_rendering import render_plane_detail
from core.surfaces.plane_priors import fit_plane_priors
from tests.core.surfaces.planar_scene import INTRINSICS, cast_rays, create_camera, create_reference

REFERENCE_CAMERA = create_camera([0, 1.9, 1.2], 65)
# It sees only floor that the reference does not.
TARGET_CAMERA = create_camera([1.2, 1.7, 0.6], 90)


def compute_stripes(points, axis=1):
    return 0.2 * np.sin(2 * np.pi * points[..., axis] / 0.06)


def fit_floor(compute_detail):
    reference = create_reference(
        REFERENCE_CAMERA, lambda points: 0.5 * (1 + compute_detail(points)[..., None])
    )
    return fit_plane_priors([reference], np.ones((1, 3)))


def render_detail(priors, camera):
    depth = cast_rays(camera)[0]
    return render_plane_detail(priors, camera, depth, np.ones(depth.shape, bool))


@pytest.fixture(scope="module")
def striped_priors():
    return fit_floor(compute_stripes)


@pytest.mark.parametrize("axis", [0, 1])
def test_render_plane_detail_continues_stripes_in_phase(axis):
    expected = compute_stripes(cast_rays(TARGET_CAMERA)[1], axis)

    actual = render_detail(fit_floor(lambda points: compute_stripes(points, axis)), TARGET_CAMERA)

    assert np.corrcoef(actual.ravel(), expected.ravel())[0, 1] > 0.8
    assert_allclose(actual.std(), expected.std(), rtol=0.3)


def test_render_plane_detail_does_not_repeat_isolated_object():
    def compute_poster(points):
        return compute_stripes(points) * (np.abs(points[..., :2] - [0.3, 2.2]).max(-1) < 0.15)

    priors = fit_floor(compute_poster)

    assert np.abs(render_detail(priors, TARGET_CAMERA)).max() < 0.01
    assert np.abs(render_detail(priors, create_camera([0.3, 2.2, 0.6], 90))).max() > 0.1


def test_render_plane_detail_is_consistent_between_views(striped_priors):
    shifted_camera = create_camera(TARGET_CAMERA.position + np.array([0, 20 * 0.6 / INTRINSICS.fy, 0]), 90)

    shifted_detail = render_detail(fit_floor(compute_stripes), shifted_camera)

    assert_allclose(shifted_detail[20:], render_detail(striped_priors, TARGET_CAMERA)[:-20], atol=1e-4)


def test_render_plane_detail_filters_stripes_smaller_than_a_pixel(striped_priors):
    assert render_detail(striped_priors, create_camera([0, -6, 14], 90)).std() < 0.02


def test_render_plane_detail_is_zero_outside_holes(striped_priors):
    hole_mask = np.random.default_rng(0).random((120, 160)) < 0.5

    actual = render_plane_detail(striped_priors, TARGET_CAMERA, cast_rays(TARGET_CAMERA)[0], hole_mask)

    assert_array_equal(actual, render_detail(striped_priors, TARGET_CAMERA) * hole_mask)


def test_render_plane_detail_is_zero_off_the_planes(striped_priors):
    depth = cast_rays(TARGET_CAMERA)[0] - 0.3

    assert not render_plane_detail(striped_priors, TARGET_CAMERA, depth, depth > 0).any()


def test_render_plane_detail_ignores_excluded_pixels():
    reference = create_reference(
        REFERENCE_CAMERA, lambda points: 0.5 * (1 + compute_stripes(points)[..., None])
    )
    reference.image[:, :160, :3] = 128
    reference.image[:, 160:, 3] = 0

    detail = render_detail(fit_plane_priors([reference], np.ones((1, 3))), create_camera([0.4, 2.2, 0.6], 90))

    assert np.abs(detail).max() < 0.01
