"""Decoding color, depth and mask images from files or bytes."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np
from PIL import Image

from core.errors import InputError
from core.geometry.validation import check_image_size
from core.io.parsing import add_error_context, read_bytes, translate_parse_errors

if TYPE_CHECKING:
    from imageio.plugins.pillow import PillowPlugin

COLOR_SUFFIX_PATTERN = "jpe?g|png|bmp|webp|tiff?|ppm"
DEPTH_SUFFIX_PATTERN = "png|pgm|tiff?|npy|exr|jpe?g"  # JPEG is listed so that its error names the cause.

ImageSource = Path | bytes

_JPEG_SIGNATURE = b"\xff\xd8\xff"
# Only these reach Pillow, some of whose other decoders run external programs.
_SIGNATURES = (_JPEG_SIGNATURE, b"\x89PNG", b"P2", b"P3", b"P5", b"P6", b"Pf", b"II", b"MM", b"BM", b"RIFF")
_CORRUPT_MESSAGE = "is corrupt, or not an image"
_PGM_HEADER = re.compile(rb"(P[25](?:(?:\s|#.*\n)+\d+){2}(?:\s|#.*\n)+)(\d{1,5})(?=\s)")


@contextmanager
def _read_encoded_image(source: ImageSource, role: str) -> Iterator[bytes]:
    """Yield the file's bytes, and report the decoder's exceptions as InputError."""
    with add_error_context(source if isinstance(source, Path) else f"the {role} image"):
        # Decoding from memory keeps a corrupt chunk length from causing a large allocation.
        content = read_bytes(source) if isinstance(source, Path) else source
        if not content.startswith(_SIGNATURES):
            raise InputError(_CORRUPT_MESSAGE)
        try:
            yield content
        except (OSError, SyntaxError, EOFError, ValueError, Image.DecompressionBombError) as error:
            is_too_large = isinstance(error.__cause__ or error, Image.DecompressionBombError)
            raise InputError(
                "has more pixels than the limit" if is_too_large else _CORRUPT_MESSAGE
            ) from error


@contextmanager
def _open_image(content: bytes) -> Iterator[PillowPlugin]:
    import imageio.v3 as iio

    with iio.imopen(content, "r", plugin="pillow") as image_file:
        height, width = image_file.properties(index=0).shape[:2]
        check_image_size(width, height)
        yield cast("PillowPlugin", image_file)


def read_image_size(path: Path) -> tuple[int, int]:
    with _read_encoded_image(path, "color") as content, _open_image(content) as image_file:
        height, width = image_file.properties(index=0).shape[:2]
    return width, height


def select_downscale_factor(width: int, height: int, min_width: int | None) -> int:
    """Return 8, 4, 2 or 1. Only a factor that divides both sides preserves the field of view exactly."""
    for factor in (8, 4, 2):
        if min_width and width % factor == height % factor == 0 and width >= factor * min_width:
            return factor
    return 1


def read_color(source: ImageSource, min_width: int | None = None) -> np.ndarray:
    """Return uint8 RGB. A JPEG is decoded at 1/2, 1/4 or 1/8 scale if that is at least `min_width` wide."""
    with _read_encoded_image(source, "color") as content:
        if content.startswith(_JPEG_SIGNATURE):
            return _decode_jpeg(content, min_width)
        with _open_image(content) as image_file:
            properties = image_file.properties(index=0)
            if properties.dtype.kind in "iu" and properties.dtype.itemsize > 1:
                # Converting 16-bit gray to RGB would clip it to white.
                return np.dstack([(image_file.read(index=0) >> 8).astype(np.uint8)] * 3)
            return image_file.read(index=0, mode="RGB")


def _decode_jpeg(content: bytes, min_width: int | None) -> np.ndarray:
    """Call Pillow directly, because imageio does not expose libjpeg's DCT scaling."""
    with Image.open(BytesIO(content), formats=["JPEG"]) as image:
        check_image_size(*image.size)
        factor = select_downscale_factor(*image.size, min_width)
        image.draft("RGB", (image.width // factor, image.height // factor))
        return np.array(image if image.mode == "RGB" else image.convert("RGB"))


def read_mask(path: Path) -> np.ndarray:
    """Return one uint8 value per pixel."""
    with _read_encoded_image(path, "mask") as content, _open_image(content) as image_file:
        return image_file.read(index=0, mode="L")


def read_depth(source: ImageSource) -> np.ndarray:
    """Return the stored values, in the file's own unit and dtype."""
    if isinstance(source, Path) and source.suffix.lower() in (".npy", ".exr"):
        with translate_parse_errors(source):
            return _read_npy(source) if source.suffix.lower() == ".npy" else _read_exr(source)
    with (
        _read_encoded_image(source, "depth") as content,
        _open_image(_widen_pgm_range(content)) as image_file,
    ):
        if image_file.properties(index=0).dtype.itemsize == 1:
            raise InputError("8-bit depth is a visualization, not a measurement: export it as 16-bit gray")
        return image_file.read(index=0, writeable_output=False)


def _widen_pgm_range(content: bytes) -> bytes:
    """Set a 16-bit PGM's maxval to 65535, to which Pillow would otherwise rescale the samples."""
    header = _PGM_HEADER.match(content)
    return header[1] + b"65535" + content[header.end() :] if header and int(header[2]) > 255 else content


def _read_npy(path: Path) -> np.ndarray:
    # Mapping checks the header against the file size, allocates nothing, and never unpickles.
    depth = np.lib.format.open_memmap(path, mode="r").squeeze()
    if depth.ndim != 2 or depth.dtype.kind not in "uif":
        raise InputError(f"is not a depth map but {depth.dtype} of shape {depth.shape}")
    if depth.itemsize == 1:
        raise InputError("8-bit depth is too coarse to use: export it with 16 bits or as floats")
    check_image_size(depth.shape[1], depth.shape[0])
    return np.array(depth)


def _read_exr(path: Path) -> np.ndarray:
    import OpenEXR

    try:
        min_corner, max_corner = OpenEXR.File(str(path), header_only=True).header()["dataWindow"]
        check_image_size(*(int(max_corner[axis]) - int(min_corner[axis]) + 1 for axis in (0, 1)))
        channels = OpenEXR.File(str(path), separate_channels=True).channels()
    except RuntimeError as error:
        raise InputError("is corrupt, or not an EXR image") from error
    return channels[next((name for name in "ZRY" if name in channels), "R")].pixels
