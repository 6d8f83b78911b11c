"""Estimating the light of one image in memory, with no cluster."""

import os
from collections.abc import Callable, Iterable
from functools import lru_cache

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from ccdist.core.frame import Encoding, MaskFill, Preprocessing, prepare
from ccdist.core.regions import WHOLE_IMAGE, Regions
from ccdist.estimators.applying import UNFITTED, Batch
from ccdist.estimators.estimator import Estimator
from ccdist.estimators.spec import is_function, resolve
from ccdist.estimators.training import Fitted
from ccdist.exceptions import InputError


def estimate(
    image: ArrayLike,
    specs: str | Iterable[str],
    *,
    exclude: ArrayLike | None = None,
    regions: ArrayLike | None = None,
    black_level: float = 0,
    white_level: float | None = None,
    mask_fill: MaskFill = "nearest",
    encoding: Encoding = "linear",
    exclude_zeros: bool = False,
    models_from: str | os.PathLike[str] | None = None,
    camera: str = "",
) -> xr.DataArray:
    """Unit RGB lights (estimator, channel) for an `image` (y, x, 3).

    With `regions`, an integer label map, they are (region, estimator, channel). `exclude` is true
    where pixels are left out. The white level defaults to the integer type's maximum. Learned
    estimators take their models from a store, those for `camera` if it has several. An estimate
    that cannot be made is NaN, and the coordinate `status` says why.

    >>> image = np.full((8, 8, 3), (0, 300, 400), np.uint16)
    >>> estimate(image, "grey_world").values.astype(float).round(3).tolist()
    [[0.0, 0.6, 0.8]]
    """
    pixels = np.asarray(image)
    if (
        pixels.ndim != 3
        or pixels.shape[2] != 3
        or pixels.dtype.kind not in "uif"
        or not pixels.size
    ):
        raise InputError(
            f"The image is {pixels.dtype} of shape {pixels.shape}. Give numbers of shape (y, x, 3)."
        )
    if white_level is None and pixels.dtype.kind != "f":
        white_level = np.iinfo(pixels.dtype).max
    _check_settings(black_level, white_level, mask_fill, encoding)
    preprocessing = Preprocessing(
        black_level=float(black_level),
        white_level=None if white_level in (None, np.inf) else float(white_level or 0),
        mask_fill=mask_fill,
        encoding=encoding,
        exclude_zeros=exclude_zeros,
    )
    mask = (
        None
        if exclude is None
        else _like_image("exclude", exclude, pixels).astype(bool, copy=False)
    )
    parts, names = WHOLE_IMAGE, None
    if regions is not None:
        parts, names = _number_regions(_like_image("regions", regions, pixels))

    wanted = (specs,) if isinstance(specs, str) else tuple(specs)
    if not wanted:
        raise InputError("No estimator is named. Give one, such as 'grey_world'.")
    fitted_for: Callable[[Estimator], Fitted]
    if models_from is None:
        # A user's function may have been edited since the last call.
        untrained = _untrained if any(map(is_function, wanted)) else _untrained_once
        batch, fitted_for = untrained(wanted), _no_model
    else:
        batch, fitted_for = _borrowed(wanted, os.fspath(models_from), camera, regions is None)
    lights, status = batch.apply(prepare(pixels, preprocessing, mask), parts, fitted_for)
    if names is None:
        result = _template(batch.labels).copy(deep=False, data=lights[0])
        result.coords["status"].variable.values = status[0]
        return result
    coordinates = {**_template(batch.labels).coords, "status": (("region", "estimator"), status)}
    dims = ("region", "estimator", "channel")
    return xr.DataArray(lights, coordinates | {"region": names}, dims, "estimate")


def _check_settings(black: float, white: float | None, mask_fill: str, encoding: str) -> None:
    if not 0 <= black < (np.inf if white is None else white):
        raise InputError(
            f"black_level={black} must be at least 0 and below white_level={white}. "
            "Give both in the image's units."
        )
    if mask_fill not in ("nearest", "none"):
        raise InputError(f"mask_fill={mask_fill!r} is unknown. Use 'nearest' or 'none'.")
    if encoding not in ("linear", "srgb"):
        raise InputError(f"encoding={encoding!r} is unknown. Use 'linear' or 'srgb'.")


def _like_image(name: str, values: ArrayLike, pixels: np.ndarray) -> np.ndarray:
    array = np.asarray(values)
    if array.shape != pixels.shape[:2]:
        raise InputError(f"{name} has shape {array.shape}. Give the image's {pixels.shape[:2]}.")
    return array


def _number_regions(labels: np.ndarray) -> tuple[Regions, np.ndarray]:
    """Regions numbered from 0, and the label that each had."""
    if labels.dtype.kind not in "uib":
        raise InputError(f"regions is {labels.dtype}. Give an integer label for each pixel.")
    flat = labels.ravel()
    # Sorting where labels change is far quicker than sorting every pixel.
    starts = np.concatenate([[0], np.flatnonzero(flat[1:] != flat[:-1]) + 1])
    names = np.unique(flat[starts])
    if names[0] != 0 or names[-1] != len(names) - 1:
        numbers = names.searchsorted(flat[starts]).astype(np.int32)
        flat = numbers.repeat(np.diff(starts, append=len(flat)))
    return Regions(flat.astype(np.int32, copy=False).reshape(labels.shape), len(names)), names


@lru_cache(maxsize=64)
def _template(labels: tuple[str, ...]) -> xr.DataArray:
    """Building a DataArray's indexes costs more than a quick estimate does."""
    coordinates = {
        "estimator": np.array(labels, object),
        "channel": np.array(["r", "g", "b"], object),
        "status": ("estimator", np.zeros(len(labels), np.uint8)),
    }
    return xr.DataArray(
        np.zeros((len(labels), 3)), coordinates, ("estimator", "channel"), "estimate"
    )


def _untrained(specs: tuple[str, ...]) -> Batch:
    estimators = resolve(specs)
    for estimator in estimators:
        if estimator.needs_truth:
            raise InputError(
                f"{estimator.label} is learned. Train it with `ccdist run`, and pass that store "
                "as models_from."
            )
    return Batch(estimators)


_untrained_once = lru_cache(maxsize=64)(_untrained)


def _no_model(estimator: Estimator) -> Fitted:
    return UNFITTED


def _borrowed(
    specs: tuple[str, ...], reference: str, camera: str, whole_image: bool
) -> tuple[Batch, Callable[[Estimator], Fitted]]:
    from ccdist.pipeline.lending import Lender, load_model_once
    from ccdist.pipeline.remembering import vocabulary_of
    from ccdist.pipeline.settings import Settings

    lender = Lender.open(reference)
    vocabulary = vocabulary_of(Settings(**lender.commit.settings), {}, lender.commit.recipe)

    def fitted_for(estimator: Estimator) -> Fitted:
        model = lender.loan(camera).model(estimator, "image" if whole_image else "superpixel")
        return load_model_once(model)

    return Batch(resolve(specs, vocabulary)), fitted_for
