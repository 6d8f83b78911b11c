"""The compiled loops behind `Frame`.

`rows` is an image as (y, 3 x). `levels` is black, white and three gains, as floats that hold the
pixels exactly. `nearest` gives, for each of the `holes`, the (y, x) that stands in for it, flat.
"""

import numpy as np

from ccdist.core.lanes import WORD, equal_bytes, kernel, kernel_part, prefetch


@kernel_part
def _light(value: float, black: float, white: float, gain: float) -> np.float32:
    level = type(black)(value)
    level = level if level > black else black  # NaN becomes black
    return np.float32(((level if level < white else white) - black) * gain)


@kernel_part
def _any(flags: np.ndarray) -> bool:
    found = np.uint8(0)
    for x in range(len(flags)):
        found = np.uint8(found | flags[x])
    return bool(found)


@kernel
def mark(
    rows: np.ndarray, exclude: np.ndarray, exclude_zeros: bool, white: float, clips: bool,
    flags: np.ndarray, bits: np.ndarray, peaks: np.ndarray,
) -> None:  # fmt: skip
    """Set `bits` (2, y, x / 16) for the excluded pixels, and for the clipped among the rest.

    Each column's peaks go to `peaks` (3, x). An `exclude` of one row stands for every row.
    `flags` is zeroed scratch, a byte for each of a row's bits.
    """
    top_red, top_green, top_blue = peaks[0], peaks[1], peaks[2]
    for y in range(len(rows)):
        row, masked = rows[y], exclude[min(y, len(exclude) - 1)]
        for x in range(len(masked)):
            red, green, blue = row[3 * x], row[3 * x + 1], row[3 * x + 2]
            finite = np.isfinite(red) & np.isfinite(green) & np.isfinite(blue)
            zero = (red == 0) | (green == 0) | (blue == 0)
            kept = finite & (masked[x] == 0) & ~(zero & exclude_zeros)
            high = clips & (max(red, green, blue) >= white)
            flags[x] = (2 if high else 0) if kept else 1
            top_red[x] = red if kept & (red > top_red[x]) else top_red[x]
            top_green[x] = green if kept & (green > top_green[x]) else top_green[x]
            top_blue[x] = blue if kept & (blue > top_blue[x]) else top_blue[x]
        for word in range(bits.shape[2]):
            bits[0, y, word] = equal_bytes(flags, word * WORD, 1)
            bits[1, y, word] = equal_bytes(flags, word * WORD, 2)


@kernel
def find_nearest(holes: np.ndarray, reach: int, scratch: np.ndarray, nearest: np.ndarray) -> None:
    """Point each hole at its nearest kept pixel, or at -1 where that is beyond `reach`.

    The exact Euclidean transform of Meijster, Roerdink and Hesselink (2000), run on each
    horizontal run of holes alone: its two ends are nearer than any column outside it.
    `scratch` is (5, x), filled with -1.
    """
    height, width = holes.shape
    above, below, best_row = scratch[0], scratch[1], scratch[2]
    columns, starts = scratch[3], scratch[4]
    for y in range(height):
        row = holes[y]
        left = 0 if _any(row) else width
        while left < width:
            if not row[left]:
                left += 1
                continue
            right = left
            while right < width and row[right]:
                right += 1

            # The lower envelope of one parabola for each column that has a kept pixel in reach.
            count = 0
            for x in range(max(left - 1, 0), min(right + 1, width)):
                source = y
                if row[x]:
                    if below[x] < y:
                        end = y
                        while end < height and holes[end, x]:
                            end += 1
                        above[x], below[x] = y - 1, end
                    up = y - above[x] if above[x] >= 0 else reach + 1
                    down = below[x] - y if below[x] < height else reach + 1
                    if min(up, down) > reach:
                        continue
                    source = y - up if up <= down else y + down
                best_row[x], start = source, left
                while count:
                    rival = columns[count - 1]
                    lead = x * x - rival * rival + (source - y) ** 2 - (best_row[rival] - y) ** 2
                    if lead >= 2 * (x - rival) * starts[count - 1]:
                        start = int(lead / (2 * (x - rival))) + 1
                        break
                    count -= 1
                if start < right:
                    columns[count], starts[count] = x, start
                    count += 1

            for x in range(right - 1, left - 1, -1):
                while count and starts[count - 1] > x:
                    count -= 1
                column = columns[count - 1]
                near = count > 0 and abs(column - x) <= reach
                nearest[y, x] = best_row[column] * width + column if near else -1
            left = right


@kernel
def decode(
    rows: np.ndarray, levels: np.ndarray, holes: np.ndarray, nearest: np.ndarray, linear: np.ndarray
) -> None:
    """Write linear light to `linear`, shaped like `rows`. An empty `nearest` means no holes."""
    black, white, red, green, blue = levels[0], levels[1], levels[2], levels[3], levels[4]
    width = rows.shape[1] // 3
    for y in range(len(rows)):
        row, out = rows[y], linear[y]
        for x in range(width):
            out[3 * x] = _light(row[3 * x], black, white, red)
            out[3 * x + 1] = _light(row[3 * x + 1], black, white, green)
            out[3 * x + 2] = _light(row[3 * x + 2], black, white, blue)
        if len(nearest) and _any(holes[y]):
            for x in range(width):
                if holes[y, x]:
                    for c in range(3):
                        out[3 * x + c] = _stand_in(rows, levels, nearest[y, x], c)


@kernel_part
def _stand_in(rows: np.ndarray, levels: np.ndarray, source: int, channel: int) -> np.float32:
    if source < 0:
        return np.float32(0)
    return _light(rows.flat[3 * source + channel], levels[0], levels[1], levels[2 + channel])


@kernel
def decode_tile(
    rows: np.ndarray, levels: np.ndarray, holes: np.ndarray, nearest: np.ndarray,
    top: int, left: int, planes: np.ndarray,
) -> None:  # fmt: skip
    """As `decode`, into `planes` (3, y, x) whose corner is (top, left). Edges are replicated."""
    black, white, red, green, blue = levels[0], levels[1], levels[2], levels[3], levels[4]
    first, last = max(left, 0), min(left + planes.shape[2], rows.shape[1] // 3)
    start, stop = first - left, last - left
    for line in range(planes.shape[1]):
        y = min(max(top + line, 0), len(rows) - 1)
        row = rows[y, 3 * first :]
        # A tile's rows are too short for the processor to fetch ahead by itself.
        for x in range(0, 3 * (last - first), 64 // rows.itemsize):
            prefetch(row, 3 * rows.shape[1] + x)
        reds, greens = planes[0, line, start:], planes[1, line, start:]
        blues = planes[2, line, start:]
        for x in range(last - first):
            reds[x] = _light(row[3 * x], black, white, red)
            greens[x] = _light(row[3 * x + 1], black, white, green)
            blues[x] = _light(row[3 * x + 2], black, white, blue)
        if len(nearest) and _any(holes[y, first:last]):
            for x in range(first, last):
                if holes[y, x]:
                    for c in range(3):
                        planes[c, line, x - left] = _stand_in(rows, levels, nearest[y, x], c)
        for c in range(3):
            before, after = planes[c, line, :start], planes[c, line, stop:]
            leftmost, rightmost = planes[c, line, start], planes[c, line, stop - 1]
            for x in range(len(before)):
                before[x] = leftmost
            for x in range(len(after)):
                after[x] = rightmost


@kernel
def average(
    rows: np.ndarray, levels: np.ndarray, usable: np.ndarray, scratch: np.ndarray,
    means: np.ndarray, empty: np.ndarray,
) -> None:  # fmt: skip
    """Give each `empty` cell of `means` (y, x, 3) the area average of its `usable` pixels, if any.

    Columns keep running means in float32 `scratch` (4, x), so a flat area stays exactly flat.
    Positions are multiplied by the other grid's size, which makes every overlap a whole number.
    """
    black, white, red, green, blue = levels[0], levels[1], levels[2], levels[3], levels[4]
    (height, width), (new_height, new_width) = usable.shape, empty.shape
    reds, greens, blues, weights = scratch[0], scratch[1], scratch[2], scratch[3]
    nothing = np.float32(0)
    for cell_y in range(new_height):
        first, last = 0, new_width
        while first < last and not empty[cell_y, first]:
            first += 1
        while first < last and not empty[cell_y, last - 1]:
            last -= 1
        left, right = first * width // new_width, -(-last * width // new_width)
        for x in range(right - left):
            reds[x] = greens[x] = blues[x] = weights[x] = 0

        top, bottom = cell_y * height, (cell_y + 1) * height
        for y in range(top // new_height, -(-bottom // new_height)):
            tall = np.float32(min((y + 1) * new_height, bottom) - max(y * new_height, top))
            row, use = rows[y, 3 * left :], usable[y, left:right]
            for x in range(len(use) if _any(use) else 0):
                weight = tall if use[x] else nothing
                weights[x] += weight
                share = weight / max(weights[x], tall)
                reds[x] += share * (_light(row[3 * x], black, white, red) - reds[x])
                greens[x] += share * (_light(row[3 * x + 1], black, white, green) - greens[x])
                blues[x] += share * (_light(row[3 * x + 2], black, white, blue) - blues[x])

        x = left
        for cell_x in range(first, last):
            r = g = b = area = 0.0
            at, end = cell_x * width, (cell_x + 1) * width
            while at < end:
                edge, i = (x + 1) * new_width, np.uintp(x - left)
                part = np.float64(min(edge, end) - at) * weights[i]
                r, g, b = r + part * reds[i], g + part * greens[i], b + part * blues[i]
                at, x, area = edge, x + (edge <= end), area + part
            if area and empty[cell_y, cell_x]:
                empty[cell_y, cell_x] = False
                mean, inverse = means[cell_y, cell_x], 1 / area
                mean[0], mean[1], mean[2] = r * inverse, g * inverse, b * inverse
