import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

from core.baselines.inference import complete_view
from core.baselines.serialization import NETWORK_TYPES
from core.structures.rendered_view import RenderedView
from tests.support.analytic_scene import INTRINSICS, create_camera, render_frame


@pytest.fixture(params=NETWORK_TYPES)
def network(request):
    torch.manual_seed(0)
    return NETWORK_TYPES[request.param](base_channels=4).eval()


def create_partial_view(size, measured_column_count):
    camera = create_camera((1, 1, 1.5), intrinsics=INTRINSICS.resize(*size))
    frame = render_frame(camera)
    mask = np.indices(frame.depth.shape)[1] < measured_column_count
    return RenderedView(
        camera, frame.color * mask[..., None], np.float32(frame.depth * mask), mask, np.float32(mask)
    )


@pytest.mark.parametrize("size", [(51, 37), (135, 131)])
def test_complete_view_changes_only_holes(network, size):
    partial = create_partial_view(size, 30)

    view = complete_view(network, partial)

    assert_array_equal(view.color[:, :30], partial.color[:, :30])
    assert_allclose(view.depth[:, :30], partial.depth[:, :30], rtol=1e-5)
    assert view.depth.shape == partial.depth.shape
    assert view.depth.min() > 0


def test_complete_view_accepts_empty_view(network):
    view = complete_view(network, create_partial_view((64, 48), 0))

    assert np.isfinite(view.depth).all()
