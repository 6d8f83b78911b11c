"""Large 16-bit RGB PNGs, the usual form of linear images, decoded with libdeflate.

Inflating all rows in one call is much quicker than libpng's row-by-row use of zlib.
The filters are those of the PNG specification (ISO/IEC 15948), section 9.
"""

import struct

import numpy as np
from imagecodecs import deflate_crc32, deflate_decode
from numba import njit

_PIXEL = 6  # bytes
_SUB, _UP, _AVERAGE, _PAETH = 1, 2, 3, 4


def decode_deep_png(data: bytes, height: int, width: int) -> np.ndarray:
    """uint16 (y, x, 3), from a file whose header says 16-bit RGB and not interlaced."""
    # Each row is a filter's number and then its bytes. The first has a row of zeros above it.
    rows = np.empty((height + 1, 1 + width * _PIXEL), np.uint8)
    rows[0] = 0
    filtered = rows[1:].reshape(-1)
    if len(deflate_decode(_compressed(data), out=filtered.data)) != filtered.size:
        raise ValueError("some of its pixels are missing")
    if rows[:, 0].max() > _PAETH:
        raise ValueError("unknown row filter")
    pixels = np.empty((height, width * 3), np.uint16)
    _unfilter(rows, pixels)
    return pixels.reshape(height, width, 3)


def _compressed(data: bytes) -> bytes:
    view, pieces, start, kind = memoryview(data), [], 8, b""
    while kind != b"IEND":
        length, kind = (
            struct.unpack_from(">I4s", data, start) if start + 8 < len(data) else (0, b"")
        )
        end = start + 8 + length
        if end + 4 > len(data):
            raise ValueError("it ends early")
        checksum = int.from_bytes(view[end : end + 4])
        if kind in (b"IHDR", b"IDAT") and deflate_crc32(data[start + 4 : end]) != checksum:
            raise ValueError("checksum error")
        if kind == b"IDAT":
            pieces.append(view[start + 8 : end])
        start = end + 4
    return b"".join(pieces)


@njit(cache=True, nogil=True)
def _unfilter(rows: np.ndarray, pixels: np.ndarray) -> None:
    for y in range(len(pixels)):
        kind, row, above = rows[y + 1, 0], rows[y + 1, 1:], rows[y, 1:]
        # Slices spare each byte the check for a negative index. `rest[i]` has `row[i]` to its left.
        rest, above_rest = row[_PIXEL:], above[_PIXEL:]
        if kind == _UP:
            for i in range(len(row)):
                row[i] += above[i]
        elif kind == _SUB:
            for i in range(len(rest)):
                rest[i] += row[i]
        elif kind == _AVERAGE:
            for i in range(_PIXEL):
                row[i] += above[i] >> 1
            for i in range(len(rest)):
                rest[i] += (row[i] + above_rest[i]) >> 1
        elif kind == _PAETH:
            for i in range(_PIXEL):
                row[i] += above[i]
            for i in range(len(rest)):
                left, up, corner = np.int64(row[i]), np.int64(above_rest[i]), np.int64(above[i])
                # The specification's nearest of three, in a form that needs no branches.
                low, high, pivot = min(left, up), max(left, up), 3 * corner - left - up
                guess = low if high <= pivot else corner
                rest[i] += high if pivot <= low else guess
        values = pixels[y]
        for i in range(len(values)):
            values[i] = (row[2 * i] << 8) | row[2 * i + 1]
