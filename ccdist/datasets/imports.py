"""Other people's estimates, from CSV and MATLAB files, and their join to a store's images."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ccdist.core.angles import recovery_error
from ccdist.datasets.checks import some
from ccdist.datasets.finder import loosely, unpadded
from ccdist.datasets.folder import IMAGE_SUFFIXES, UNREAD_SUFFIXES, base_name, open_file, suffix
from ccdist.datasets.matlab import read_variables, rows_of
from ccdist.datasets.tables import Table, column_key, is_blank, is_number, read_table
from ccdist.exceptions import InputError, suggest
from ccdist.locations import absolute, is_remote

_NAMES = (
    *("image", "image_name", "image_id", "filename", "file", "name", "path"),
    *("all_image_names", "image_names", "images", "filenames", "files", "names"),
)
_ENDINGS = IMAGE_SUFFIXES | UNREAD_SUFFIXES | {"mat"}
# Both are matched against `column_key` of a variable's name, or of what its columns share.
_ESTIMATE = re.compile(r"(est|estimated?s?|y?pred|predicted|predictions?)(illuminants?|rgb)?|")
_TRUTH = re.compile(r"gt.*|.*gt|.*truth.*|true.*|real.*|ytrue")
_USUAL_HEADS = [
    f"{prefix}{channel}" for prefix in ("", "est", "estimate", "pred") for channel in ("r", "red")
]


class ImportedEstimates(NamedTuple):
    """Lights are float64 (n, 3) at the file's own scale. `names` have no extension."""

    names: list[str] | None
    estimates: np.ndarray
    truth: np.ndarray | None


def read_estimates(paths: Sequence[str], *, variable: str | None = None) -> ImportedEstimates:
    """The rows of all the files, in order. Errors stored in them are ignored.

    `variable` picks the estimates where a file has several: a MATLAB variable, the prefix of three
    columns, or a value in the column `estimator`.
    """
    if not paths:
        raise InputError("There is no file to import. Name a CSV or .mat file.")
    parts = [_read_one(str(path), variable) for path in paths]
    named = [part.names is not None for part in parts]
    if any(named) and not all(named):
        raise InputError(
            f"{paths[named.index(True)]} names its images and {paths[named.index(False)]} does "
            "not, so they cannot be joined. Give names in every file or in none."
        )
    names = [name for part in parts for name in part.names or ()]
    if len(set(names)) < len(names):
        twice = next(name for name, rows in _rows_by(names).items() if len(rows) > 1)
        raise InputError(f"{some(list(map(str, paths)))}: {twice!r} has several rows. Keep one.")
    truths = [np.full_like(p.estimates, np.nan) if p.truth is None else p.truth for p in parts]
    return ImportedEstimates(
        names or None,
        np.concatenate([part.estimates for part in parts]),
        np.concatenate(truths) if any(part.truth is not None for part in parts) else None,
    )


def _read_one(path: str, variable: str | None) -> ImportedEstimates:
    try:
        if is_remote(path):
            with open_file(*absolute(path).rsplit("/", 1)) as stream:
                data = stream.read()
        else:
            data = Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror or 'not found'}).") from error
    read = _read_matlab if suffix(path) == "mat" else _read_csv
    names, estimates, truth = read(data, path, variable)
    if not len(estimates):
        raise InputError(f"{path} has no rows of estimates.")
    if names is not None:
        if not all(names):
            raise InputError(f"{path}: row {names.index('') + 1} has no image name. Add it.")
        names = list(map(_image_name, names))
    return ImportedEstimates(names, estimates, truth)


def _image_name(typed: str) -> str:
    path = typed.replace("\\", "/").removeprefix("./")
    name, dot, ending = path.rpartition(".")
    return name if dot and ending.lower() in _ENDINGS else path


def _choose(path: str, options: Sequence[str], variable: str | None) -> tuple[str, str | None]:
    """Which of a file's sets of lights are the estimates, and which the truth."""
    keys = {name: column_key(name.rpartition(".")[2]) for name in options}
    truths = [name for name in options if _TRUTH.fullmatch(keys[name])]
    if variable is None:
        others = [name for name in options if name not in truths]
        chosen = [name for name in others if _ESTIMATE.fullmatch(keys[name])] or others
    else:
        chosen = [name for name in options if name == variable]
        chosen = chosen or [name for name in options if keys[name] == column_key(variable)]
        if not chosen:
            raise InputError(f"{path} has no lights {variable!r}. {suggest(variable, options)}")
    if not options:
        raise InputError(f"{path} has no estimates: no n x 3 array, and no columns r, g and b.")
    if len(chosen) != 1:
        listed = some(chosen or options, shown=12)
        raise InputError(f"{path}: the estimates could be {listed}. Choose one with --variable.")
    # The truth nearest to the estimates, and then the one with the plainest name.
    struct = chosen[0].rpartition(".")[0]
    truths = [name for name in truths if name != chosen[0]]
    return chosen[0], min(truths, key=lambda n: (not n.startswith(struct), len(n)), default=None)


def _read_matlab(data: bytes, path: str, variable: str | None) -> ImportedEstimates:
    variables = read_variables(data, path)
    lights = {
        name: rows for name, values in variables.items() if (rows := rows_of(values, 3)) is not None
    }
    chosen, truth = _choose(path, list(lights), variable)
    count = len(lights[chosen])
    texts = [name for name, values in variables.items() if values.dtype.kind == "U"]
    keys = {"id", *map(column_key, _NAMES)}
    usual = [name for name in texts if column_key(name.rpartition(".")[2]) in keys]
    labels = [name for name in usual or texts if len(variables[name]) == count]
    if truth and len(lights[truth]) != count:
        raise InputError(f"{path}: {chosen} has {count} rows, but {truth} {len(lights[truth])}.")
    if usual and not labels:
        raise InputError(f"{path}: {chosen} has {count} rows, and {usual[0]} another number.")
    labels.sort(key=lambda name: not name.startswith(chosen.rpartition(".")[0]))
    columns = [variables[name].tolist() for name in labels]
    names = columns[0] if usual else _likely_names(columns) if count > 1 else None
    return ImportedEstimates(names, lights[chosen], lights[truth] if truth else None)


def _read_csv(data: bytes, path: str, variable: str | None) -> ImportedEstimates:
    table = read_table(data, path, [*_NAMES, "id", *_USUAL_HEADS], bare=True)
    if list(table.columns) in (["1", "2", "3"], ["1", "2", "3", "4"]):
        table = _with_header(table)
    if column := table.find("estimator"):
        table, variable = _one_estimator(table, column, variable)
    triples = table.triples()
    chosen, truth = _choose(path, list(triples), variable)
    names: list[str] | None
    if column := table.find(*_NAMES):
        names = table.columns[column]
    else:
        channels = {name for triple in triples.values() for name in triple}
        others = {name: cells for name, cells in table.columns.items() if name not in channels}
        table, names = _unlabelled(table, others)
    return ImportedEstimates(
        names, table.numbers(*triples[chosen]), table.numbers(*triples[truth]) if truth else None
    )


def _with_header(table: Table) -> Table:
    """Bare rows of three numbers, each perhaps after an id."""
    columns = list(table.columns.values())
    if [cells[0] for cells in columns[-3:]] == ["0", "1", "2"]:  # the header that pandas makes up
        table = table.take(range(1, len(table)))
        columns = list(table.columns.values())
    if columns[3:] and any(is_number(cell) and not cell.isdecimal() for cell in columns[0][:100]):
        raise InputError(
            f"{table.source} has four columns of numbers. Add a header with r, g and b."
        )
    return replace(table, columns=dict(zip(["id", *"rgb"][-len(columns) :], columns, strict=True)))


def _unlabelled(table: Table, others: Mapping[str, list[str]]) -> tuple[Table, list[str] | None]:
    """What tells the rows apart, in a table with no usual column of names."""
    heading = table.find("id")
    names = _likely_names(others.values())
    if not len(table) or (names and (not heading or suffix(names[0]) in _ENDINGS)):
        return table, names
    ids = others.get(heading or next(iter(table.columns)), [])
    numbers = list(map(int, ids)) if all(map(str.isdecimal, ids)) else []
    if numbers and set(ids) == set(map(str, range(len(ids)))):  # an index, which counts from 0
        return table.take(np.argsort(numbers).tolist()), None
    is_shuffled = numbers != sorted(numbers) and len(set(ids)) == len(ids)
    return table, ids if heading or is_shuffled else None


def _likely_names(columns: Iterable[list[str]]) -> list[str] | None:
    """Names under any heading must not be passed over for a join by row order."""
    texts = [
        cells
        for cells in columns
        if cells and not (is_number(cells[0]) or is_blank(cells[0]))
        if len(set(cells)) > (len(cells) / 2 if suffix(cells[0]) in _ENDINGS else len(cells) - 1)
    ]
    return max(texts, key=lambda cells: suffix(cells[0]) in _ENDINGS, default=None)


def _one_estimator(table: Table, column: str, variable: str | None) -> tuple[Table, str | None]:
    rows = _rows_by(table.columns[column])
    if variable in rows:
        return table.take(rows[variable]), None
    if len(rows) > 1:
        listed = some(list(rows), shown=12)
        raise InputError(f"{table.source} has the estimators {listed}. Choose with --variable.")
    return table, variable


def match_rows(
    imported: ImportedEstimates, image_names: Sequence[str], truth: np.ndarray | None = None
) -> np.ndarray:
    """For each of a store's images, its row in `imported`, or -1.

    Names match whatever their case and extension, and whatever their folder if that is certain.
    Rows without names are taken in order. So are rows whose names are all unknown, if the file's
    truth follows the store's `truth` (n, 3), as it does when images were only renumbered.

    >>> match_rows(ImportedEstimates(["B", "day/a"], np.ones((2, 3)), None), ["a", "b", "c"])
    array([ 1,  0, -1])
    """
    count = len(imported.estimates)
    if imported.names is None:
        if count != len(image_names):
            raise InputError(
                f"The file has {count:,} rows without names, and the store {len(image_names):,} "
                "images. Add a column `image`, or give one row for each image."
            )
        return _best(imported, truth, [_counted(image_names), np.arange(count)])
    rows = _by_name(imported.names, image_names)
    if (rows >= 0).any():
        _refuse_shift(imported.names, image_names, rows)
        return rows
    if count == len(image_names):
        places = _counted(image_names), np.argsort(np.argsort(image_names))
        rows = _best(imported, truth, [np.argsort(imported.names)[each] for each in places])
        if _agreement(imported, rows, truth) > 0.9:
            return rows
    raise InputError(
        f"No name in the file ({some(imported.names)}) is an image of the store "
        f"({some(list(image_names))}). Rename them, or import into a new store."
    )


def _refuse_shift(names: Sequence[str], image_names: Sequence[str], rows: np.ndarray) -> None:
    """Rows numbered from 0 and images numbered from 1, or the reverse, match all but one."""
    if len(names) != len(image_names) or (rows >= 0).all():
        return
    stems = [list(map(base_name, side)) for side in (names, image_names)]
    if all(name.isdecimal() for side in stems for name in side):
        theirs, ours = (sorted(map(int, side)) for side in stems)
        if {theirs[0], ours[0]} == {0, 1} and len(set(np.subtract(theirs, ours))) == 1:
            raise InputError(
                f"The file numbers its images from {theirs[0]}, and the store from {ours[0]}, so "
                "each row would go to its neighbour. Write the store's names, or leave names out."
            )


def _counted(image_names: Sequence[str]) -> np.ndarray:
    """Each image's place. Numbered ones sort as 1, 10, 100, where people count 1, 2, 3."""
    numbers = [base_name(name).partition("_")[0] for name in image_names]
    if not all(map(str.isdecimal, numbers)) or len(set(numbers)) < len(numbers):
        return np.arange(len(image_names))
    return np.argsort(np.argsort(list(map(int, numbers))))


def _best(
    imported: ImportedEstimates, truth: np.ndarray | None, orders: Sequence[np.ndarray]
) -> np.ndarray:
    """The order that the truth supports, or else the first."""
    return max(orders, key=lambda rows: _agreement(imported, rows, truth))


def _agreement(imported: ImportedEstimates, rows: np.ndarray, truth: np.ndarray | None) -> float:
    """The correlation between the tints of the two truths: near 1 if they describe the same images.

    Rival ground truths of one dataset differ by degrees, but still rise and fall together.
    """
    if truth is None or imported.truth is None:
        return 0.0
    theirs, ours = imported.truth[rows], np.asarray(truth, float)
    known = np.isfinite(angles := recovery_error(theirs, ours))
    if known.any() and angles[known].max() < 0.01:
        return 1.0
    if known.sum() < 10:
        return 0.0
    with np.errstate(all="ignore"):
        tints = [(rgb[known, 0] - rgb[known, 2]) / rgb[known].sum(axis=1) for rgb in (theirs, ours)]
        return float(np.nan_to_num(np.corrcoef(*tints)[0, 1]))


def _rows_by(keys: Sequence[str]) -> dict[str, list[int]]:
    rows = defaultdict(list)
    for row, key in enumerate(keys):
        rows[key].append(row)
    return rows


def _by_name(names: Sequence[str], image_names: Sequence[str]) -> np.ndarray:
    exact = {name: row for row, name in enumerate(names)}
    rows = np.array([exact.get(name, -1) for name in image_names], int)
    images = np.flatnonzero(rows < 0).tolist()
    spare = np.setdiff1d(np.arange(len(names)), rows).tolist() if images else []
    theirs = {row: loosely(names[row]) for row in spare}
    ours = {image: loosely(image_names[image]) for image in images} if spare else {}

    # Where both sides know a folder, night/a is not day/a.
    shared = set(map(_folder, names)) & set(map(_folder, image_names)) - {""} if ours else set()

    def differ(row: int, image: int) -> bool:
        folders = {_folder(names[row]), _folder(image_names[image])}
        return len(folders - {""}) == 2 and not folders.isdisjoint(shared)

    # The more folders two paths share at their end, the surer their match.
    depth = max((name.count("/") for name in (*theirs.values(), *ours.values())), default=0)
    unsure: dict[int, int] = {}
    for kept in range(depth + 1, 0, -1):
        left, right = _by_tail(theirs, kept), _by_tail(ours, kept)
        for tail in left.keys() & right.keys():
            if len(left[tail]) == len(right[tail]) == 1:
                if differ(left[tail][0], right[tail][0]):
                    continue
                rows[right[tail][0]] = left[tail][0]
                del theirs[left[tail][0]], ours[right[tail][0]]
            else:
                unsure[right[tail][0]] = left[tail][0]
    for image, row in unsure.items():
        raise InputError(
            f"{names[row]!r} in the file may or may not be the image {image_names[image]!r}, as "
            "several share that name. Write the names with their folders."
        )
    return rows


def _folder(path: str) -> str:
    """The name of the folder that holds a file, if the path gives one."""
    return base_name(loosely(path).rpartition("/")[0])


def _by_tail(paths: dict[int, str], kept: int) -> dict[str, list[int]]:
    tails = defaultdict(list)
    for index, path in paths.items():
        tails[unpadded("/".join(path.split("/")[-kept:]))].append(index)
    return tails
