"""Lossless compression of image-like arrays: gradient prediction, byte planes, then DEFLATE."""

import zlib
from math import prod

import numpy as np
from numpy.typing import DTypeLike


def compress_image(image: np.ndarray) -> bytes:
    """Compress an array of shape (height, width) or (height, width, 3) with 1-byte or 4-byte elements."""
    values = np.ascontiguousarray(image).view(f"<u{image.itemsize}")
    # Dropping the low bits that are zero in every element keeps small residuals within one byte.
    set_bits = int(np.bitwise_or.reduce(values, axis=None)) or 1
    shift = (set_bits & -set_bits).bit_length() - 1
    residuals = values >> shift
    for axis in range(residuals.ndim):  # Unsigned arithmetic wraps, so cumsum inverts this exactly.
        residuals = np.diff(residuals, axis=axis, prepend=residuals.dtype.type(0))
    signed_residuals = residuals.view(f"<i{image.itemsize}")
    zigzag_codes = (signed_residuals << 1) ^ (signed_residuals >> (8 * image.itemsize - 1))
    byte_planes = zigzag_codes.view(np.uint8).reshape(image.shape[0] * image.shape[1], -1).T
    compressor = zlib.compressobj(level=1, strategy=zlib.Z_RLE)
    return bytes([shift]) + compressor.compress(byte_planes.tobytes()) + compressor.flush()


def decompress_image(data: bytes, shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """Invert compress_image. Raises ValueError if `data` is corrupted or does not match `shape`."""
    item_size = np.dtype(dtype).itemsize
    byte_count = prod(shape) * item_size
    decompressor = zlib.decompressobj()
    try:
        byte_planes = decompressor.decompress(data[1:], byte_count + 1)
    except zlib.error as error:
        raise ValueError(str(error)) from error
    if len(byte_planes) != byte_count or not decompressor.eof or data[0] >= 8 * item_size:
        raise ValueError(f"expected a compressed array of {byte_count} bytes")
    interleaved_bytes = np.stack(
        list(np.frombuffer(byte_planes, np.uint8).reshape(-1, shape[0] * shape[1])), axis=1
    )
    zigzag_codes = interleaved_bytes.view(f"<u{item_size}").reshape(shape)
    values = (zigzag_codes >> 1) ^ -(zigzag_codes & 1)
    for axis in range(values.ndim):
        values = values.cumsum(axis, dtype=values.dtype)
    return (values << data[0]).view(dtype)
