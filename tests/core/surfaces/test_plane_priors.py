from dataclasses import replace

import numpy as np
from numpy.testing import assert_allclose

from core.surfaces.plane_priors import fit_plane_priors
from tests.core.surfaces.planar_scene import WALL_Y, create_camera, create_reference


def test_fit_plane_priors_finds_floor_and_wall_as_boundaries():
    priors = fit_plane_priors([create_reference(create_camera([0, 0, 1.5], 30))], np.ones((1, 3)))

    assert_allclose(priors.equations, [[0, 0, 1, 0], [0, -1, 0, WALL_Y]], atol=1e-3)
    assert priors.boundary_mask.all()


def test_fit_plane_priors_keeps_precision_far_from_world_origin():
    priors = fit_plane_priors([create_reference(create_camera([4e6, 0, 1.5], 30))], np.ones((1, 3)))

    assert_allclose(priors.equations[0] @ [4e6, 2, 0, 1], 0, atol=1e-3)


def test_fit_plane_priors_finds_no_plane_without_measured_depth():
    reference = create_reference(create_camera([0, 0, 1.5], 30))
    reference.surface[..., 1] = 0

    assert fit_plane_priors([reference], np.ones((1, 3))).equations.shape == (0, 4)


def test_compute_view_homographies_omits_furniture_plane_seen_edge_on():
    priors = fit_plane_priors([create_reference(create_camera([0, 0, 1.5], 30))], np.ones((1, 3)))
    furniture_priors = replace(priors, boundary_mask=~priors.boundary_mask)
    camera = create_camera([0, 0, 0.03], 0)

    assert priors.compute_view_homographies(camera).any((1, 2)).tolist() == [True, True]
    assert furniture_priors.compute_view_homographies(camera).any((1, 2)).tolist() == [False, True]
