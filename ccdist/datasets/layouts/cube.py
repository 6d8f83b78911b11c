"""Banić and Lončarić's Cube and Cube+: `1.PNG`, `2.PNG`, ... and a line each in `cube+_gt.txt`."""

from ccdist.datasets.catalogue import Chart, Entry, File, Rgb
from ccdist.datasets.folder import Folder, image_name, stem
from ccdist.datasets.layouts.found import Found, numbers_in, only, rgb
from ccdist.exceptions import InputError

TRUTHS = ("main", "left", "right")
_CUBE = Chart.box(x=(2049, 2601), y=(1049, 1732), frame=(2601, 1732))


def cube_entry(
    file: File, truth: Rgb | None, cube: Chart, columns: dict[str, str | float]
) -> Entry:
    """An image with the levels that all the Cube datasets share."""
    return Entry(
        name=image_name(file.path),
        file=file,
        truth=truth,
        chart=cube,
        black_level=2048,
        white_below_peak=2,
        levels_dtype="uint16",
        columns=columns,
    )


def _truth_files(folder: Folder, truth: str) -> list[File]:
    ending = "gt.txt" if truth == "main" else f"{truth}_gt.txt"
    return folder.named(f"cube+_{ending}") or folder.named(f"cube_{ending}")


def recognises(folder: Folder) -> bool:
    return any(_truth_files(folder, truth) for truth in TRUTHS)


def read(folder: Folder, truth: str | None) -> Found:
    pngs = folder.with_suffix("png")
    numbers = {file: int(stem(file.path)) for file in pngs if stem(file.path).isdecimal()}
    file = only(folder, _truth_files(folder, truth or "main"))
    if file is None and (truth or recognises(folder)):
        raise InputError(
            f"{folder.location} has no file of the {truth or 'main'} Cube+ truth. "
            "Add it, or choose another with --truth."
        )
    lights = {}
    if file:
        for number, line in enumerate(folder.read(file).rstrip().splitlines(), start=1):
            lights[number] = rgb(numbers_in(line, f"{file.path}, line {number}", [3]))
        if 0 in numbers.values() or len(set(numbers.values())) < len(numbers):
            raise InputError(
                f"{file.path} has a line for each of 1.PNG, 2.PNG and so on, but the images start "
                "at 0 or repeat a number. Keep only Cube+ in this folder."
            )
        if len(lights) == len(numbers) < max(numbers.values(), default=0):
            raise InputError(
                f"{file.path} has as many lines as there are images, but those are not numbered "
                f"1 to {len(lights)}, so they cannot be joined. Use the whole file as published."
            )
    return Found(
        [
            cube_entry(image, lights.get(number), _CUBE, {"camera": "Canon550D"})
            for image, number in numbers.items()
        ],
        file.path if file else "none",
        missing=[f"{number}.PNG" for number in lights.keys() - numbers.values()],
        companions=folder.with_suffix("jpg", "cr2"),
    )
