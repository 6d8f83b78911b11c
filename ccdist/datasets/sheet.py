"""The contact sheet: images as estimators will see them, with what is left out painted over."""

import math
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ccdist.core.frame import Preprocessing, prepare
from ccdist.datasets.pictures import Picture
from ccdist.exceptions import InputError

MAX_TILES = 48
EXCLUDED, CLIPPED, UNSCORED = (255, 0, 255), (255, 220, 0), (0, 130, 255)

_SIDE, _GAP, _CAPTION, _COLUMNS = 300, 8, 18, 6
_OPACITY = 0.55


def tile(picture: Picture, preprocessing: Preprocessing) -> np.ndarray:
    """uint8 (y, x, 3): exposed and gamma-encoded, but not white-balanced."""
    height, width = picture.pixels.shape[:2]
    scale = _SIDE / max(height, width)
    rows, columns = (np.arange(0.5, max(side * scale, 1)) / scale for side in (height, width))
    at = np.ix_(rows.astype(int).clip(max=height - 1), columns.astype(int).clip(max=width - 1))
    pixels = picture.pixels[at]

    # Not `Frame.linear`, which hides what lies under the masks.
    light = np.nan_to_num(pixels - np.float64(preprocessing.black_level), posinf=0).clip(0)
    gamma = 1 if preprocessing.encoding == "srgb" else 1 / 2.2
    shown = 255 * (light / (np.percentile(light, 98) or light.max() or 1)).clip(0, 1) ** gamma

    frame = prepare(pixels, preprocessing, None if picture.exclude is None else picture.exclude[at])
    overlays = [(frame.excluded, EXCLUDED), (frame.clipped, CLIPPED)]
    if picture.score_mask is not None:
        overlays.append((frame.valid & ~picture.score_mask[at], UNSCORED))
    for mask, colour in overlays:
        shown[mask] += _OPACITY * (colour - shown[mask])
    return shown.round().astype(np.uint8)


def write_sheet(tiles: Mapping[str, np.ndarray], path: Path) -> None:
    """Saves the tiles under their names, in the format of the path's extension."""
    from PIL import Image, ImageDraw

    columns = max(min(len(tiles), _COLUMNS), 2)
    cell_width = _SIDE + _GAP
    cell_height = max(len(pixels) for pixels in tiles.values()) + _CAPTION + _GAP
    top = _CAPTION + 2 * _GAP
    size = (_GAP + columns * cell_width, top + math.ceil(len(tiles) / columns) * cell_height)
    sheet = Image.new("RGB", size, (32, 32, 32))
    draw = ImageDraw.Draw(sheet)
    legend = {"excluded": EXCLUDED, "clipped": CLIPPED, "not scored": UNSCORED}
    for index, (meaning, colour) in enumerate(legend.items()):
        draw.text((_GAP + 90 * index, _GAP), meaning, colour, font_size=14)
    for index, (name, pixels) in enumerate(tiles.items()):
        row, column = divmod(index, columns)
        x, y = _GAP + column * cell_width, top + row * cell_height
        sheet.paste(Image.fromarray(pixels), (x, y))
        draw.text((x, y + len(pixels) + 2), " ".join(name[-40:].split()), "white", font_size=12)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        sheet.save(path)
    except (OSError, ValueError) as error:
        raise InputError(
            f"The contact sheet cannot be saved as {path} ({error}). Give --sheet a .png path."
        ) from error
