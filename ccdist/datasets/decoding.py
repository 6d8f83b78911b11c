"""From an image file to its exact values, refusing from the header what is too large."""

import errno
import logging
import math
import os
import struct
from collections.abc import Callable
from typing import BinaryIO, NamedTuple

import numpy as np

from ccdist.core.frame import Encoding
from ccdist.datasets.catalogue import File
from ccdist.datasets.folder import RAW_SUFFIXES, open_file, suffix
from ccdist.exceptions import InputError

MAX_PIXELS = 250_000_000
MAX_FILE_BYTES = 4 * 2**30

_DEEP_RGB = bytes([16, 2, 0, 0, 0])  # in a PNG's header: 16 bits, RGB, not interlaced
_WORTH_A_KERNEL = 250_000  # pixels; thumbnails would not repay loading it
_ORIENTATION = 0x0112  # the EXIF tag
_END_OF_JPEG = b"\xff\xd9"
_XYZ_FROM_SRGB = np.array(
    [[0.412453, 0.357580, 0.180423], [0.212671, 0.715160, 0.072169], [0.019334, 0.119193, 0.950227]]
)

# tifffile would print its own account of a damaged file beside ours.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


class Decoded(NamedTuple):
    """`values` is (y, x) or (y, x, sample). The rest is what the file says about them."""

    values: np.ndarray
    black_level: float | None = None
    white_level: float | None = None
    encoding: Encoding = "linear"
    colour_matrix: list[list[float]] | None = None  # white-balanced camera RGB to linear sRGB


def decode(location: str, file: File) -> Decoded:
    """Raises InputError if the file is at fault, and the storage's own error if that is."""
    if file.size > MAX_FILE_BYTES:
        raise InputError(
            f"{file.path}: {file.size / 2**30:.1f} GiB is over the limit of "
            f"{MAX_FILE_BYTES // 2**30} GiB a file. Reduce or split the image."
        )
    with open_file(location, file.path) as stream:
        kind, decoder = _decoder_for(file.path, stream.read(40))
        stream.seek(0)
        try:
            return decoder(stream)
        except InputError as error:
            raise InputError(f"{file.path}: {error}") from None
        except Exception as error:
            # Decoders raise errors of every type for bad bytes. EINVAL is a seek to a bad offset.
            from_storage = isinstance(error, OSError) and error.errno not in (None, errno.EINVAL)
            if from_storage or isinstance(error, MemoryError):
                raise
            raise InputError(
                f"{file.path}: truncated, damaged or unsupported {kind} file ({brief(error)})."
            ) from error


def brief(error: Exception) -> str:
    """A library's complaint about a file, on one short line.

    >>> brief(ValueError(b"bad\\n  marker"))
    'bad marker'
    """
    said = error.args[0] if error.args else ""
    text = said.decode(errors="replace") if isinstance(said, bytes) else str(error)
    return " ".join(text.split())[:120] or type(error).__name__


def _decoder_for(path: str, head: bytes) -> tuple[str, Callable[[BinaryIO], Decoded]]:
    if not head:
        raise InputError(f"{path}: the file is empty. Copy it again.")
    if head.startswith(b"version https://git-lfs"):
        raise InputError(f"{path}: a Git LFS pointer, not the image. Run git lfs pull.")
    if suffix(path) in RAW_SUFFIXES:  # most are TIFF files whose first page is a preview
        return "raw", _raw
    for signatures, kind, decoder in _FORMATS:
        if head.startswith(signatures):
            return kind, decoder
    raise InputError(f"{path}: not a PNG, TIFF, JPEG or .npy image; it starts with {head[:8]!r}.")


def _check_size(height: int, width: int, samples: int = 3) -> None:
    if height * width > MAX_PIXELS:
        raise InputError(
            f"{width} x {height} is {height * width / 1e6:,.0f} megapixels, over the limit of "
            f"{MAX_PIXELS // 10**6}. Reduce or split the image."
        )
    if height * width == 0:
        raise InputError(f"{width} x {height} leaves no pixels.")
    if not 1 <= samples <= 4:
        raise InputError(f"{samples} channels. Save it as RGB.")


def _length(stream: BinaryIO) -> int:
    position, length = stream.tell(), stream.seek(0, os.SEEK_END)
    stream.seek(position)
    return length


def _png(stream: BinaryIO) -> Decoded:
    from imagecodecs import png_decode

    chunk, width, height, form = struct.unpack(">12x4sII5s", stream.read(29))
    if chunk != b"IHDR":
        raise ValueError("no header")
    _check_size(height, width)
    stream.seek(0)
    if form == _DEEP_RGB and height * width >= _WORTH_A_KERNEL:
        from ccdist.datasets.deep_png import decode_deep_png

        return Decoded(decode_deep_png(stream.read(), height, width))
    return Decoded(png_decode(stream.read()))


def _jpeg(stream: BinaryIO) -> Decoded:
    from imagecodecs import jpeg8_decode
    from PIL.JpegImagePlugin import JpegImageFile

    header = JpegImageFile(stream)  # not `Image.open`, which has a pixel limit of its own
    _check_size(header.height, header.width)
    if header.mode == "CMYK":
        raise InputError("a CMYK image. Save it as RGB.")
    first_scan = stream.tell()
    stream.seek(0)
    data = stream.read()
    if data.rfind(_END_OF_JPEG, first_scan) < 0:  # libjpeg would paint the rest grey
        raise ValueError("it ends early")
    values, orientation = jpeg8_decode(data), header.getexif().get(_ORIENTATION)
    if orientation in (5, 6, 7, 8):
        values = values.swapaxes(0, 1)
    down = -1 if orientation in (3, 4, 7, 8) else 1
    across = -1 if orientation in (2, 3, 6, 7) else 1
    return Decoded(values[::down, ::across], encoding="srgb")


def _tiff(stream: BinaryIO) -> Decoded:
    from tifffile import COMPRESSION, PHOTOMETRIC, TiffFile

    length = _length(stream)
    with TiffFile(stream) as tiff:
        page = tiff.pages.first
        if page.is_reduced:
            raise InputError(
                "its first page is only a preview. Give a raw file its camera's extension, or "
                "save the full image alone."
            )
        planes, depth, height, width, samples = page.shaped
        _check_size(height * depth, width, planes * samples)
        _check_size(page.tilelength or 1, page.tilewidth or 1)
        pieces = list(zip(page.dataoffsets, page.databytecounts, strict=True))
        # tifffile would fill these gaps with zeros.
        if len(pieces) < math.prod(page.chunked) or any(
            not start or not size or start + size > length for start, size in pieces
        ):
            raise ValueError("some of its pixels are missing")
        kind = PHOTOMETRIC(page.photometric)
        from_jpeg = kind == PHOTOMETRIC.YCBCR and page.compression == COMPRESSION.JPEG
        if not from_jpeg and kind.name not in ("RGB", "MINISBLACK", "MINISWHITE", "PALETTE"):
            raise InputError(f"its colours are stored as {kind.name}. Save it as RGB.")
        values = page.asarray(maxworkers=1)
        if kind == PHOTOMETRIC.PALETTE:
            return Decoded(np.asarray(page.colormap).T[values])
        # MATLAB stores true as 0 under this tag. Only tifffile sets it without meaning it.
        if (
            kind == PHOTOMETRIC.MINISWHITE
            and values.dtype == bool
            and page.software != "tifffile.py"
        ):
            return Decoded(~values)
        if page.axes == "SYX":
            values = np.moveaxis(values, 0, -1)
        narrow = values.dtype.kind == "u" and page.bitspersample < 8 * values.itemsize
        return Decoded(values, white_level=2**page.bitspersample - 1 if narrow else None)


def _npy(stream: BinaryIO) -> Decoded:
    from numpy.lib import format as npy

    first_version = npy.read_magic(stream) == (1, 0)
    read_header = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
    shape, _, dtype = read_header(stream)
    if dtype.kind not in "buif":
        raise InputError(f"holds {dtype} values, not real numbers.")
    channels_first = len(shape) == 3 and shape[0] == 3 and shape[2] != 3
    image_shape = (*shape[1:], 3) if channels_first else shape
    # Four channels are as likely to be a packed Bayer mosaic as RGBA.
    if len(shape) < 2 or image_shape[2:] not in ((), (1,), (3,)):
        raise InputError(f"an array of shape {shape}. Save one image as (y, x, 3).")
    _check_size(*image_shape)
    if stream.tell() + math.prod(shape) * dtype.itemsize > _length(stream):
        raise ValueError("some of its pixels are missing")
    stream.seek(0)
    values = npy.read_array(stream, allow_pickle=False)
    return Decoded(np.moveaxis(values, 0, -1) if channels_first else values)


def _raw(stream: BinaryIO) -> Decoded:
    import rawpy

    with rawpy.RawPy() as raw:
        raw.open_buffer(stream)
        _check_size(raw.sizes.raw_height, raw.sizes.raw_width)
        raw.unpack()
        if raw.num_colors != 3:
            raise InputError(f"its sensor has {raw.num_colors} colours, not red, green and blue.")
        blacks = raw.black_level_per_channel[:3]
        white = min([raw.white_level, *filter(None, raw.camera_white_level_per_channel or ())])
        matrix = _colour_matrix(raw.color_matrix[:, :3], raw.rgb_xyz_matrix[:3])
        values = raw.postprocess(
            demosaic_algorithm=rawpy.DemosaicAlgorithm.LINEAR,
            output_color=rawpy.ColorSpace.raw,
            output_bps=16,
            gamma=(1, 1),
            user_wb=[1, 1, 1, 1],
            no_auto_bright=True,
            no_auto_scale=True,
            adjust_maximum_thr=0,
        )
    # LibRaw removed each channel's own black level. One level for all restores the file's units.
    black = min(blacks)
    np.minimum(values, 65535 - black, out=values)
    values += black
    return Decoded(values, black, white - (max(blacks) - black), colour_matrix=matrix)


def _colour_matrix(embedded: np.ndarray, camera_from_xyz: np.ndarray) -> list[list[float]] | None:
    if embedded.any() and np.isfinite(embedded).all():
        return embedded.tolist()
    if not np.linalg.det(camera_from_xyz):
        return None
    camera_from_srgb = camera_from_xyz @ _XYZ_FROM_SRGB
    return np.linalg.inv(camera_from_srgb / camera_from_srgb.sum(axis=1, keepdims=True)).tolist()


_FORMATS = (
    ((b"\x89PNG\r\n\x1a\n",), "PNG", _png),
    ((b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"), "TIFF", _tiff),
    ((b"\xff\xd8\xff",), "JPEG", _jpeg),
    ((b"\x93NUMPY",), ".npy", _npy),
)
