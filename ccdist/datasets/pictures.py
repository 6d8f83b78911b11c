"""An entry's pixels, with its masks merged and its truth map."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ccdist.datasets.catalogue import Chart, Entry, File
from ccdist.datasets.decoding import decode
from ccdist.datasets.exposure import measure_exposure
from ccdist.datasets.folder import stem
from ccdist.exceptions import InputError

# Demosaicing and resizing smear a chart's colours a little beyond its outline.
_CHART_MARGIN = 0.004  # of the longer side
_THUMBNAIL_SIDE = 256


@dataclass(frozen=True)
class Picture:
    """`facts` is a small JSON object: all that levels and checks need to know of the pixels."""

    pixels: np.ndarray  # (y, x, 3), as decoded
    exclude: np.ndarray | None  # bool (y, x)
    truth_map: np.ndarray | None  # float32 (y, x, 3), NaN where unknown
    score_mask: np.ndarray | None  # bool (y, x)
    facts: dict[str, Any]


def load_picture(location: str, entry: Entry) -> Picture:
    """Raises InputError for a fault in the files, and other errors for trouble that may pass."""
    decoded = decode(location, entry.file)
    pixels = _rgb(decoded.values, entry.file)
    shape = pixels.shape[:2]

    def fitted(values: np.ndarray, file: File) -> np.ndarray:
        if values.shape[:2] != shape:
            turned = values.shape[:2] == shape[::-1]
            raise InputError(
                f"{file.path} is {values.shape[1]} x {values.shape[0]}, but its image "
                f"{entry.file.path} is {shape[1]} x {shape[0]}. Make them the same size"
                + ("; JPEG and raw images are turned upright first." if turned else ".")
            )
        return values

    def mask(file: File) -> np.ndarray:
        return fitted(_mask(location, file), file)

    left_out = [~mask(file) for file in (entry.include, *entry.also_include) if file]
    if entry.exclude:
        left_out.append(mask(entry.exclude))
    chart_fits = entry.chart is None or _fits(entry.chart, shape)
    if not chart_fits and max(shape) > _THUMBNAIL_SIDE:
        raise InputError(
            f"{entry.file.path}: the chart of {stem(entry.file.path)} was marked in another frame "
            f"than this one of {shape[1]} x {shape[0]}. Use the image as published, or a manifest."
        )
    if entry.chart:
        left_out.append(chart_mask(entry.chart, shape))
    exclude = left_out.pop() if left_out else None
    for other in left_out:
        exclude = other | exclude

    white_level = decoded.white_level
    if white_level is None and pixels.dtype.kind in "ui":
        white_level = np.iinfo(pixels.dtype).max
    facts = {
        "shape": list(shape),
        "dtype": pixels.dtype.name,
        "black_level": decoded.black_level,
        "white_level": white_level,
        "encoding": decoded.encoding,
        "colour_matrix": decoded.colour_matrix,
        "chart_fits": chart_fits,
        **measure_exposure(pixels, exclude),
    }
    truth_map = entry.truth_map and fitted(_truth_map(location, entry.truth_map), entry.truth_map)
    return Picture(pixels, exclude, truth_map, entry.score_mask and mask(entry.score_mask), facts)


def chart_mask(chart: Chart, shape: tuple[int, ...]) -> np.ndarray:
    """bool (y, x), true in every pixel that the chart touches.

    >>> chart_mask(Chart.box(x=(4, 8), y=(0, 2), frame=(8, 4)), (2, 4)).astype(int).tolist()
    [[0, 0, 1, 1], [0, 0, 0, 0]]
    """
    height, width = shape
    start = np.array(chart.corners, float) * (width, height) / (chart.frame or (width, height))
    end = np.roll(start, -1, axis=0)
    slanted = (start != end).all(axis=1).any()  # boxes are published with their margin
    margin = _CHART_MARGIN * max(shape) if slanted else 0.0

    # Cut each edge to each row's band; the row is covered between the outermost of those ends.
    top = np.arange(height)[:, None] - margin
    bottom = top + 1 + 2 * margin
    (x0, y0), (x1, y1) = start.T, end.T
    low, high = np.minimum(y0, y1), np.maximum(y0, y1)
    crosses = (low < bottom) & (high > top) & (low < high)
    slope = (x1 - x0) / np.where(low < high, y1 - y0, 1)
    ends = x0 + (np.clip([top, bottom], low, high) - y0) * slope
    left = np.floor(ends.min(axis=(0, 2), where=crosses, initial=np.inf) - margin)
    right = np.ceil(ends.max(axis=(0, 2), where=crosses, initial=-np.inf) + margin)
    left, right = np.clip([left, right], 0, width).astype(np.int32)

    covered = np.zeros(shape, bool)
    rows, columns = np.flatnonzero(left < right), np.arange(width, dtype=np.int32)
    covered[rows] = (columns >= left[rows, None]) & (columns < right[rows, None])
    return covered


def _fits(chart: Chart, shape: tuple[int, ...]) -> bool:
    height, width = shape
    if chart.frame:
        return (width - height) * (chart.frame[0] - chart.frame[1]) >= 0
    x, y = np.mean(chart.corners, axis=0)
    return bool(x < width and y < height)


def _rgb(values: np.ndarray, file: File) -> np.ndarray:
    if values.ndim != 3 or values.shape[2] < 3:
        raise InputError(
            f"{file.path}: a greyscale image has no colour to measure. Use an RGB image; "
            "demosaic a Bayer frame, and name a mask in manifest.csv."
        )
    if values.dtype.kind not in "uif":
        raise InputError(
            f"{file.path}: holds {values.dtype} values. Save it as integers or floats."
        )
    dtype = np.dtype("float32" if values.dtype.name == "float16" else values.dtype.name)
    return np.ascontiguousarray(values[..., :3], dtype)


def _mask(location: str, file: File) -> np.ndarray:
    decoded = decode(location, file)
    values = np.atleast_3d(decoded.values)
    has_alpha = values.shape[2] in (2, 4)
    threshold = 127 if decoded.encoding == "srgb" else None  # JPEG rings around every edge
    marked = np.zeros(values.shape[:2], bool)
    for channel in np.moveaxis(values[..., :-1] if has_alpha else values, -1, 0):
        marked |= channel != 0 if threshold is None else channel > threshold
    if not has_alpha or (opaque := values[..., -1] != 0).all() or not opaque.any():
        return marked
    if marked.all() or not marked.any():  # strokes on a transparent layer
        return opaque
    if (marked & ~opaque).any():
        raise InputError(
            f"{file.path}: its colours and its transparency mark different pixels. "
            "Save the mask in black and white, with no alpha channel."
        )
    return marked


def _truth_map(location: str, file: File) -> np.ndarray:
    lights = _rgb(decode(location, file).values, file).astype(np.float32)
    red, green, blue = np.moveaxis(lights, -1, 0)
    total = red + green + blue
    known = (np.minimum(np.minimum(red, green), blue) >= 0) & (total > 0) & (total < np.inf)
    lights[~known] = np.nan
    return lights
