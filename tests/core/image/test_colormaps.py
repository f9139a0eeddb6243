import numpy as np

from core.image.colormaps import DEPTH_COLORMAP, apply_colormap


def test_apply_colormap_clips_to_reversed_viridis_endpoints():
    assert apply_colormap(np.array([-1.0, 2.0]), DEPTH_COLORMAP).tolist() == [[253, 231, 37], [68, 1, 84]]
