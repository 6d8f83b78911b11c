"""Writes small datasets, and scores what ccdist reads from them."""

import imagecodecs
import numpy as np
import scipy.io
import tifffile
from PIL import Image

from ccdist.core.angles import recovery_error
from ccdist.core.frame import prepare
from ccdist.core.regions import WHOLE_IMAGE
from ccdist.datasets.levels import preprocessing_for
from ccdist.datasets.pictures import load_picture
from ccdist.datasets.reading import read_catalogue
from ccdist.estimators.spec import resolve


def flat(colour=(700, 1000, 500), shape=(12, 16), dtype=np.uint16):
    return np.full((*shape, 3), colour, dtype)


def write(folder, files):
    """Saves text and bytes as they are, and arrays or variables by the path's extension."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        kind = path.suffix.lower()
        if isinstance(content, str | bytes):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        elif kind == ".png":
            path.write_bytes(imagecodecs.png_encode(content))
        elif kind in (".tif", ".tiff"):
            tifffile.imwrite(path, content, photometric="rgb" if content.ndim == 3 else None)
        elif kind == ".jpg":
            Image.fromarray(content).save(path, quality=100, subsampling=0)
        elif kind == ".mat":
            scipy.io.savemat(path, content)
        else:
            np.save(path, content)
    return str(folder)


def cells(*items):
    """A MATLAB cell array."""
    array = np.empty(len(items), object)
    for index, item in enumerate(items):
        array[index] = item
    return array


def by_name(location, **options):
    return {entry.name: entry for entry in read_catalogue(location, **options).entries}


def estimate(location, entry, spec="grey_world", **settings):
    picture = load_picture(location, entry)
    preprocessing = preprocessing_for(entry, picture.facts, **settings)
    frame = prepare(picture.pixels, preprocessing, picture.exclude)
    (estimator,) = resolve(spec)
    return estimator.method.estimate(frame, WHOLE_IMAGE, [estimator.params]).rgb[0, 0]


def errors(location, spec="grey_world", **settings):
    """Each image's recovery error in degrees, in the order of their names."""
    return [
        float(recovery_error(estimate(location, entry, spec, **settings), entry.truth))
        for entry in read_catalogue(location).entries
    ]
