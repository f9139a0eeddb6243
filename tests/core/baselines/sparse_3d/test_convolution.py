import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

from core.baselines.sparse_3d import convolution
from core.baselines.sparse_3d.convolution import SparseConv3d
from core.baselines.sparse_3d.voxels import (
    find_keys,
    get_child_keys,
    get_neighbor_keys,
    get_parent_keys,
    pack_keys,
    unpack_keys,
)

GRID_SIZE = 12  # The dense grid spans coordinates -6 to 5.


def get_dense_indices(keys, stride=1):
    sample_indices, coordinates = unpack_keys(keys)
    return sample_indices, *(coordinates + GRID_SIZE // 2 // stride).T


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", ["submanifold", "dilating", "strided"])
def test_sparse_conv3d_matches_dense_values_and_gradients(kind, seed, monkeypatch):
    monkeypatch.setattr(convolution, "CHUNK_VOXEL_COUNTS", {"cpu": 50})
    torch.manual_seed(seed)
    keys = pack_keys(torch.randint(2, (150,)), torch.randint(-4, 4, (150, 3))).unique()
    features = torch.randn(len(keys), 3, requires_grad=True)
    output_keys = {
        "submanifold": keys,
        "dilating": get_neighbor_keys(keys).unique(),
        "strided": get_parent_keys(keys),
    }[kind]
    kernel_size, stride, padding, get_input_keys = (
        (2, 2, 0, get_child_keys) if kind == "strided" else (3, 1, 1, get_neighbor_keys)
    )
    layer = SparseConv3d(3, 5, kernel_size**3)
    dense_input = (
        torch.zeros(2, *[GRID_SIZE] * 3, 3).index_put(get_dense_indices(keys), features).movedim(4, 1)
    )
    dense_weight = layer.weight.permute(2, 1, 0).unflatten(2, [kernel_size] * 3)
    dense_output = F.conv3d(dense_input, dense_weight, stride=stride, padding=padding)
    expected = dense_output.movedim(1, 4)[get_dense_indices(output_keys, stride)]

    actual = layer(features, find_keys(keys, get_input_keys(output_keys)))

    output_gradient = torch.randn_like(expected)
    actual_gradients, expected_gradients = (
        torch.autograd.grad(output, (features, layer.weight), output_gradient)
        for output in (actual, expected)
    )
    assert_close(actual, expected)
    assert_close(actual_gradients, expected_gradients, atol=1e-4, rtol=1e-4)


def test_sparse_conv3d_accepts_extent_too_large_for_dense_grid():
    keys = pack_keys(torch.zeros(2, dtype=torch.long), torch.tensor([[-30_000] * 3, [30_000] * 3]))
    layer, features = SparseConv3d(3, 5), torch.eye(2, 3)

    actual = layer(features, find_keys(keys, get_neighbor_keys(keys)))

    assert_close(actual, features @ layer.weight[13])
