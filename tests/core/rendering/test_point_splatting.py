import itertools

import pytest
import torch
from torch.testing import assert_close

from core.geometry.intrinsics import Intrinsics
from core.geometry.projection import NEAR_PLANE_METERS
from core.rendering.point_splatting import MIN_OCCLUDER_WEIGHT, SURFACE_THICKNESS, splat_points

INTRINSICS = Intrinsics(7, 5, 6.0, 4.5, 2.2, 2.9)


def splat_points_by_brute_force(points, values, intrinsics, weights):
    image = values.new_zeros(len(values), intrinsics.height, intrinsics.width)
    coverage_mask = values.new_zeros(intrinsics.height, intrinsics.width)
    for row, column in itertools.product(range(intrinsics.height), range(intrinsics.width)):
        splats = []
        for (x, y, z), value, weight in zip(points.T, values.T, weights, strict=True):
            x_weight = 1 - abs(intrinsics.fx * x / z + intrinsics.cx - column)
            y_weight = 1 - abs(intrinsics.fy * y / z + intrinsics.cy - row)
            if z > NEAR_PLANE_METERS and x_weight > 0 and y_weight > 0:
                splats.append((x_weight * y_weight, z, value, weight))
        if occluder_depths := [
            z for bilinear_weight, z, _, _ in splats if bilinear_weight >= MIN_OCCLUDER_WEIGHT
        ]:
            weight_sum = value_sum = 0
            for bilinear_weight, z, value, weight in splats:
                deviation = (z / min(occluder_depths) - 1) / SURFACE_THICKNESS
                splat_weight = weight * bilinear_weight * torch.exp(-(deviation**2))
                weight_sum, value_sum = weight_sum + splat_weight, value_sum + splat_weight * value
            image[:, row, column], coverage_mask[row, column] = value_sum / weight_sum, 1
    return image, coverage_mask


def create_random_inputs(seed, point_count=45):
    """Return points on two planes and behind the camera, with values and weights."""
    torch.manual_seed(seed)
    depth = torch.tensor([1.0, 1.6, 1.6, -1.0])[torch.randint(4, (point_count,))] + 0.04 * torch.rand(
        point_count
    )
    points = torch.cat([(torch.rand(2, point_count) * 1.8 - 0.9) * depth, depth[None]])
    tensors = points, torch.rand(2, point_count), torch.rand(point_count) + 0.1
    return [tensor.double().requires_grad_() for tensor in tensors]


@pytest.mark.parametrize("seed", range(4))
def test_splat_points_matches_brute_force_values_and_gradients(seed):
    points, values, weights = inputs = create_random_inputs(seed)
    image, coverage_mask = splat_points(points, values, INTRINSICS, weights)
    expected_image, expected_mask = splat_points_by_brute_force(points, values, INTRINSICS, weights)
    assert 0 < coverage_mask.mean() < 1
    assert_close((image, coverage_mask), (expected_image, expected_mask))
    image_gradient = torch.randn_like(image)
    gradients = torch.autograd.grad(image, inputs, image_gradient)
    assert gradients[0].abs().sum(1).min() > 0
    assert_close(gradients, torch.autograd.grad(expected_image, inputs, image_gradient))


def test_splat_points_gradients_match_finite_differences():
    points, values, _ = create_random_inputs(0)
    assert torch.autograd.gradcheck(lambda *inputs: splat_points(*inputs, INTRINSICS)[0], (points, values))


def test_splat_points_hides_surface_ten_percent_farther():
    rays = torch.tensor(INTRINSICS.compute_rays()).flatten(0, 1).T
    points = torch.cat([3.0 * rays, 3.3 * rays], 1)
    image, coverage_mask = splat_points(points, (points[2:] > 3.1).float(), INTRINSICS)
    assert coverage_mask.all()
    assert image.max() < 0.005


def test_splat_points_without_points_is_empty():
    image, coverage_mask = splat_points(torch.zeros(3, 0), torch.zeros(2, 0), INTRINSICS)
    assert not coverage_mask.any()
    assert not image.any()
