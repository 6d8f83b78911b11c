"""The compiled loops behind Minkowski norms.

A tile is cut into columns one vector wide. Each column is filtered and summed while it is in the
cache, so no full-size response is ever built. A column's counted pixels are held as
pieces: a region, a range of rows, and for each of those rows one bit per lane.
"""

import math
from typing import Any

import numpy as np

from ccdist.core.lanes import (
    BLOCK,
    LANES,
    WORD,
    block_of,
    exponent,
    first_lane,
    fma,
    keep,
    kernel,
    kernel_part,
    lane,
    largest,
    load,
    load_block,
    matching,
    maximum,
    nearest_integer,
    power_of_two,
    row_of,
    sqrt,
    store,
    totals,
)

TILE_HEIGHT = 192
WHOLE_POWERS = 10  # p = 1..10 cost about one instruction each, and are summed together
# Tenth powers fit in float32 for values from 2 ** -12 to 2 ** 11.5. A piece is scaled so that the
# guess at its peak becomes _TARGET, and is summed again if that was wrong by more than _LEEWAY.
# Lower values are raised to _FLOOR, which avoids denormals and changes no sum by a millionth.
_TARGET, _LEEWAY, _FLOOR = 2**7.5, 16, 2.0**-12
_NOTHING = 2.0**-100  # too small for tenth powers even in float64
_LN2 = math.log(2)


@kernel_part
def _find_pieces(
    counted: np.ndarray, labels: np.ndarray, top: int, rows: int, x: int,
    latest: np.ndarray, pieces: np.ndarray, masks: np.ndarray,
) -> int:  # fmt: skip
    """Cut a column into `pieces` (region, first row, end row) with `masks`; return how many."""
    count = 0
    for row in range(rows):
        remaining = counted[top + row, x // WORD] >> x % WORD & (1 << LANES) - 1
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
def _correlate(
    array: np.ndarray, at: int, stride: int, step: int, taps: np.ndarray, radius: int, order: int
) -> tuple[Any, Any, Any]:
    """A block's derivatives 0, 1 and 2, as far as `order`, along taps that lie `step` apart.

    The second is taken of differences from the centre, so that a flat area gives exactly zero.
    """
    centre = load_block(array, at, stride)
    smooth, slope, curve, twice = centre * taps[0], block_of(0), block_of(0), centre + centre
    for k in range(1, radius + 1):
        before = load_block(array, at - k * step, stride)
        after = load_block(array, at + k * step, stride)
        smooth = fma(after + before, taps[3 * k], smooth)
        if order >= 1:
            slope = fma(after - before, taps[3 * k + 1], slope)
        if order == 2:
            curve = fma(after + before - twice, taps[3 * k + 2], curve)
    return smooth, slope, curve


@kernel_part
def _filter(
    planes: np.ndarray, corner: int, rows: int, taps: np.ndarray, radius: int, order: int,
    lines: np.ndarray, responses: np.ndarray,
) -> None:  # fmt: skip
    """Write a column's magnitudes up to `order` to `responses` (order, row, lane)."""
    stride, size = planes.shape[2], len(lines) // 3
    for line in range(0, rows + 2 * radius, BLOCK):
        at = corner + (line - radius) * stride
        f, fx, fxx = _correlate(planes, at, stride, 1, taps, radius, order)
        store(lines, line * LANES, f)
        if order >= 1:
            store(lines, line * LANES + size, fx)
        if order == 2:
            store(lines, line * LANES + 2 * size, fxx)

    for row in range(0, rows, BLOCK):
        at = (row + radius) * LANES
        f, fy, fyy = _correlate(lines, at, LANES, LANES, taps, radius, order)
        store(responses, row * LANES, f)
        if order >= 1:
            fx, fxy, _ = _correlate(lines, at + size, LANES, LANES, taps, radius, order - 1)
            store(responses, (TILE_HEIGHT + row) * LANES, sqrt(fma(fx, fx, fy * fy)))
            if order == 2:
                squares = fma(fxy * fxy, 4, fyy * fyy)
                fxx, _, _ = _correlate(lines, at + 2 * size, LANES, LANES, taps, radius, 0)
                store(responses, (2 * TILE_HEIGHT + row) * LANES, sqrt(fma(fxx, fxx, squares)))


@kernel_part
def _add_whole_powers(
    values: np.ndarray, masks: np.ndarray, inside: int, guess: float, higher: bool, sums: np.ndarray
) -> float:
    """Add a piece's powers 1 to 10 to `sums` and return its peak, for which there is a `guess`.

    Without `higher`, only the first power is summed.
    """
    while True:
        scale = np.float32(_TARGET / guess)
        tops = s1 = s2 = s3 = s4 = s5 = s6 = s7 = s8 = s9 = s10 = row_of(0)
        for row in range(len(masks)):
            x = keep(load(values, row * LANES), masks[row] & inside)
            tops, x = maximum(tops, x), x * scale
            s1, x = s1 + x, maximum(x, _FLOOR)
            if not higher:
                continue
            x2 = x * x
            x4 = x2 * x2
            x5 = x4 * x
            s2, s3, s4, s5 = s2 + x2, fma(x, x2, s3), s4 + x4, s5 + x5
            s6, s7, s8 = fma(x2, x4, s6), fma(x2, x5, s7), fma(x4, x4, s8)
            s9, s10 = fma(x4, x5, s9), fma(x5, x5, s10)
        peak = largest(tops)
        if peak < _NOTHING:
            return 0.0
        if not (peak < guess / _LEEWAY or peak > guess * _LEEWAY):
            break
        guess = peak
    low, high = totals(s1, s2, s3, s4, s5), totals(s6, s7, s8, s9, s10)
    unit, factor = 1 / np.float64(scale), 1.0
    for index in range(WHOLE_POWERS):
        factor *= unit
        sums[index] += (lane(low, index) if index < 5 else lane(high, index - 5)) * factor
    return peak


@kernel_part
def _add_other_powers(
    values: np.ndarray, masks: np.ndarray, inside: int, peak: float, powers: np.ndarray,
    logarithms: np.ndarray, sums: np.ndarray,
) -> None:  # fmt: skip
    """Add (x / peak) ** p as 2 ** (p log2(x / peak)), by series that are exact to float32."""
    for row in range(len(masks)):
        x = keep(load(values, row * LANES), masks[row] & inside) / peak
        whole = exponent(x * 2**0.5)
        x = x * power_of_two(whole * -1)
        t = (x - 1) / (x + 1)
        t2 = t * t
        series = fma(fma(fma(t2, 1 / 7, 1 / 5), t2, 1 / 3), t2, 1)
        # Only zero gives t = -1. Its logarithm must be low enough for the smallest p.
        whole = fma(maximum(t2 - 0.5, 0), -1e6, whole)
        store(logarithms, row * LANES, fma(series * t, 2 / _LN2, whole))
    for index in range(len(powers)):
        running = row_of(0)
        for row in range(len(masks)):
            y = maximum(load(logarithms, row * LANES) * powers[index], -100)
            whole = nearest_integer(y)
            t = (y - whole) * _LN2
            series = fma(fma(fma(t, 1 / 720, 1 / 120), t, 1 / 24), t, 1 / 6)
            series = fma(fma(fma(series, t, 1 / 2), t, 1), t, 1)
            running = fma(series, power_of_two(whole), running)
        sums[WHOLE_POWERS + index] += lane(totals(running), 0)


@kernel_part
def _add_piece(
    values: np.ndarray, masks: np.ndarray, inside: int, guess: float, higher: bool,
    powers: np.ndarray, logarithms: np.ndarray, sums: np.ndarray,
) -> float:  # fmt: skip
    """Add the lanes of `values` that are in `masks` and `inside`. Return the next guess."""
    peak, last = _add_whole_powers(values, masks, inside, guess, higher, sums), len(sums) - 1
    if peak == 0:
        for row in range(len(masks) if sums[last] < 0 else 0):
            if masks[row] & inside:
                sums[last] = 0
        return guess
    old = sums[last]
    sums[last] = max(old, peak)
    if len(powers):
        for index in range(len(powers) if 0 < old < peak else 0):
            sums[WHOLE_POWERS + index] *= (old / peak) ** powers[index]
        _add_other_powers(values, masks, inside, sums[last], powers, logarithms, sums)
    return peak


@kernel
def add_tile(
    planes: np.ndarray, halo: int, top: int, left: int, right: int, width: int,
    counted: np.ndarray, labels: np.ndarray,
    filters: np.ndarray, taps: np.ndarray, higher: bool, powers: np.ndarray, guesses: np.ndarray,
    scratch: np.ndarray, latest: np.ndarray, pieces: np.ndarray, masks: np.ndarray,
    sums: np.ndarray,
) -> None:  # fmt: skip
    """Add a tile to `sums` (channel, region, response, slot).

    The slots are the sums of the whole powers, those of the other `powers` as fractions of the
    peak's, and the peak, which stays -1 until a pixel counts.

    `planes` is the tile with a `halo`, and `counted` has a bit for each pixel of the image. A row
    of `filters` is a radius, a border, and for each order its response's index or -1.
    """
    height, rows = len(counted), planes.shape[1] - 2 * halo
    logarithms, responses = scratch[: TILE_HEIGHT * LANES], scratch[TILE_HEIGHT * LANES :]
    lines = scratch[4 * TILE_HEIGHT * LANES :]
    for x in range(left, right, LANES):
        count = _find_pieces(counted, labels, top, rows, x, latest, pieces, masks)
        for channel in range(3 if count else 0):
            corner = (channel * planes.shape[1] + halo) * planes.shape[2] + halo + x - left
            for index in range(len(filters)):
                radius, border = filters[index, 0], filters[index, 1]
                highest = 2 if filters[index, 4] >= 0 else 1 if filters[index, 3] >= 0 else 0
                if highest == 2:  # a constant order gets loops without branches
                    _filter(planes, corner, rows, taps[index], radius, 2, lines, responses)
                elif highest == 1:
                    _filter(planes, corner, rows, taps[index], radius, 1, lines, responses)
                else:
                    _filter(planes, corner, rows, taps[index], radius, 0, lines, responses)
                inside = (1 << min(max(width - border - x, 0), LANES)) - 1
                inside &= -(1 << min(max(border - x, 0), LANES))
                for piece in range(count):
                    first = max(pieces[piece, 1], border - top)
                    end = max(min(pieces[piece, 2], height - border - top), first)
                    mask, own = masks[piece, first:end], sums[channel, pieces[piece, 0]]
                    for order in range(highest + 1):
                        response = filters[index, 2 + order]
                        if response >= 0:
                            values = responses[(order * TILE_HEIGHT + first) * LANES :]
                            guesses[channel, response] = _add_piece(
                                values, mask, inside, guesses[channel, response], higher, powers,
                                logarithms, own[response],
                            )  # fmt: skip


@kernel
def sum_integers(rows: np.ndarray, black: int, counted: np.ndarray, columns: np.ndarray) -> None:
    """Add the counted pixels' values above `black` to unsigned `columns`, shaped like a row."""
    for y in range(len(rows)):
        words, word = counted[y], 0
        while word < len(words):
            start = word
            while word < len(words) and words[word] == 0xFFFF:
                word += 1
            values, sums = rows[y, 3 * WORD * start :], columns[3 * WORD * start :]
            for i in range(3 * WORD * (word - start)):
                sums[i] += np.uint32(max(values[i], black) - black)
            bits = words[word] if word < len(words) else np.uint16(0)
            while bits:
                at = 3 * (WORD * (word - start) + first_lane(bits))
                for j in (np.uintp(at), np.uintp(at + 1), np.uintp(at + 2)):
                    sums[j] += np.uint32(max(values[j], black) - black)
                bits = np.uint16(bits & (bits - 1))
            word += 1
