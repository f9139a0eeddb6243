import numpy as np

from core.image.grid import tile_images


def test_tile_images_pads_unequal_images_and_rows():
    rows = [[np.full((1, 2, 3), 1), np.full((2, 1, 3), 2)], [np.full((1, 1, 3), 3)]]

    grid = tile_images(rows, gap=1, background=9)

    assert grid[..., 0].tolist() == [[1, 1, 9, 2], [9, 9, 9, 2], [9, 9, 9, 9], [3, 9, 9, 9]]
