import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from scipy import ndimage
from torch.testing import assert_close

from core.image import filters

IMAGE = torch.rand(1, 9, 14, generator=torch.Generator().manual_seed(0))


@pytest.mark.parametrize(
    ("apply_filter", "expected"),
    [
        (lambda image: filters.dilate_image(image, 2), ndimage.maximum_filter(IMAGE[0], 5)),
        (filters.erode_image, ndimage.minimum_filter(IMAGE[0], 3)),
        (filters.blur_image, ndimage.convolve(IMAGE[0], np.outer([1, 2, 1], [1, 2, 1]) / 16, mode="nearest")),
    ],
    ids=["dilate", "erode", "blur"],
)
def test_filter_matches_scipy(apply_filter, expected):
    assert_allclose(apply_filter(IMAGE)[0], expected, atol=1e-6)


def test_resize_by_matrices_matches_resize_image():
    assert_close(filters.resize_by_matrices(IMAGE, (31, 40)), filters.resize_image(IMAGE, (31, 40)))


def test_upsample_depth_keeps_edges_sharp():
    assert filters.upsample_depth(1.0 + (IMAGE > 0.5), (31, 40)).unique().tolist() == [1, 2]


def test_inpaint_push_pull_ignores_invalid_pixels():
    valid_mask = (IMAGE > 0.7).float()
    assert_close(filters.inpaint_push_pull(9 - 6 * valid_mask, valid_mask), torch.full_like(IMAGE, 3))
