"""Export views as pages of the comparison figure."""

from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from math import ceil
from pathlib import Path

from core.export.comparison_figure import FigureColumn, FigureRow, compute_depth_range, write_figure
from core.export.view_spool import ViewSpool

ROWS_PER_PAGE = 8
THREAD_COUNT = 2  # each holds a full-size view
COLUMNS = (FigureColumn.MEASURED, FigureColumn.COMPLETED, FigureColumn.DEPTH, FigureColumn.CONFIDENCE)


def write_figure_pages(views: ViewSpool, directory: Path) -> Generator[float]:
    depth_range = compute_depth_range(view.depth for view in views)
    page_count = ceil(len(views) / ROWS_PER_PAGE)

    def create_row(view_index: int) -> FigureRow:
        view = views.read_view(view_index)
        return FigureRow(f"View {view_index}: {view.measured_fraction:.0%} measured", view)

    def write_page(page_index: int) -> None:
        view_indices = range(len(views))[page_index * ROWS_PER_PAGE :][:ROWS_PER_PAGE]
        file_name = "figure.png" if page_index == 0 else f"figure-{page_index + 1}.png"
        write_figure(directory / file_name, map(create_row, view_indices), COLUMNS, depth_range)

    pool = ThreadPoolExecutor(THREAD_COUNT)
    try:
        for written_count, _ in enumerate(pool.map(write_page, range(page_count)), 1):
            yield written_count / page_count
    finally:
        pool.shutdown(cancel_futures=True)
