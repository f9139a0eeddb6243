import re

import numpy as np
import pytest
from PIL import Image

from core.errors import InputError
from core.export.comparison_figure import MISSING_DATA_GRAY_LEVEL, FigureColumn, FigureRow, write_figure
from core.image.colormaps import HEAT_COLORMAP, apply_colormap
from core.structures.rendered_view import GroundTruth
from tests.support.scan_writers import INTRINSICS, create_completed_view

VIEW = create_completed_view(0, INTRINSICS.resize(400, 300))
GROUND_TRUTH = GroundTruth(
    VIEW.camera,
    VIEW.color,
    VIEW.depth + 0.1,
    VIEW.measured_mask,
    VIEW.confidence,
    color_mask=np.ones((300, 400), bool),
)


def render_cells(directory, row, *columns):
    write_figure(directory / "figure.png", [row], columns)
    image = np.asarray(Image.open(directory / "figure.png"))
    return [image[60:360, 8 + 408 * index :][:, :400] for index in range(len(columns))]


def test_write_figure_draws_columns_in_given_order(tmp_path):
    row = FigureRow("Sofa", VIEW, partial=VIEW)
    completed, partial = render_cells(tmp_path, row, FigureColumn.COMPLETED, FigureColumn.PARTIAL)
    np.testing.assert_array_equal(completed, VIEW.color)
    np.testing.assert_array_equal(
        partial, np.where(VIEW.measured_mask[..., None], VIEW.color, MISSING_DATA_GRAY_LEVEL)
    )


def test_write_figure_draws_depth_error_where_ground_truth_is_valid(tmp_path):
    (cell,) = render_cells(
        tmp_path, FigureRow("Sofa", VIEW, ground_truth=GROUND_TRUTH), FigureColumn.DEPTH_ERROR
    )
    expected_color = apply_colormap(np.full((1, 1), 0.1 / 0.25), HEAT_COLORMAP)[0, 0]
    assert np.abs(cell[VIEW.measured_mask].astype(int) - expected_color).max() <= 3
    assert (cell[~VIEW.measured_mask] == MISSING_DATA_GRAY_LEVEL).all()


def test_write_figure_leaves_cells_without_source_empty(tmp_path):
    cells = render_cells(
        tmp_path, FigureRow("Sofa", VIEW), FigureColumn.REFERENCES, FigureColumn.GROUND_TRUTH
    )
    assert (np.array(cells) == 255).all()


def test_write_figure_tiles_references(tmp_path):
    references = [np.full((30, 40, 3), level, np.uint8) for level in (10, 20, 30)]
    (cell,) = render_cells(tmp_path, FigureRow("Sofa", VIEW, references=references), FigureColumn.REFERENCES)
    assert cell[75::150, 100::200, 0].tolist() == [[10, 20], [30, 255]]


def test_write_figure_paginates_pdf_with_embedded_font(tmp_path):
    row = FigureRow("<b>Диван</b> (δ)\n", create_completed_view(0))
    write_figure(tmp_path / "figure.PDF", [row] * 11, list(FigureColumn))
    content = (tmp_path / "figure.PDF").read_bytes()
    assert len(re.findall(rb"/Type /Page\b", content)) == 2
    assert b"/FontFile2" in content
    assert b"Helvetica" not in content


@pytest.mark.parametrize(
    ("file_name", "row_count", "expected_message"),
    [
        ("figure.jpg", 1, r"\.png or \.pdf"),
        ("figure.png", 0, "at least one"),
        ("figure.png", 101, "at most 100 rows"),
    ],
)
def test_write_figure_rejects_invalid_request(tmp_path, file_name, row_count, expected_message):
    with pytest.raises(InputError, match=expected_message):
        write_figure(tmp_path / file_name, [FigureRow("Sofa", VIEW)] * row_count, [FigureColumn.DEPTH])
    assert not list(tmp_path.iterdir())
