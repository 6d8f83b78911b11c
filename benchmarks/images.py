"""Generated images for benchmarks and tests."""

import numpy as np
from numpy.typing import DTypeLike

LIGHT = (0.6, 1.0, 0.45)


def photo(height: int, width: int, dtype: DTypeLike = np.uint16, seed: int = 0) -> np.ndarray:
    """A photo-like linear image (y, x, 3): shaded surfaces, texture, noise and highlights.

    The highlights, about 1% of the pixels, clip at the integer type's maximum, or at 1 for floats.
    """
    random = np.random.default_rng(seed)
    y = np.linspace(0, 1, height, dtype=np.float32)[:, None]
    x = np.linspace(0, 1, width, dtype=np.float32)
    phase = random.uniform(0, 6, 4).tolist()
    rows = (9 * y + 0.6 * np.sin(11 * x + phase[0]) + 1).astype(np.uint8)
    columns = (13 * x + 0.8 * np.sin(8 * y + phase[1]) + 1).astype(np.uint8)
    surfaces = random.uniform(0.15, 0.9, (256, 1)) ** 2 * random.uniform(0.35, 1, (256, 3))
    image = (surfaces * LIGHT).astype(np.float32).take(rows * 16 + columns, axis=0)

    shading = 0.7 + 0.25 * np.sin(5 * x + phase[2]) * np.cos(4 * y + phase[3])
    shading *= 0.85 + 0.3 * random.random((height, width), np.float32)
    image *= shading[..., None]
    for centre_y, centre_x in random.uniform(0.1, 0.9, (6, 2)):
        near_y, near_x = (
            np.abs(axis.ravel() - at) < 0.08 for axis, at in ((y, centre_y), (x, centre_x))
        )
        distance = (y[near_y] - centre_y) ** 2 + (x[near_x] - centre_x) ** 2
        image[np.ix_(near_y, near_x)] += 2 * np.exp(-distance / 0.0006)[..., None] * LIGHT
    image += 0.004 * random.random(image.shape, np.float32)

    np.minimum(image, 1, out=image)
    if np.issubdtype(dtype, np.integer):
        image *= np.iinfo(np.dtype(dtype).name).max
    return image.astype(dtype, copy=False)


def chart(height: int, width: int) -> np.ndarray:
    """A tilted rectangle over 4% of the image, as a colour chart's mask would be."""
    y, x = np.ogrid[0 : 1 : height * 1j, 0 : 1 : width * 1j]
    return (np.abs(x + 0.2 * y - 0.6) < 0.1) & (np.abs(y - 0.2 * x - 0.5) < 0.1)
