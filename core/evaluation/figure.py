"""A qualitative comparison like the paper's Figure 4: a column per method, color above depth."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import imageio.v3 as iio
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from core.image.colormaps import DEPTH_COLORMAP, apply_colormap
from core.image.grid import tile_images
from core.structures.rendered_view import RenderedView

HEADER_HEIGHT = 28
MAX_FONT_SIZE = 20

type FigureRow = Mapping[str, RenderedView]  # one target's views by label, the ground truth first


def get_figure_rows(views: Mapping[str, Sequence[RenderedView]]) -> list[FigureRow]:
    return [dict(zip(views, target_views, strict=True)) for target_views in zip(*views.values(), strict=True)]


def write_method_figure(path: Path, rows: Sequence[FigureRow]) -> None:
    width = max(view.depth.shape[1] for row in rows for view in row.values())
    images = [[_draw_header(label, width) for label in rows[0]]]
    for row in rows:
        views = list(row.values())
        true_depths = views[0].depth[views[0].depth > 0]
        near, far = np.percentile(true_depths, (1, 99)) if true_depths.size else (0, 1)
        images.append([view.color for view in views])
        images.append([_colorize_depth(view.depth, near, max(far, near + 0.1)) for view in views])
    iio.imwrite(path, tile_images(images, background=255), quality=90)


def _colorize_depth(depth: np.ndarray, near: float, far: float) -> np.ndarray:
    """Invalid depth is black."""
    return apply_colormap((depth - near) / (far - near), DEPTH_COLORMAP) * (depth > 0)[..., None]


def _draw_header(label: str, width: int) -> np.ndarray:
    image = Image.new("RGB", (width, HEADER_HEIGHT), "white")
    text_width = ImageFont.load_default(MAX_FONT_SIZE).getlength(label)
    font = ImageFont.load_default(max(1, int(MAX_FONT_SIZE * min(1, 0.95 * width / text_width))))
    ImageDraw.Draw(image).text((width / 2, HEADER_HEIGHT / 2), " ".join(label.split()), "black", font, "mm")
    return np.asarray(image)
