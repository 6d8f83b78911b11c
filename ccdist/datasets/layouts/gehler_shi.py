"""Gehler et al.'s ColorChecker set, as reprocessed by Shi and Funt or by Hemrit et al."""

import math
import re
from collections.abc import Sequence

import numpy as np

from ccdist.datasets.catalogue import Chart, Entry, File
from ccdist.datasets.checks import some
from ccdist.datasets.folder import Folder, base_name, image_name, stem
from ccdist.datasets.layouts.found import Found, numbers_in, only, refuse_namesakes, rgb
from ccdist.datasets.matlab import Variables, read_variables, require
from ccdist.exceptions import InputError

# For each truth: the start of its file's usual names, its variable, and its credit.
_TRUTHS = {
    "shi": (("real_illum", "ground_truth"), "real_rgb", "Shi and Funt's"),
    "recommended": (("colorcheckerdata",), "REC_groundtruth", "Hemrit et al.'s recommended"),
}
TRUTHS = tuple(_TRUTHS)

_NAME = re.compile(r"(?P<index>\d+_)?(?P<name>(?:8D5U|IMG_)\w+?)(?<!_mask)", re.I)
_MASKS = re.compile(r"masks?/[^/]*$", re.I)
_CAMERAS = {"8D5U": ("Canon1D", 0), "IMG_": ("Canon5D", 129)}  # with their black levels
_WHITE_LEVEL = 3692

# The truth files name no images. Their rows are these frames, in this order.
_FRAMES = (
    ("8D5U", range(5524, 5621), {5542, 5546, 5551, 5559, 5590, 5591, 5595, 5605, 5609, 5610, 5616}),
    (
        "IMG_",
        range(281, 904),
        {288, 294, 299, 304, 308, 309, 311, 312, 322, 326, 330, 331, 338, 373, 391, 415, 454, 475}
        | {476, 478, 532, 535, 536, 537, 541, 548, 557, 569, 573, 579, 582, 590, 591, 667, 668}
        | {669, 748, 751, 752, 764, 769, 781, 827, 848, 850, 852, 856, 868, 871, 889, 897, 898}
        | {
            *range(346, 350),
            *range(356, 361),
            *range(639, 661),
            *range(662, 666),
            *range(689, 743),
        },
    ),
)
PUBLISHED_NAMES = [
    f"{prefix}{number:04}"
    for prefix, numbers, dropped in _FRAMES
    for number in numbers
    if number not in dropped
]


def _images(folder: Folder) -> dict[File, str]:
    """The images with their upper-case names. Gehler's own TIFFs are rendered, and left out."""
    matches = [
        (file, match)
        for file in folder.with_suffix("png", "tif", "tiff")
        if (match := _NAME.fullmatch(stem(file.path))) and not _MASKS.search(file.path)
    ]
    pngs = [(file, match) for file, match in matches if file.path.lower().endswith(".png")]
    return {
        file: match["name"].upper()
        for file, match in pngs or [(file, match) for file, match in matches if match["index"]]
    }


def _truth_files(folder: Folder, truth: str) -> list[File]:
    mats = folder.with_suffix("mat")
    return [file for file in mats if base_name(file.path).lower().startswith(_TRUTHS[truth][0])]


def _chart_files(folder: Folder) -> dict[str, File]:
    return {
        name.removesuffix("_MACBETH.TXT"): file
        for file in folder.with_suffix("txt")
        if file.path.endswith("_macbeth.txt") and (name := base_name(file.path).upper())
    }


def recognises(folder: Folder) -> bool:
    has_files = any(_truth_files(folder, truth) for truth in TRUTHS) or _chart_files(folder)
    return bool(has_files and _images(folder))


def read(folder: Folder, truth: str | None) -> Found:
    images = _images(folder)
    refuse_namesakes(images)
    is_hemrit = not any(file.path.lower().endswith(".png") for file in images)
    preferred = reversed(TRUTHS) if is_hemrit else TRUTHS
    truth = truth or next((name for name in preferred if _truth_files(folder, name)), None)
    listed, folds = _folds(folder)

    lights, source = {}, "none"
    if truth:
        file, rows = _truth_rows(folder, truth)
        names = _row_names(file, len(rows), list(images.values()), listed)
        lights = dict(zip(names, map(rgb, rows), strict=True))
        images = {image: name for image, name in images.items() if name in lights}
        source = f"{_TRUTHS[truth][2]} ({file.path})"

    charts = _charts(folder, set(images.values()))
    masks = _hemrit_masks(folder) if is_hemrit else {}
    entries = []
    for image, name in images.items():
        camera, black_level = _CAMERAS[name[:4]]
        entries.append(
            Entry(
                name=image_name(image.path),
                file=image,
                truth=lights.get(name),
                chart=None if name in masks else charts.get(name),
                also_include=masks.get(name, ()),
                # Hemrit's TIFFs have had their black level removed.
                black_level=None if is_hemrit else black_level,
                white_level=None if is_hemrit else _WHITE_LEVEL,
                levels_dtype="uint16",
                columns={"camera": camera} | ({"fold": folds[name]} if name in folds else {}),
            )
        )
    unmasked = [entry.file.path for entry in entries if not (entry.chart or entry.also_include)]
    note = f"The chart is left in {some(unmasked)}. Add the coordinates/*_macbeth.txt files."
    return Found(entries, source, list(lights.keys() - images.values()), [note] if unmasked else [])


def _truth_rows(folder: Folder, truth: str) -> tuple[File, np.ndarray]:
    starts, variable, _ = _TRUTHS[truth]
    file = only(folder, _truth_files(folder, truth))
    if file is None:
        raise InputError(f"The {truth} truth needs a file {starts[0]}*.mat in {folder.location}.")
    variables = read_variables(folder.read(file), file.path)
    return file, require(variables, variable, file.path, width=3)


def _row_names(file: File, rows: int, present: list[str], listed: Sequence[str]) -> Sequence[str]:
    """Whose light each row of a truth file is."""
    if len(listed) == rows:
        return listed
    published = len(set(present).intersection(PUBLISHED_NAMES))
    if rows == len(PUBLISHED_NAMES) and (published == len(present) or published > 0.95 * rows):
        return PUBLISHED_NAMES
    if rows == len(present) == len(set(present)):
        return sorted(present)
    raise InputError(
        f"{file.path} has {rows} lights and no names, and {len(present)} images are here, so the "
        "labels cannot be joined. Add threefoldCVsplit.mat, which names the rows."
    )


def _folds(folder: Folder) -> tuple[list[str], dict[str, int]]:
    """The names that the folds file lists, in order, and the fold of each."""
    pattern = re.compile(r"(^folds|threefoldcvsplit)\.mat$", re.I)
    files = [file for file in folder.with_suffix("mat") if pattern.search(base_name(file.path))]
    file = only(folder, files)
    if file is None:
        return [], {}
    variables = read_variables(folder.read(file), file.path)
    names = [stem(str(name)).upper() for name in require(variables, "Xfiles.name", file.path)]
    tests = _test_parts(variables, file)
    if sorted(np.concatenate(tests)) != list(range(1, len(set(names)) + 1)):
        raise InputError(f"{file.path}: te_split must hold each of {len(names)} images once.")
    return names, {names[int(row) - 1]: fold for fold, rows in enumerate(tests, 1) for row in rows}


def _test_parts(variables: Variables, file: File) -> list[np.ndarray]:
    if "te_split" in variables:  # parts of one length are read as a matrix
        return [np.ravel(part) for part in np.atleast_1d(variables["te_split"])]
    return [require(variables, f"te_split.{fold}", file.path) for fold in (1, 2, 3)]


def _charts(folder: Folder, names: set[str]) -> dict[str, Chart]:
    files = {name: file for name, file in _chart_files(folder).items() if name in names}
    charts = {}
    for (name, file), data in zip(files.items(), folder.read_all([*files.values()]), strict=True):
        numbers = numbers_in(data, file.path)[:10]
        if len(numbers) < 10 or not math.isfinite(sum(numbers)) or min(numbers[:2]) <= 0:
            raise InputError(f"{file.path}: expected a width and height, then four corners.")
        frame, *corners = zip(numbers[::2], numbers[1::2], strict=True)
        # The corners are listed in the order of a Z, which as a polygon would cross itself.
        charts[name] = Chart(tuple(corners[index] for index in (0, 1, 3, 2)), frame)
    return charts


def _hemrit_masks(folder: Folder) -> dict[str, tuple[File, ...]]:
    masks: dict[str, tuple[File, ...]] = {}
    for file in folder.with_suffix("tif", "tiff"):
        if match := re.fullmatch(r"MASK[123]_(.+)", stem(file.path).upper()):
            masks[match[1]] = (*masks.get(match[1], ()), file)
    return masks
