"""Cheng, Prasad and Brown's NUS set: `<camera>_0001.PNG`, and all else in `<camera>_gt.mat`."""

import re
from collections import defaultdict

import numpy as np

from ccdist.datasets.catalogue import Chart, Entry, File
from ccdist.datasets.checks import some
from ccdist.datasets.folder import Folder, base_name, image_name, stem, suffix
from ccdist.datasets.layouts.found import Found, numbers_in, only, refuse_namesakes, truths_by_name
from ccdist.datasets.layouts.plain import photographs
from ccdist.datasets.matlab import Variables, read_variables, require
from ccdist.exceptions import InputError

_NAME = re.compile(r"(?P<camera>[^_]+)_\d{4}")


def _truth_files(folder: Folder) -> dict[str, list[File]]:
    files = defaultdict(list)
    for file in folder.with_suffix("mat"):
        if (name := base_name(file.path)).lower().endswith("_gt.mat"):
            files[name[: -len("_gt.mat")]].append(file)
    return files


def _images(folder: Folder) -> dict[str, list[File]]:
    images = defaultdict(list)
    for file in photographs(folder):
        if suffix(file.path) == "png" and (match := _NAME.fullmatch(stem(file.path))):
            images[match["camera"].lower()].append(file)
    return images


def recognises(folder: Folder) -> bool:
    cameras = {camera.lower() for camera in _truth_files(folder)}
    return bool(cameras and cameras & _images(folder).keys())


def read(folder: Folder, truth: str | None) -> Found:
    images, folds = _images(folder), _scenes_and_folds(folder)
    entries, missing, sources = [], [], []
    for camera, files in _truth_files(folder).items():
        if camera.lower() not in images or not (file := only(folder, files)):
            continue
        variables = read_variables(folder.read(file), file.path)
        lights = truths_by_name(variables, file.path)
        black = _level(variables, "darkness_level", file)
        white = _level(variables, "saturation_level", file)
        charts = dict(zip(lights, _charts(variables, len(lights), file), strict=False))
        present = {image: stem(image.path).lower() for image in images.pop(camera.lower())}
        refuse_namesakes(present)
        entries += [
            Entry(
                name=image_name(image.path),
                file=image,
                truth=lights.get(name),
                chart=charts.get(name) or _chart_from_text(folder, name),
                black_level=black,
                white_level=white,
                levels_dtype="uint16",
                columns={"camera": camera, **folds.get(name, {})},
            )
            for image, name in present.items()
            if name in lights
        ]
        missing += [camera + name[len(camera) :] for name in lights.keys() - present.values()]
        sources.append(file.path)
    unknown = [files[0].path for files in images.values()]
    return Found(
        entries,
        ", ".join(sources),
        missing,
        [f"A camera with no <camera>_gt.mat is left out: see {some(unknown)}."] if unknown else [],
        folder.with_suffix("jpg"),
    )


def _level(variables: Variables, name: str, file: File) -> float:
    values = require(variables, name, file.path, width=1)
    if values.size != 1:
        raise InputError(f"{file.path}: {name} has {values.size} values, not one.")
    return values.item()


def _charts(variables: Variables, count: int, file: File) -> list[Chart]:
    if "CC_coords" not in variables:
        return []
    boxes = require(variables, "CC_coords", file.path, width=4)
    if len(boxes) != count or not np.isfinite(boxes).all():
        raise InputError(f"{file.path}: CC_coords must hold a box for each of {count} images.")
    # Rows come first, and both ends count from 1 and are inclusive.
    return [
        Chart.box(x=(left - 1, right), y=(top - 1, bottom))
        for top, bottom, left, right in boxes.tolist()
    ]


def _chart_from_text(folder: Folder, name: str) -> Chart | None:
    file = only(folder, folder.named(f"{name}_mask.txt"))
    if file is None:
        return None
    x, y, width, height = numbers_in(folder.read(file).partition(b"\n")[0], file.path, [4])
    return Chart.box(x=(x - 1, x + width), y=(y - 1, y + height))


def _scenes_and_folds(folder: Folder) -> dict[str, dict[str, str | float]]:
    """Barron and Tsai's folds, which keep each scene together across the cameras."""
    file = only(folder, folder.named("cv_metadata.mat"))
    if file is None:
        return {}
    variables = read_variables(folder.read(file), file.path)
    columns: dict[str, dict[str, str | float]] = {}
    for camera in [
        name.removesuffix("filename") for name in variables if name.endswith(".filename")
    ]:
        names = require(variables, f"{camera}filename", file.path)
        scenes = require(variables, f"{camera}scene_idx", file.path, width=1).ravel()
        folds = require(variables, f"{camera}cv_fold", file.path, width=1).ravel()
        if not len(names) == len(scenes) == len(folds) or not np.isfinite(folds).all():
            raise InputError(f"{file.path}: {camera}cv_fold must hold a fold for each image.")
        for name, scene, fold in zip(names, scenes, folds, strict=True):
            columns[stem(str(name)).lower()] = {"scene": f"{scene:03.0f}", "fold": int(fold)}
    return columns
