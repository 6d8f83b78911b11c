"""Lets one estimator's lazy errors give a median, as in `errors.groupby("scene").median()`.

xarray asks Dask for a median over "all axes", which Dask refuses because the array might not fit
in memory. One column always fits, so for one dimension the request is passed on as axis 0.
No chunking avoids the refusal, and flox, the usual remedy, fails once rows span several chunks.
"""

from functools import wraps
from typing import Any

import dask.array


def allow_one_dimensional_medians() -> None:
    """Only calls that would raise NotImplementedError change."""
    original = dask.array.nanmedian

    @wraps(original)
    def nanmedian(a: dask.array.Array, axis: Any = None, *args: Any, **kwargs: Any) -> Any:
        return original(a, 0 if axis is None and a.ndim == 1 else axis, *args, **kwargs)

    dask.array.nanmedian = nanmedian
