"""Every estimate and error of a result set as CSV, Parquet or a MATLAB file."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import xarray as xr

from ccdist.analysis.rows import column, coordinates_on, row_dimension
from ccdist.analysis.selection import require_estimators
from ccdist.core.status import Status
from ccdist.exceptions import InputError
from ccdist.report.escaping import for_spreadsheet
from ccdist.report.files import replacing
from ccdist.store.schema import CHANNELS

ESTIMATES_PER_READ = 1 << 21
LINES_PER_BATCH = 1 << 17
MAX_MATLAB_ESTIMATES = 30_000_000
STATUS_NAMES = [status.name.lower() for status in Status]


def export_results(results: xr.Dataset, path: str | os.PathLike[str]) -> Path:
    """Write the format that the extension names: `.csv`, `.parquet` or `.mat`.

    CSV and Parquet get one line per row and estimator, streamed in bounded memory.
    """
    require_estimators(results)
    path = Path(path)
    if (write := WRITERS.get(path.suffix.lower())) is None:
        raise InputError(f"{path}: the file name must end in {' or '.join(WRITERS)}.")
    with replacing(path) as scratch:
        write(results.transpose(row_dimension(results), "estimator", ...), scratch)
    return path


def _write_csv(results: xr.Dataset, path: Path) -> None:
    from pyarrow.csv import CSVWriter

    _stream(_batches(results, for_spreadsheet), path, CSVWriter)


def _write_parquet(results: xr.Dataset, path: Path) -> None:
    from pyarrow.parquet import ParquetWriter

    _stream(_batches(results, str), path, ParquetWriter)


def _stream(batches: Iterator[pa.Table], path: Path, open_writer: Callable) -> None:
    first = next(batches)
    with open_writer(str(path), first.schema) as writer:
        writer.write_table(first)
        for batch in batches:
            writer.write_table(batch)


def _batches(results: xr.Dataset, escape: Callable[[str], str]) -> Iterator[pa.Table]:
    row, estimators = row_dimension(results), results.sizes["estimator"]
    reading, writing = (
        max(size // estimators, 1) for size in (ESTIMATES_PER_READ, LINES_PER_BATCH)
    )
    for start in range(0, results.sizes[row], reading):
        block = results.isel({row: slice(start, start + reading)}).compute()
        for offset in range(0, block.sizes[row], writing):
            yield _lines(block.isel({row: slice(offset, offset + writing)}), escape)


def _lines(block: xr.Dataset, escape: Callable[[str], str]) -> pa.Table:
    row = row_dimension(block)
    rows, estimators = np.indices(block["status"].shape).reshape(2, -1)

    def coordinate(name: str, positions: np.ndarray) -> pa.Array:
        values = column(block, name)
        safe = [escape(text) for text in values] if values.dtype == object else values
        return pa.array(safe, from_pandas=True).take(positions)

    def numbers(values: np.ndarray) -> pa.Array:
        return pa.array(values.ravel(), from_pandas=True)

    columns = {
        "image": coordinate("image", rows),
        "estimator": coordinate("estimator", estimators),
        "status": pa.array(STATUS_NAMES).take(block["status"].values.ravel()),
    }
    for prefix, lights in (("", block["estimate"].values), ("true_", block["truth"].values[rows])):
        columns |= {prefix + name: numbers(lights[..., at]) for at, name in enumerate(CHANNELS)}
    for name, values in block.drop_vars("status").data_vars.items():
        if values.dims == (row, "estimator"):
            columns[str(name)] = numbers(values.values)
    for name in coordinates_on(block, row):
        if name != "image":
            columns[escape(f"user_{name}" if name in columns else name)] = coordinate(name, rows)
    return pa.table(columns)


def _write_matlab(results: xr.Dataset, path: Path) -> None:
    from scipy.io import savemat

    if (size := results["status"].size) > MAX_MATLAB_ESTIMATES:
        raise InputError(
            f"A .mat file holds at most {MAX_MATLAB_ESTIMATES:,} estimates, and these are "
            f"{size:,}. Choose estimators with -e, or export as .parquet."
        )
    # Users' column names need not be MATLAB identifiers, so they go in a cell array.
    others = [name for name in coordinates_on(results, row_dimension(results)) if name != "image"]
    pairs = np.empty((len(others), 2), object)
    for index, name in enumerate(others):
        pairs[index, 0], pairs[index, 1] = name, column(results, name)
    labels = {name: column(results, name) for name in ("image", "estimator")}
    legend = {"columns": pairs, "status_names": np.array(STATUS_NAMES, object)}
    with path.open("wb") as file:
        savemat(file, labels | legend, oned_as="column")
        # One variable is in memory at a time.
        for variable in results.data_vars.values():
            savemat(file, {variable.name: variable.compute().values})


WRITERS = {".csv": _write_csv, ".parquet": _write_parquet, ".mat": _write_matlab}
