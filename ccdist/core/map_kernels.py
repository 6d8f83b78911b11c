"""Compiled loops over every pixel of an illuminant map or a label map.

Inputs pass through `read_only`, so that each kernel is compiled once.
"""

import numpy as np
from numba import njit

_kernel = njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract", "arcp"})
f32 = np.float32


def neighbours(coarse: int, fine: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Along one axis: the cells before and after each pixel's centre, and the latter's share."""
    position = np.clip((np.arange(fine) + 0.5) * coarse / fine - 0.5, 0, coarse - 1)
    before = position.astype(np.uint32)
    return before, np.minimum(before + 1, coarse - 1), (position - before).astype(np.float32)


@_kernel
def _unit(r: float, g: float, b: float) -> tuple:
    """Whether a light is known, and its direction. Squares of any float32 fit in float64."""
    squares = np.float64(r) * r + np.float64(g) * g + np.float64(b) * b
    known = (squares > 0) & (squares < np.inf) & (r >= 0) & (g >= 0) & (b >= 0)
    scale = 1 / np.sqrt(squares)
    return known, f32(r * scale), f32(g * scale), f32(b * scale)


@_kernel
def _angle(dr: float, dg: float, db: float) -> float:
    """Radians between unit lights, from their difference: Abramowitz and Stegun, 4.4.46.

    Unlike a call to arccos, this is vectorised and keeps its precision near zero.
    """
    versine = f32(0.5) * (dr * dr + dg * dg + db * db)
    cosine = f32(1) - versine
    series = f32(-0.0012624911) * cosine + f32(0.0066700901)
    series = series * cosine + f32(-0.0170881256)
    series = series * cosine + f32(0.0308918810)
    series = series * cosine + f32(-0.0501743046)
    series = series * cosine + f32(0.0889789874)
    series = series * cosine + f32(-0.2145988016)
    return np.sqrt(versine) * (series * cosine + f32(1.5707963050))


@_kernel
def normalise(lights: np.ndarray, unknown: np.float32, out: np.ndarray) -> None:
    """Flat RGB triples at unit length, or `unknown` in every channel."""
    for pixel in range(len(lights) // 3):
        known, r, g, b = _unit(lights[3 * pixel], lights[3 * pixel + 1], lights[3 * pixel + 2])
        out[3 * pixel] = r if known else unknown
        out[3 * pixel + 1] = g if known else unknown
        out[3 * pixel + 2] = b if known else unknown


@_kernel
def blend_rows(rows: np.ndarray, neighbours: tuple, out: np.ndarray) -> None:
    """Interpolate between rows of flat RGB triples, to unit length. Black becomes NaN."""
    above, below, shares = neighbours
    for y in range(len(out)):
        upper, lower, share, row = rows[above[y]], rows[below[y]], shares[y], out[y]
        rest = f32(1) - share
        for x in range(len(row) // 3):
            r = upper[3 * x] * rest + lower[3 * x] * share
            g = upper[3 * x + 1] * rest + lower[3 * x + 1] * share
            b = upper[3 * x + 2] * rest + lower[3 * x + 2] * share
            scale = f32(1) / np.sqrt(r * r + g * g + b * b)
            row[3 * x], row[3 * x + 1], row[3 * x + 2] = r * scale, g * scale, b * scale


@_kernel
def sum_lights(lights: np.ndarray, labels: np.ndarray, used: np.ndarray, sums: np.ndarray) -> None:
    """Add unit lights (pixel, 3) into `sums` (region, 3). Without labels all go to region 0."""
    for pixel in range(len(used)):
        known, r, g, b = _unit(lights[pixel, 0], lights[pixel, 1], lights[pixel, 2])
        if known & used[pixel]:
            region = labels[pixel] if len(labels) else 0
            sums[region, 0] += r
            sums[region, 1] += g
            sums[region, 2] += b


@njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract", "arcp", "reassoc"})
def sum_blended_rows(
    rows: np.ndarray, neighbours: tuple, labels: np.ndarray, used: np.ndarray, sums: np.ndarray
) -> None:
    """`blend_rows` and `sum_lights` at once, for `rows` (y, 3, x), with no full-size map."""
    above, below, shares = neighbours
    width = rows.shape[2]
    for y in range(len(shares)):
        upper, lower, share = rows[above[y]], rows[below[y]], shares[y]
        rest, start = f32(1) - share, 0
        while start < width:
            at, region, stop = y * width, 0, width
            if len(labels):
                region, stop = labels[at + start], start + 1
                while stop < width and labels[np.uintp(at + stop)] == region:
                    stop += 1
            red = green = blue = f32(0)
            for x in range(np.uintp(start), np.uintp(stop)):
                r = upper[0, x] * rest + lower[0, x] * share
                g = upper[1, x] * rest + lower[1, x] * share
                b = upper[2, x] * rest + lower[2, x] * share
                squares = r * r + g * g + b * b
                counts = used[np.uintp(at) + x] & (squares > 0)
                scale = f32(1) / np.sqrt(squares) if counts else f32(0)
                red, green, blue = red + r * scale, green + g * scale, blue + b * scale
            sums[region, 0] += red
            sums[region, 1] += green
            sums[region, 2] += blue
            start = stop


@_kernel
def sum_region_angles(
    estimates: np.ndarray,
    labels: np.ndarray,
    truth: np.ndarray,
    used: np.ndarray,
    sums: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Add the angles of unit `estimates` (region, 3, estimator) into `sums` (region, estimator)."""
    for pixel in range(len(used)):
        known, r, g, b = _unit(truth[pixel, 0], truth[pixel, 1], truth[pixel, 2])
        if known & used[pixel]:
            region = np.uint32(labels[pixel] if len(labels) else 0)
            counts[region] += 1
            for each in range(sums.shape[1]):
                sums[region, each] += _angle(
                    estimates[region, 0, each] - r,
                    estimates[region, 1, each] - g,
                    estimates[region, 2, each] - b,
                )


@_kernel
def mean_angle(lights: np.ndarray, truth: np.ndarray, used: np.ndarray) -> float:
    """The mean angle between two maps (pixel, 3), where both are known."""
    total, count = 0.0, 0.0
    for pixel in range(len(used)):
        known, r, g, b = _unit(truth[pixel, 0], truth[pixel, 1], truth[pixel, 2])
        painted, red, green, blue = _unit(lights[pixel, 0], lights[pixel, 1], lights[pixel, 2])
        if known & painted & used[pixel]:
            total += _angle(red - r, green - g, blue - b)
            count += 1
    return total / count


@_kernel
def enlarge_labels(
    labels: np.ndarray,
    colours: np.ndarray,
    gains: np.ndarray,
    linear: np.ndarray,
    valid: np.ndarray,
    rows: tuple,
    columns: tuple,
    out: np.ndarray,
) -> None:
    """Give each pixel the label of the most similar of the four cells around it."""
    above, below, downs = rows
    before, after, rights = columns
    for y in range(out.shape[0]):
        top, bottom = above[y], below[y]
        for x in range(out.shape[1]):
            left, right = before[x], after[x]
            label = labels[top, left]
            if (
                (label != labels[top, right])
                | (label != labels[bottom, left])
                | (label != labels[bottom, right])
            ):
                least = np.inf
                for corner in range(4):
                    row, column = bottom if corner >> 1 else top, right if corner & 1 else left
                    down, across = downs[y] - (corner >> 1), rights[x] - (corner & 1)
                    # Distance decides between like colours, so that noise does not fray a border.
                    cost = 0.004 * (down * down + across * across)
                    for channel in range(3 if valid[y, x] else 0):
                        value = np.sqrt(linear[y, x, channel] * gains[channel])
                        step = (value if value < 1 else 1.0) - colours[row, column, channel]
                        cost += step * step
                    if cost < least:
                        least, label = cost, labels[row, column]
            out[y, x] = label
