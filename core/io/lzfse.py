"""Decompression of Apple's LZFSE format, with a limit on the output size."""

import lzfse

from core.errors import InputError
from core.geometry.validation import check_count
from core.io.limits import MAX_UNPACKED_BYTES

_END_OF_STREAM_MAGIC = b"bvx$"
_UNCOMPRESSED_MAGIC = b"bvx-"
_LZVN_MAGIC = b"bvxn"
_COMPRESSED_V2_MAGIC = b"bvx2"
_MIN_V2_HEADER_SIZE = 32
_PAYLOAD_SIZE_MASK = 2**20 - 1


def decompress_lzfse(stream: bytes) -> bytes:
    check_count(_compute_decompressed_size(stream), MAX_UNPACKED_BYTES, "decompressed bytes")
    try:
        return lzfse.decompress(stream)
    except lzfse.error as error:
        raise InputError("is corrupt") from error


def _compute_decompressed_size(stream: bytes) -> int:
    """Sum the sizes in the block headers, because the library accepts no output limit."""
    block_offset = total_size = 0

    def read_uint(field_offset: int, byte_count: int) -> int:
        start = block_offset + field_offset
        return int.from_bytes(stream[start : start + byte_count], "little")

    while (magic := stream[block_offset : block_offset + 4]) != _END_OF_STREAM_MAGIC:
        total_size += read_uint(4, 4)
        if magic == _UNCOMPRESSED_MAGIC:
            block_offset += 8 + read_uint(4, 4)
        elif magic == _LZVN_MAGIC:
            block_offset += 12 + read_uint(8, 4)
        elif magic == _COMPRESSED_V2_MAGIC and (header_size := read_uint(24, 4)) >= _MIN_V2_HEADER_SIZE:
            literal_payload_size = read_uint(8, 8) >> 20 & _PAYLOAD_SIZE_MASK
            match_payload_size = read_uint(16, 8) >> 40 & _PAYLOAD_SIZE_MASK
            block_offset += header_size + literal_payload_size + match_payload_size
        else:
            raise InputError("is corrupt, or not LZFSE")
    return total_size
