import numpy as np
from numpy.testing import assert_allclose

from core.surfaces.plane_priors import fit_plane_priors
from core.surfaces.prior_rendering import (
    ADJACENT_LAYER,
    BOUNDARY_LAYER,
    LAYER_DEPTH_CHANNEL,
    LAYER_MASK_CHANNEL,
    MAX_DEPTH_METERS,
    SHORT_LAYER,
    render_plane_priors,
)
from tests.core.surfaces.planar_scene import WALL_COLOR, cast_rays, create_camera, create_reference

REFERENCE_CAMERA = create_camera([0, 0, 1.5], 30)


def render_without_partial_view(priors, camera):
    return render_plane_priors(priors, camera, np.ones((120, 160)), np.zeros((120, 160)))


def test_render_plane_priors_extrapolates_boundary_depth_and_color():
    priors = fit_plane_priors([create_reference(REFERENCE_CAMERA)], np.full((1, 3), 0.5))
    camera = create_camera([6, 0, 1.2], 15)
    depth, _, floor_mask = cast_rays(camera)

    layers = render_without_partial_view(priors, camera)

    assert_allclose(layers[BOUNDARY_LAYER, LAYER_DEPTH_CHANNEL], depth, rtol=2e-3)
    assert_allclose(np.median(layers[BOUNDARY_LAYER, :3][:, ~floor_mask], 1), 0.5 * WALL_COLOR, atol=0.02)
    assert not layers[SHORT_LAYER].any()
    assert not layers[ADJACENT_LAYER].any()


def test_render_plane_priors_extends_visible_plane_into_hole():
    priors = fit_plane_priors([create_reference(REFERENCE_CAMERA)], np.ones((1, 3)))
    camera = create_camera([1, 1.8, 1.5], 85)
    depth = cast_rays(camera)[0]
    valid_mask = np.broadcast_to(np.arange(160) < 60, depth.shape)

    layers = render_plane_priors(priors, camera, depth * valid_mask, valid_mask)

    assert_allclose(layers[ADJACENT_LAYER, LAYER_DEPTH_CHANNEL], depth, rtol=2e-3)


def test_render_plane_priors_leaves_doorway_open():
    reference = create_reference(create_camera([0, 0.5, 1.5], 0))
    reference.surface[30:90, 60:100, 0] = 2 * MAX_DEPTH_METERS
    priors = fit_plane_priors([reference], np.ones((1, 3)))

    plane_mask = render_without_partial_view(priors, reference.camera)[SHORT_LAYER, LAYER_MASK_CHANNEL]

    assert not plane_mask[35:85, 65:95].any()
    assert plane_mask[:, :55].all()


def test_render_plane_priors_omits_plane_seen_from_behind():
    priors = fit_plane_priors([create_reference(REFERENCE_CAMERA)], np.ones((1, 3)))

    assert not render_without_partial_view(priors, create_camera([0, -20, -1], -40)).any()
