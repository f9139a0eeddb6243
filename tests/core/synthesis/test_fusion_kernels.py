"""One view's update by the kernels, on the CPU and in Numba's CUDA simulator, against a NumPy oracle."""

import itertools

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from scipy.ndimage import map_coordinates, median_filter

from core.synthesis import fusion_kernels as kernels
from core.synthesis.covisibility import build_covisibility_graph
from core.synthesis.fusion_kernels import COLOR_WEIGHT, DEPTH, DEPTH_WEIGHT, MEASURED
from core.synthesis.multiview_fusion import FusionLevel
from tests.support.analytic_scene import INTRINSICS, create_camera, render_frame

CAMERAS = [
    create_camera((x, 0.8, 1.5), intrinsics=INTRINSICS.resize(*size))
    for x, size in ((2.3, (12, 9)), (2.0, (14, 8)), (2.6, (10, 11)), (2.2, (12, 9)))
]


def create_packed_image(camera, rng):
    frame = render_frame(camera)
    image = rng.uniform(0.2, 1, (8, *frame.depth.shape))
    image[:3] = np.moveaxis(frame.color, 2, 0) / 255 + rng.normal(0, 0.1, image[:3].shape)
    image[DEPTH] = frame.depth * (1 + rng.normal(0, 0.06, frame.depth.shape) * (image[DEPTH] > 0.6))
    image[MEASURED] = image[MEASURED] > 0.8
    return image.astype(np.float32)


def compute_gaussian(deviation):
    return np.maximum(0, 1 - deviation**2 / 4) ** 4


def iterate_reprojections(source, depth, mask, target):
    """Yield source pixel, target position, nearest target pixel and depth, for points inside `target`."""
    positions, depths = target.project(source.unproject(depth))
    for pixel in zip(*mask.nonzero(), strict=True):
        column, row = np.floor(positions[pixel] + 0.5).astype(int)
        if (
            depths[pixel] > 0.05
            and 0 <= column < target.intrinsics.width
            and 0 <= row < target.intrinsics.height
        ):
            yield pixel, positions[pixel], (row, column), depths[pixel]


def compute_expected_depth(images):
    depth, inpainted_mask = images[0][DEPTH], images[0][MEASURED] == 0
    samples = {pixel: [(1, images[0][DEPTH_WEIGHT][pixel])] for pixel in np.ndindex(depth.shape)}
    for camera, image in zip(CAMERAS[1:], images[1:], strict=True):
        ratios, weights = np.ones(depth.shape), np.zeros(depth.shape)
        for pixel, _, source, source_depth in iterate_reprojections(
            CAMERAS[0], depth, inpainted_mask, camera
        ):
            ratios[pixel] = image[DEPTH][source] / source_depth
            if kernels.MIN_DEPTH_RATIO < ratios[pixel] < kernels.MAX_DEPTH_RATIO:
                weights[pixel] = image[DEPTH_WEIGHT][source]
        z_buffer, splat_weights = np.full(depth.shape, np.inf), np.zeros(depth.shape)
        for source, _, pixel, splat_depth in iterate_reprojections(
            camera, image[DEPTH], image[MEASURED] == 0, CAMERAS[0]
        ):
            z_buffer[pixel] = min(z_buffer[pixel], splat_depth)
            splat_weights[pixel] = max(splat_weights[pixel], image[DEPTH_WEIGHT][source])
        splat_ratios = z_buffer / depth
        is_in_front = (splat_ratios > kernels.MIN_DEPTH_RATIO) & (
            splat_ratios < 1 / kernels.MIN_CONFLICT_RATIO
        )
        is_behind = np.isfinite(z_buffer) & (splat_ratios > 1) & (ratios > kernels.MIN_CONFLICT_RATIO)
        ratios = np.where(is_in_front | is_behind, splat_ratios, ratios)
        weights = np.where(is_in_front, splat_weights, weights)
        for pixel in samples:
            samples[pixel].append((ratios[pixel], weights[pixel]))
    fused_depth = depth.copy()
    for pixel in zip(*inpainted_mask.nonzero(), strict=True):
        ratios, weights = np.array(samples[pixel]).T
        median = np.quantile(ratios, 0.5, weights=weights, method="inverted_cdf")
        weights *= compute_gaussian((ratios / median - 1) / kernels.DEPTH_BANDWIDTH)
        fused_depth[pixel] *= np.average(ratios, weights=weights)
    filtered_depth = median_filter(median_filter(fused_depth, (1, 3), mode="nearest"), (3, 1), mode="nearest")
    return np.where(inpainted_mask, filtered_depth, depth)


def compute_expected_color_change(images, depth):
    sums, total_weights = np.zeros((3, *depth.shape)), kernels.OWN_COLOR_WEIGHT * images[0][DEPTH_WEIGHT]
    for camera, image in zip(CAMERAS[1:], images[1:], strict=True):
        reprojections = iterate_reprojections(CAMERAS[0], depth, images[0][MEASURED] == 0, camera)
        for pixel, position, source, source_depth in reprojections:
            if abs(source_depth / image[DEPTH][source] - 1) < kernels.SURFACE_TOLERANCE:
                color = [
                    map_coordinates(plane, position[::-1, None], order=1, mode="nearest")[0]
                    for plane in image[:3]
                ]
                difference = color - images[0][:3, *pixel]
                uv = (position + 0.5) / image.shape[:0:-1]
                feather = min(1, min(*uv, *(1 - uv)) / kernels.FEATHER_FRACTION) ** 2
                similarity = compute_gaussian(np.abs(difference).mean() / kernels.COLOR_BANDWIDTH)
                weight = image[COLOR_WEIGHT][source] * feather * similarity
                sums[:, *pixel] += weight * difference
                total_weights[pixel] += weight
    return sums / total_weights


@pytest.mark.parametrize(("target", "seed"), [*itertools.product(["cpu"], range(3)), ("cuda_simulator", 0)])
def test_update_depth_matches_oracle(target, seed, enable_cuda_simulator):
    if target == "cuda_simulator":
        enable_cuda_simulator()
    rng = np.random.default_rng(seed)
    images = [create_packed_image(camera, rng) for camera in CAMERAS]
    tensors = list(map(torch.tensor, images))
    graph = build_covisibility_graph(CAMERAS, [tensors[0][DEPTH]], [1 - tensors[0][MEASURED]])
    level = FusionLevel(tensors, graph)
    color_change = level.update_depth(0)

    expected_depth = compute_expected_depth(images)
    expected_color_change = compute_expected_color_change(images, expected_depth)
    assert np.mean(expected_color_change != 0) > 0.2
    assert_allclose(level.images[0][DEPTH], expected_depth, rtol=1e-4)
    assert_allclose(color_change, expected_color_change, atol=1e-4)
