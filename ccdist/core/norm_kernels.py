"""The compiled loops behind Minkowski norms.

A tile is cut into columns 16 pixels wide. Each column is filtered and summed while it is in the
first-level cache, so no response is ever written to memory. A column's counted pixels are held as
pieces: a region, a range of rows, and for each of those rows one bit per lane.
"""

import numpy as np

from ccdist.core.lanes import (
    LANES,
    exponent,
    first_lane,
    fma,
    keep,
    kernel,
    kernel_part,
    largest,
    load,
    matching,
    maximum,
    nearest_integer,
    power_of_two,
    splat,
    sqrt,
    store,
    total,
)

TILE_HEIGHT = 96
WHOLE_POWERS = 10  # p = 1..10 cost one multiplication each, and are always summed
# Sums are of (PEAK * x / peak) ** p, with x raised to FLOOR for p > 1. Tenth powers then fill
# float32's range without leaving it, and what the floor adds is lost in rounding.
PEAK = 2.0**11
FLOOR = 2.0**-12


@kernel_part
def _find_pieces(
    counted: np.ndarray, labels: np.ndarray, top: int, rows: int, x: int,
    latest: np.ndarray, pieces: np.ndarray, masks: np.ndarray,
) -> int:  # fmt: skip
    """Cut a column into `pieces` (region, first row, end row) with `masks`; return how many."""
    count = 0
    for row in range(rows):
        remaining = counted[top + row, x // LANES]
        while remaining:
            region, bits = 0, remaining
            if len(labels):
                region = labels[top + row, x + first_lane(remaining)]
                bits = matching(labels, (top + row) * labels.shape[1] + x, region, remaining)
            remaining ^= bits
            piece = latest[region]
            if piece >= count or pieces[piece, 0] != region or pieces[piece, 2] != row:
                piece = latest[region] = count
                pieces[piece, 0], pieces[piece, 1] = region, row
                count += 1
            pieces[piece, 2] = row + 1
            masks[piece, row] = bits
    return count


@kernel_part
def _filter(
    planes: np.ndarray, corner: int, rows: int, taps: np.ndarray, radius: int, order: int,
    lines: np.ndarray, responses: np.ndarray,
) -> None:  # fmt: skip
    """Write a column's magnitudes up to `order` to `responses` (order, row, lane).

    Second derivatives are taken of differences from the centre, so flat areas give exactly zero.
    """
    zero, stride = splat(0), planes.shape[2]
    for line in range(rows + 2 * radius):
        at = corner + (line - radius) * stride
        centre = load(planes, at)
        f, fx, fxx, twice = centre * splat(taps[0, 0]), zero, zero, centre + centre
        for k in range(1, radius + 1):
            before, after = load(planes, at - k), load(planes, at + k)
            f = fma(after + before, splat(taps[k, 0]), f)
            if order >= 1:
                fx = fma(after - before, splat(taps[k, 1]), fx)
            if order == 2:
                fxx = fma(after + before - twice, splat(taps[k, 2]), fxx)
        store(lines, 3 * line * LANES, f)
        store(lines, (3 * line + 1) * LANES, fx)
        store(lines, (3 * line + 2) * LANES, fxx)

    for row in range(rows):
        at = 3 * (row + radius) * LANES
        centre, smooth = load(lines, at), splat(taps[0, 0])
        f, fx, fxx = (
            centre * smooth,
            load(lines, at + LANES) * smooth,
            load(lines, at + 2 * LANES) * smooth,
        )
        fy, fxy, fyy, twice = zero, zero, zero, centre + centre
        for k in range(1, radius + 1):
            up, down = at - 3 * k * LANES, at + 3 * k * LANES
            smooth, slope = splat(taps[k, 0]), splat(taps[k, 1])
            before, after = load(lines, up), load(lines, down)
            f = fma(after + before, smooth, f)
            if order >= 1:
                before_x, after_x = load(lines, up + LANES), load(lines, down + LANES)
                fy = fma(after - before, slope, fy)
                fx = fma(after_x + before_x, smooth, fx)
                if order == 2:
                    fyy = fma(after + before - twice, splat(taps[k, 2]), fyy)
                    fxy = fma(after_x - before_x, slope, fxy)
                    both = load(lines, down + 2 * LANES) + load(lines, up + 2 * LANES)
                    fxx = fma(both, smooth, fxx)
        store(responses, row * LANES, f)
        if order >= 1:
            store(responses, (TILE_HEIGHT + row) * LANES, sqrt(fma(fx, fx, fy * fy)))
        if order == 2:
            fxy = fxy + fxy
            size = sqrt(fma(fxx, fxx, fma(fxy, fxy, fyy * fyy)))
            store(responses, (2 * TILE_HEIGHT + row) * LANES, size)


@kernel_part
def _add_whole_powers(values: np.ndarray, count: int, peak: float, sums: np.ndarray) -> None:
    scale, floor = splat(PEAK / peak), splat(FLOOR)
    s1 = s2 = s3 = s4 = s5 = s6 = s7 = s8 = s9 = s10 = splat(0)
    for row in range(count):
        x = load(values, row * LANES) * scale
        s1, x = s1 + x, maximum(x, floor)
        x2 = x * x
        x3, x4 = x2 * x, x2 * x2
        x5 = x4 * x
        s2, s3, s4, s5 = s2 + x2, s3 + x3, s4 + x4, s5 + x5
        s6, s7, s8 = fma(x3, x3, s6), fma(x3, x4, s7), fma(x4, x4, s8)
        s9, s10 = fma(x4, x5, s9), fma(x5, x5, s10)
    sums[0] += total(s1)
    sums[1] += total(s2)
    sums[2] += total(s3)
    sums[3] += total(s4)
    sums[4] += total(s5)
    sums[5] += total(s6)
    sums[6] += total(s7)
    sums[7] += total(s8)
    sums[8] += total(s9)
    sums[9] += total(s10)


@kernel_part
def _add_other_powers(
    values: np.ndarray, count: int, peak: float, powers: np.ndarray, sums: np.ndarray
) -> None:
    """Add (x / peak) ** p as 2 ** (p log2(x / peak)), by series that are exact to float32."""
    one = splat(1)
    for row in range(count):
        x = load(values, row * LANES) / splat(peak)
        whole = exponent(x * splat(2**0.5))
        x = x * power_of_two(splat(0) - whole)
        t = (x - one) / (x + one)
        t2 = t * t
        series = fma(fma(fma(splat(1 / 7), t2, splat(1 / 5)), t2, splat(1 / 3)), t2, one)
        logarithm = fma(series * t, splat(2 / np.log(2)), whole)
        # Only zero gives t = -1. Its logarithm must be low enough for the smallest p.
        store(values, row * LANES, fma(maximum(t2 - splat(0.5), splat(0)), splat(-1e6), logarithm))
    for index in range(len(powers)):
        p, running = splat(powers[index]), splat(0)
        for row in range(count):
            y = maximum(load(values, row * LANES) * p, splat(-100))
            whole = nearest_integer(y)
            t = (y - whole) * splat(np.log(2))
            series = fma(fma(splat(1 / 720), t, splat(1 / 120)), t, splat(1 / 24))
            series = fma(fma(fma(fma(series, t, splat(1 / 6)), t, splat(1 / 2)), t, one), t, one)
            running = fma(series, power_of_two(whole), running)
        sums[WHOLE_POWERS + index] += total(running)


@kernel_part
def _raise_peak(ratio: float, powers: np.ndarray, sums: np.ndarray) -> None:
    """Restate `sums` for a higher peak, of which the old one is the fraction `ratio`."""
    factor = 1.0
    for index in range(WHOLE_POWERS):
        factor *= ratio
        sums[index] *= factor
    for index in range(len(powers)):
        sums[WHOLE_POWERS + index] *= ratio ** powers[index]


@kernel
def add_tile(
    planes: np.ndarray, halo: int, top: int, left: int, right: int, width: int,
    counted: np.ndarray, labels: np.ndarray,
    filters: np.ndarray, taps: np.ndarray, powers: np.ndarray,
    scratch: np.ndarray, latest: np.ndarray, pieces: np.ndarray, masks: np.ndarray,
    sums: np.ndarray,
) -> None:  # fmt: skip
    """Add a tile to `sums` (region, response, channel, power), whose last power is the peak.

    `planes` is the tile with a `halo`, and `counted` has a bit for each pixel of the image. A row
    of `filters` is a radius, a border, and for each order its response's index or -1.
    """
    height = len(counted)
    rows = planes.shape[1] - 2 * halo
    values, responses = scratch[: TILE_HEIGHT * LANES], scratch[TILE_HEIGHT * LANES :]
    lines = scratch[4 * TILE_HEIGHT * LANES :]
    for x in range(left, right, LANES):
        count = _find_pieces(counted, labels, top, rows, x, latest, pieces, masks)
        for channel in range(3 if count else 0):
            corner = (channel * planes.shape[1] + halo) * planes.shape[2] + halo + x - left
            for index in range(len(filters)):
                radius, border = filters[index, 0], filters[index, 1]
                highest = 2 if filters[index, 4] >= 0 else 1 if filters[index, 3] >= 0 else 0
                _filter(planes, corner, rows, taps[index], radius, highest, lines, responses)
                inside = (1 << min(max(width - border - x, 0), LANES)) - 1
                inside &= -(1 << min(max(border - x, 0), LANES))
                for order in range(highest + 1):
                    response = filters[index, 2 + order]
                    for piece in range(count if response >= 0 else 0):
                        first = max(pieces[piece, 1], border - top)
                        length = min(pieces[piece, 2], height - border - top) - first
                        at, mask = (order * TILE_HEIGHT + first) * LANES, masks[piece, first:]
                        tops, seen = splat(0), 0
                        for row in range(length):
                            bits = mask[row] & inside
                            kept = keep(load(responses, at + row * LANES), bits)
                            store(values, row * LANES, kept)
                            tops, seen = maximum(tops, kept), seen | bits
                        own = sums[pieces[piece, 0], response, channel]
                        peak = largest(tops)
                        if seen and peak > own[-1]:
                            if own[-1] > 0:
                                _raise_peak(own[-1] / peak, powers, own)
                            own[-1] = peak
                        if peak > 0:
                            _add_whole_powers(values, length, own[-1], own)
                            if len(powers):
                                _add_other_powers(values, length, own[-1], powers, own)
