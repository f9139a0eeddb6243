import numpy as np

from core.project.quantization import quantize_view, round_mantissa
from tests.support.scan_writers import create_completed_view


def test_round_mantissa_matches_float16_precision():
    values = np.random.default_rng(0).uniform(0.1, 60, 500).astype(np.float32)
    np.testing.assert_array_equal(round_mantissa(values, 10), values.astype(np.float16))


def test_quantize_view_bounds_depth_error():
    view = create_completed_view(0)
    np.testing.assert_allclose(quantize_view(view).depth, view.depth, rtol=2**-14)
