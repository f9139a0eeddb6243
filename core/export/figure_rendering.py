"""Render pages of positioned images and text as PNG or PDF."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import BinaryIO, Literal
from zlib import Z_RLE

import numpy as np
from PIL import Image

PDF_POINTS_PER_PIXEL = 0.36  # 200 pixels per inch
OUTLINE_GRAY_LEVEL = 160


@dataclass(frozen=True)
class ImageElement:
    pixels: np.ndarray  # uint8 RGB, scaled to `width` by `height`
    left: int
    top: int
    width: int
    height: int


@dataclass(frozen=True)
class TextElement:
    text: str
    x: int
    baseline: int
    font_size: int
    alignment: Literal["left", "center", "right"] = "left"


@dataclass
class Page:
    """Coordinates are in pixels from the top left corner."""

    width: int
    height: int = 0
    images: list[ImageElement] = field(default_factory=list)
    texts: list[TextElement] = field(default_factory=list)


def render_png(page: Page, file: BinaryIO) -> None:
    from PIL import ImageDraw, ImageFont

    canvas = Image.new("RGB", (page.width, page.height), "white")
    draw = ImageDraw.Draw(canvas)
    for image in page.images:
        resized_image = Image.fromarray(image.pixels).resize(
            (image.width, image.height), Image.Resampling.BILINEAR
        )
        canvas.paste(resized_image, (image.left, image.top))
        outline_box = image.left - 1, image.top - 1, image.left + image.width, image.top + image.height
        draw.rectangle(outline_box, outline=(OUTLINE_GRAY_LEVEL,) * 3)
    fonts = {
        size: ImageFont.truetype(_get_font_path(), size) for size in {text.font_size for text in page.texts}
    }
    anchors = {"left": "ls", "center": "ms", "right": "rs"}
    for text in page.texts:
        draw.text((text.x, text.baseline), text.text, "black", fonts[text.font_size], anchors[text.alignment])
    canvas.save(file, "PNG", compress_level=1, compress_type=Z_RLE)


def render_pdf(pages: Iterable[Page], file: BinaryIO) -> None:
    """Text is vector, with its font embedded; images are stored losslessly."""
    from reportlab import rl_config
    from reportlab.lib.utils import ImageReader
    from reportlab.pdfbase.pdfmetrics import registerFont
    from reportlab.pdfbase.ttfonts import TTFont
    from reportlab.pdfgen.canvas import Canvas

    rl_config.useA85 = False  # ASCII85 makes the file 25% larger, and its encoder is pure Python.
    font = TTFont("Roboto", _get_font_path())
    registerFont(font)
    canvas = Canvas(file, invariant=True, initialFontName=font.fontName)
    draw_functions = {
        "left": canvas.drawString,
        "center": canvas.drawCentredString,
        "right": canvas.drawRightString,
    }
    for page in pages:
        canvas.setPageSize((page.width * PDF_POINTS_PER_PIXEL, page.height * PDF_POINTS_PER_PIXEL))
        canvas.scale(PDF_POINTS_PER_PIXEL, PDF_POINTS_PER_PIXEL)
        canvas.setStrokeGray(OUTLINE_GRAY_LEVEL / 255)
        for image in page.images:
            box = image.left, page.height - image.top - image.height, image.width, image.height
            canvas.drawImage(ImageReader(Image.fromarray(image.pixels)), *box)
            canvas.rect(*box)
        for text in page.texts:
            canvas.setFont(font.fontName, text.font_size)
            draw_functions[text.alignment](text.x, page.height - text.baseline, text.text)
        canvas.showPage()
    canvas.save()


def _get_font_path() -> str:
    from font_roboto import font_files

    return font_files["Roboto"]
