"""Reading an image to localize, with its orientation and intrinsics."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from math import hypot
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import ExifTags, Image, ImageOps

from core.errors import InputError
from core.geometry.intrinsics import Intrinsics
from core.geometry.validation import check_intrinsics
from core.io.cameras.camera_model import PinholeParameters
from core.io.images import read_color
from core.io.parsing import add_error_context
from core.structures.scene import Scene

if TYPE_CHECKING:
    from jaxtyping import UInt8

MIN_SIDE_PIXELS = 64
MAX_ASPECT_RATIO = 4
_ASPECT_RATIO_TOLERANCE = 0.02
_FULL_FRAME_DIAGONAL_MILLIMETERS = hypot(36, 24)
_MIN_FOCAL_MILLIMETERS, _MAX_FOCAL_MILLIMETERS = 10, 300  # 35 mm equivalent


@dataclass(frozen=True, eq=False)
class QueryImage:
    color: UInt8[np.ndarray, "height width 3"]  # with the EXIF orientation applied
    intrinsics: Intrinsics
    has_known_intrinsics: bool = False  # If not, localization may optimize the focal length.
    name: str = "the image"


def read_query_image(path: Path, scene: Scene, parameters: PinholeParameters | None = None) -> QueryImage:
    """Take the intrinsics from `parameters`, else from the EXIF focal length, else from `scene`."""
    color = read_color(path)
    orientation, focal_millimeters = _read_exif(path)
    color = _apply_orientation(color, orientation)
    height, width = color.shape[:2]
    with add_error_context(path):
        if min(width, height) < max(MIN_SIDE_PIXELS, max(width, height) / MAX_ASPECT_RATIO):
            raise InputError(
                f"{width}x{height} is too small or too narrow to localize: the minimum side is "
                f"{MIN_SIDE_PIXELS} pixels, and the maximum aspect ratio {MAX_ASPECT_RATIO}:1"
            )
        if parameters:
            intrinsics = Intrinsics(width, height, *parameters)
        elif _MIN_FOCAL_MILLIMETERS <= focal_millimeters <= _MAX_FOCAL_MILLIMETERS:
            focal_length = focal_millimeters * hypot(width, height) / _FULL_FRAME_DIAGONAL_MILLIMETERS
            intrinsics = Intrinsics.from_focal_length(width, height, focal_length)
        else:
            intrinsics = _adapt_intrinsics(next(iter(scene.cameras.values())).intrinsics, width, height)
        check_intrinsics(intrinsics)
    return QueryImage(color, intrinsics, parameters is not None, path.name)


def _read_exif(path: Path) -> tuple[int | None, float]:
    """Return the orientation tag, and the 35 mm equivalent focal length or 0."""
    orientation, focal_millimeters = None, 0.0
    # Pillow raises many exception types for corrupt EXIF data, which is treated as absent.
    with suppress(Exception), Image.open(path) as image:
        exif = image.getexif()
        orientation = exif.get(ExifTags.Base.Orientation)
        focal_millimeters = float(exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.FocalLengthIn35mmFilm])
    return orientation, focal_millimeters


def _apply_orientation(color: np.ndarray, orientation: int | None) -> np.ndarray:
    image = Image.fromarray(color)
    if orientation in range(2, 9):
        image.getexif()[ExifTags.Base.Orientation] = orientation
    return np.array(ImageOps.exif_transpose(image))


def _adapt_intrinsics(source: Intrinsics, width: int, height: int) -> Intrinsics:
    """Resize `source`. For another aspect ratio, keep its field of view along the longer side."""
    if abs(width * source.height / (height * source.width) - 1) < _ASPECT_RATIO_TOLERANCE:
        return source.resize(width, height)
    focal_length = source.fx * max(width, height) / max(source.width, source.height)
    return Intrinsics.from_focal_length(width, height, focal_length)
