"""`results.cc`: importing this module puts the analyses on every xarray Dataset."""

from collections.abc import Callable
from types import MethodType

import xarray as xr

from ccdist.analysis.correlation import correlation, spread
from ccdist.analysis.medians import allow_one_dimensional_medians
from ccdist.analysis.ranks import best_parameters, rank_agreement
from ccdist.analysis.selection import cube, distinct, sel
from ccdist.analysis.significance import paired_tests
from ccdist.analysis.summary import count_statuses, summary

allow_one_dimensional_medians()


def _on_results(analysis: Callable[..., xr.Dataset]) -> property:
    """A method that passes the results first, and keeps the function's signature and help."""
    return property(lambda self: MethodType(analysis, self._results), doc=analysis.__doc__)


@xr.register_dataset_accessor("cc")
class ColourConstancy:
    """Selections and statistics of a result set, at image or superpixel level."""

    def __init__(self, results: xr.Dataset) -> None:
        self._results = results

    sel = _on_results(sel)
    distinct = _on_results(distinct)
    cube = _on_results(cube)
    summary = _on_results(summary)
    count_statuses = _on_results(count_statuses)
    correlation = _on_results(correlation)
    spread = _on_results(spread)
    rank_agreement = _on_results(rank_agreement)
    best_parameters = _on_results(best_parameters)
    paired_tests = _on_results(paired_tests)
