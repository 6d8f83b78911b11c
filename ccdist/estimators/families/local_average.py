"""Local space average colour, after Ebner, Machine Vision and Applications 2009.

The map `a` is the fixed point of `a = p f + (1 - p) (the mean of a's four neighbours)`. A cosine
transform makes that equation diagonal, so it is solved exactly, on a reduced copy of the image.
"""

import numpy as np

from ccdist.core.frame import Frame
from ccdist.core.status import Status
from ccdist.estimators.estimates import Painting
from ccdist.estimators.method import UntrainedMap
from ccdist.estimators.parameters import Parameter, Params, number

MIN_SIZE = 128
CELLS_PER_REACH = 6
ROUNDING = 1e-12  # of the peak: a weaker average is only the transform's rounding error


def paint(frame: Frame, params: Params) -> Painting:
    from scipy.fft import dctn, idctn

    small = frame.reduced(max(MIN_SIZE, round(CELLS_PER_REACH / params["reach"])))
    # Dividing by the average of `valid` would change only the scale, which does not matter.
    colours = np.where(small.valid[..., None], small.linear, np.float64(0))
    if not colours.any():
        status = Status.NO_SIGNAL if small.valid.any() else Status.NO_PIXELS
        return Painting(np.full(3, np.nan), status)
    p = 1 / (1 + 4 * (params["reach"] * max(small.shape)) ** 2)
    down, across = (np.cos(np.pi * np.arange(size) / size) for size in small.shape)
    response = p / (1 - (1 - p) * (down[:, None] + across) / 2)
    average = idctn(dctn(colours, axes=(0, 1)) * response[..., None], axes=(0, 1))
    average = np.maximum(average / average.max(), 0)
    average[average.sum(axis=-1) < ROUNDING] = np.nan
    return Painting(average.astype(np.float32))


LOCAL_AVERAGE = UntrainedMap(
    family="local_average",
    version=1,
    summary="A map of the average colour around each pixel (after Ebner)",
    parameters=(Parameter("reach", 0.093, number(0.01, 10)),),
    paint=paint,
)
