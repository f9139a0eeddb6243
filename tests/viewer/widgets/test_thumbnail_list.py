from math import ceil

import pytest
from PySide6.QtCore import QSize

from viewer.widgets.thumbnail_list import MIN_GRID_CELL_WIDTH, compute_grid_cell_size

AVAILABLE_SIZE = QSize(960, 680)


@pytest.mark.parametrize("cell_count", [1, 2, 4, 7, 12, 24])
def test_grid_cells_fit_and_use_the_available_space(cell_count):
    size = compute_grid_cell_size(AVAILABLE_SIZE, cell_count)
    row_count = ceil(cell_count / (AVAILABLE_SIZE.width() // size.width()))

    assert row_count * size.height() <= AVAILABLE_SIZE.height()
    assert cell_count * size.width() * size.height() > 0.5 * AVAILABLE_SIZE.width() * AVAILABLE_SIZE.height()


def test_grid_cells_stay_legible_when_they_cannot_fit():
    assert compute_grid_cell_size(AVAILABLE_SIZE, 500).width() >= MIN_GRID_CELL_WIDTH
