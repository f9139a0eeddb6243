import numpy as np
import torch
from numpy.testing import assert_allclose, assert_array_equal

from core.geometry.projection import cull_to_frustum
from core.rendering.projection import (
    apply_perspective_divide,
    compute_ndc_intrinsics,
    compute_relative_pose,
    transform_points,
    unproject_depth,
)
from tests.support.analytic_scene import render_frame
from tests.support.completion import CAMERAS


def test_perspective_divide_matches_numpy_projection():
    source, target = CAMERAS[0], CAMERAS[2]
    depth = render_frame(source).depth
    points = unproject_depth(torch.tensor(depth).double(), source.intrinsics).flatten(1)
    clip_matrix = compute_ndc_intrinsics(target.intrinsics) @ compute_relative_pose(source, target)[:3]
    actual = apply_perspective_divide(transform_points(points, clip_matrix))
    world_points = source.unproject(depth).reshape(-1, 3)
    expected = cull_to_frustum(world_points, target)
    assert 0 < len(expected.indices) < depth.size
    assert_array_equal(np.flatnonzero(actual.frustum_mask), expected.indices)
    assert_allclose(actual.depth[expected.indices], expected.depth, rtol=1e-5)
    pixels = (actual.ndc.numpy().T + 1) * depth.shape[::-1] / 2 - 0.5
    assert_allclose(pixels[expected.indices], target.project(world_points)[0][expected.indices], atol=1e-3)
