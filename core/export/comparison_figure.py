"""The figure generator: a labeled grid with one row per view and one column per layer."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import batched
from math import ceil, sqrt
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from core.errors import InputError
from core.export.figure_rendering import ImageElement, Page, TextElement, render_pdf, render_png
from core.image.colormaps import DEPTH_COLORMAP, HEAT_COLORMAP, Colormap, apply_colormap
from core.image.resampling import resize_nearest
from core.io.atomic_write import open_atomic_writer
from core.io.parsing import add_error_context
from core.structures.rendered_view import GroundTruth, RenderedView

FIGURE_SUFFIXES = (".png", ".pdf")
# Layout, in pixels.
CELL_SIZE = 400  # the longer side of a cell
GAP = 8
LINE_HEIGHT = 30
TITLE_FONT_SIZE = 20
LABEL_FONT_SIZE = 16

MAX_PDF_IMAGE_SIDE = 2 * CELL_SIZE
PDF_ROWS_PER_PAGE = 10
MAX_ROW_COUNT = 100  # a figure is composed in memory
MISSING_DATA_GRAY_LEVEL = 232
DEPTH_SAMPLE_COUNT = 1000  # per view, for the depth range


class FigureColumn(StrEnum):
    """Values are the names on the command line."""

    REFERENCES = "references"
    GROUND_TRUTH = "ground-truth"
    PARTIAL = "partial"
    MEASURED = "measured"  # the completed view without its inpainted pixels
    COMPLETED = "completed"
    COLOR_ERROR = "color-error"
    GROUND_TRUTH_DEPTH = "ground-truth-depth"
    DEPTH = "depth"
    DEPTH_ERROR = "depth-error"
    CONFIDENCE = "confidence"

    @property
    def label(self) -> str:
        return self.value.replace("-", " ").capitalize()

    @property
    def needs_ground_truth(self) -> bool:
        return self.value.startswith("ground-truth") or self.value.endswith("error")


@dataclass(frozen=True)
class FigureRow:
    """A cell whose source is absent is left empty."""

    label: str
    completed: RenderedView
    partial: RenderedView | None = None
    ground_truth: GroundTruth | None = None
    references: Sequence[np.ndarray] = ()  # uint8 RGB images, tiled into one cell


@dataclass(frozen=True)
class ColorScale:
    colormap: Colormap
    min_value: float
    max_value: float
    label_format: str

    def colorize(self, values: np.ndarray) -> np.ndarray:
        """Convert `values` to uint8 RGB. NaN marks missing data."""
        is_missing = np.isnan(values)
        normalized_values = (np.where(is_missing, 0, values) - self.min_value) / (
            self.max_value - self.min_value
        )
        image = apply_colormap(normalized_values, self.colormap)
        return _mask_color(image, ~is_missing)


@dataclass(frozen=True)
class _RenderedRow:
    label: str
    cell_size: tuple[int, int]  # width, height
    cells: list[np.ndarray | None]  # RGB images, or scalar images that wait for the figure's color scale
    depth_samples: np.ndarray


def compute_depth_range(depth_images: Iterable[np.ndarray]) -> tuple[float, float]:
    samples = np.concatenate([_sample_depth(depth) for depth in depth_images])
    near, far = np.percentile(samples, (1, 99))
    return float(near), float(max(far, near + 0.1))


def check_figure_path(path: Path) -> None:
    if path.suffix.lower() not in FIGURE_SUFFIXES:
        raise InputError(f"{path}: a figure's file name must end in {' or '.join(FIGURE_SUFFIXES)}")


def check_row_count(row_count: int) -> None:
    if row_count > MAX_ROW_COUNT:
        raise InputError(f"a figure has at most {MAX_ROW_COUNT} rows: select fewer cameras")


def write_figure(
    path: Path,
    rows: Iterable[FigureRow],
    columns: Sequence[FigureColumn],
    depth_range: tuple[float, float] | None = None,
) -> None:
    """Write a PNG or a PDF, by the suffix of `path`. `depth_range` defaults to the views' own."""
    check_figure_path(path)
    is_pdf = path.suffix.lower() == ".pdf"
    rendered_rows: list[_RenderedRow] = []
    for row in rows:
        check_row_count(len(rendered_rows) + 1)
        rendered_rows.append(_render_row(row, columns, MAX_PDF_IMAGE_SIDE if is_pdf else CELL_SIZE))
    if not rendered_rows or not columns:
        raise InputError("a figure needs at least one completed view and one column")
    depth_range = depth_range or compute_depth_range(row.depth_samples for row in rendered_rows)
    depth_scale = ColorScale(DEPTH_COLORMAP, *depth_range, "{:.1f} m")
    scales = {
        FigureColumn.DEPTH: depth_scale,
        FigureColumn.GROUND_TRUTH_DEPTH: depth_scale,
        FigureColumn.COLOR_ERROR: ColorScale(HEAT_COLORMAP, 0, 64, "{:.0f} / 255"),
        FigureColumn.DEPTH_ERROR: ColorScale(HEAT_COLORMAP, 0, 0.25, "{:.2f} m"),
        FigureColumn.CONFIDENCE: ColorScale(HEAT_COLORMAP, 0, 1, "{:.0f}"),
    }
    column_scales = [scales.get(column) for column in columns]
    with add_error_context(path), open_atomic_writer(path) as file:
        if is_pdf:
            page_rows = batched(rendered_rows, PDF_ROWS_PER_PAGE)
            render_pdf((_create_page(rows, columns, column_scales) for rows in page_rows), file)
        else:
            render_png(_create_page(rendered_rows, columns, column_scales), file)


def _sample_depth(depth: np.ndarray) -> np.ndarray:
    return depth.ravel()[np.linspace(0, depth.size - 1, DEPTH_SAMPLE_COUNT, dtype=int)]


def _render_row(row: FigureRow, columns: Sequence[FigureColumn], max_image_side: int) -> _RenderedRow:
    """Render the cells at no more than `max_image_side`, so that the full-size views can be released."""
    height, width = row.completed.depth.shape
    cell_size = _fit_size(width, height, CELL_SIZE)
    image_size = _fit_size(width, height, min(max_image_side, max(width, height)))
    cells = []
    for column in columns:
        if column is FigureColumn.REFERENCES:
            cells.append(_tile_references(row.references, *_fit_size(width, height, max_image_side)))
        else:
            image = _get_layer(row, column)
            cells.append(None if image is None else _resize_image(image, *image_size))
    return _RenderedRow(row.label, cell_size, cells, _sample_depth(row.completed.depth))


def _get_layer(row: FigureRow, column: FigureColumn) -> np.ndarray | None:
    view, ground_truth = row.completed, row.ground_truth
    match column:
        case FigureColumn.COMPLETED:
            return view.color
        case FigureColumn.MEASURED:
            return _mask_color(view.color, view.measured_mask)
        case FigureColumn.DEPTH:
            return view.depth
        case FigureColumn.CONFIDENCE:
            return view.confidence
        case FigureColumn.PARTIAL if row.partial:
            return _mask_color(row.partial.color, row.partial.measured_mask)
        case FigureColumn.GROUND_TRUTH if ground_truth:
            return _mask_color(ground_truth.color, ground_truth.color_mask)
        case FigureColumn.GROUND_TRUTH_DEPTH if ground_truth:
            return np.where(ground_truth.measured_mask, ground_truth.depth, np.nan)
        case FigureColumn.COLOR_ERROR if ground_truth:
            color_error = np.abs(view.color.astype(np.float32) - ground_truth.color).mean(axis=2)
            return np.where(ground_truth.color_mask, color_error, np.nan)
        case FigureColumn.DEPTH_ERROR if ground_truth:
            return np.where(ground_truth.measured_mask, np.abs(view.depth - ground_truth.depth), np.nan)
    return None


def _mask_color(color: np.ndarray, valid_mask: np.ndarray) -> np.ndarray:
    masked_color = color.copy()
    masked_color.reshape(-1, 3)[np.flatnonzero(~valid_mask)] = MISSING_DATA_GRAY_LEVEL
    return masked_color


def _fit_size(width: int, height: int, longer_side: int) -> tuple[int, int]:
    scale = longer_side / max(width, height)
    return max(1, round(width * scale)), max(1, round(height * scale))


def _resize_image(image: np.ndarray, width: int, height: int) -> np.ndarray:
    if image.ndim == 2:  # Interpolation would spread NaN, and blend depths across edges.
        return resize_nearest(image, (height, width))
    return np.asarray(Image.fromarray(image).resize((width, height), Image.Resampling.BILINEAR))


def _tile_references(images: Sequence[np.ndarray], width: int, height: int) -> np.ndarray | None:
    """Tile `images` in a square grid of `width` by `height`, keeping their aspect ratios."""
    if not images:
        return None
    column_count = ceil(sqrt(len(images)))
    tile_size = max(1, width // column_count), max(1, height // column_count)
    canvas = Image.new("RGB", (width, height), "white")
    for index, image in enumerate(images):
        row, column = divmod(index, column_count)
        tile = ImageOps.pad(Image.fromarray(image), tile_size, color="white")
        canvas.paste(tile, (column * tile_size[0], row * tile_size[1]))
    return np.asarray(canvas)


def _create_page(
    rows: Sequence[_RenderedRow], columns: Sequence[FigureColumn], scales: Sequence[ColorScale | None]
) -> Page:
    column_width = max(CELL_SIZE // 2, *(row.cell_size[0] for row in rows))
    page = Page(width=GAP + len(columns) * (column_width + GAP))
    lefts = range(GAP, page.width, column_width + GAP)
    for left, column in zip(lefts, columns, strict=True):
        page.texts.append(
            TextElement(column.label, left + column_width // 2, LINE_HEIGHT, TITLE_FONT_SIZE, "center")
        )
    top = LINE_HEIGHT
    for row in rows:
        top += LINE_HEIGHT
        page.texts.append(TextElement(" ".join(row.label.split()), GAP, top - GAP, LABEL_FONT_SIZE))
        for left, cell, scale in zip(lefts, row.cells, scales, strict=True):
            if cell is not None:
                page.images.append(
                    ImageElement(scale.colorize(cell) if scale else cell, left, top, *row.cell_size)
                )
        top += row.cell_size[1]
    for left, scale in zip(lefts, scales, strict=True):
        if scale:
            color_bar = scale.colorize(np.linspace(scale.min_value, scale.max_value, 256)[None])
            page.images.append(ImageElement(color_bar, left, top + GAP, column_width, LINE_HEIGHT // 2))
            baseline = top + LINE_HEIGHT + LABEL_FONT_SIZE
            min_label, max_label = map(scale.label_format.format, (scale.min_value, scale.max_value))
            page.texts.append(TextElement(min_label, left + 2, baseline, LABEL_FONT_SIZE))
            page.texts.append(
                TextElement(max_label, left + column_width - 4, baseline, LABEL_FONT_SIZE, "right")
            )
    page.height = top + (2 * LINE_HEIGHT if any(scales) else GAP)
    return page
