import numpy as np
import pytest

from core.procedural.textures import Texture, TextureAtlas


@pytest.mark.parametrize("footprint, expected", [(0.01, [255, 0] * 8), (0.5, [128] * 16)])
def test_sample_trilinear_selects_mip_level_by_footprint(footprint, expected):
    checkerboard = Texture(np.indices((8, 8)).sum(0) % 2.0)
    atlas = TextureAtlas([Texture(np.zeros((4, 4))), checkerboard])
    u = (np.arange(-8, 8, dtype=np.float32) + 0.5) / 8

    colors = atlas.sample_trilinear(np.ones(16, int), u, np.full_like(u, 1 / 16), np.full_like(u, footprint))

    assert colors[:, 0].tolist() == expected
