import numpy as np
import torch
from numpy.testing import assert_array_less

from core.features.descriptors import compute_region_descriptors, find_nearest_neighbors
from tests.support.fake_models import get_fake_resnet18, render_query_image


def test_compute_region_descriptors_pooling_tolerates_scale_error():
    network, color = get_fake_resnet18(), render_query_image()[0]
    centers = [(x, y) for x in (80, 160, 240) for y in (70, 170)]
    regions = np.array([[[30, 0, x], [0, 30, y]] for x, y in centers], float)
    rotated_and_scaled = np.array([[[0, 36, y], [-36, 0, 319 - x]] for x, y in centers], float)
    inputs = (color, regions), (np.rot90(color).copy(), rotated_and_scaled)

    pooled = find_nearest_neighbors(*(compute_region_descriptors(network, *pair) for pair in inputs))
    single = find_nearest_neighbors(*(compute_region_descriptors(network, *pair, [1]) for pair in inputs))

    assert pooled.indices.tolist() == list(range(6))
    assert_array_less(single.similarities, pooled.similarities)


def test_find_nearest_neighbors_marks_only_best_query_as_mutual():
    neighbors = find_nearest_neighbors(torch.tensor([[1, 0], [0.8, 0.6], [0, 1]]), torch.eye(2))
    assert neighbors.indices.tolist() == [0, 0, 1]
    assert neighbors.is_mutual.tolist() == [True, False, True]
