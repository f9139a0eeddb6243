import numpy as np
from numpy.testing import assert_array_equal

from core.geometry.intrinsics import Intrinsics
from core.image.resampling import resample_to_intrinsics, resize_nearest

SOURCE_INTRINSICS = Intrinsics(4, 2, 10.0, 20.0, 1.0, 0.0)
WIDE_INTRINSICS = Intrinsics(4, 3, 5.0, 20.0, 1.0, 1.0)
IMAGE = np.array([[1, 2, 3, 4], [5, 6, 7, 8]])


def test_resample_to_intrinsics_pads_with_zeros():
    resampled = resample_to_intrinsics(IMAGE, SOURCE_INTRINSICS, WIDE_INTRINSICS)

    assert resampled.tolist() == [[0, 0, 0, 0], [0, 2, 4, 0], [0, 6, 8, 0]]


def test_resample_to_intrinsics_replicates_border_with_extend():
    resampled = resample_to_intrinsics(IMAGE, SOURCE_INTRINSICS, WIDE_INTRINSICS, extend=True)

    assert resampled.tolist() == [[1, 2, 4, 4], [1, 2, 4, 4], [5, 6, 8, 8]]


def test_resample_to_intrinsics_rounds_ties_consistently():
    intrinsics = Intrinsics(640, 480, 577.87, 577.87, 318.9, 242.7)
    image = np.arange(480 * 640 * 3).reshape(480, 640, 3)

    assert_array_equal(resample_to_intrinsics(image, intrinsics, intrinsics.scale(0.5)), image[1::2, 1::2])


def test_resize_nearest_samples_pixel_centers():
    assert resize_nearest(IMAGE, (4, 2)).tolist() == [[2, 4], [2, 4], [6, 8], [6, 8]]
