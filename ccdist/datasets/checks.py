"""What looks wrong with a dataset, judged from its catalogue and its images' facts.

A problem blocks a run only on strong evidence, and never once the user has stated the level.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import compress
from random import Random
from statistics import median
from typing import Any, NamedTuple

import numpy as np

from ccdist.core.frame import Encoding, Preprocessing
from ccdist.datasets.catalogue import Catalogue, Entry
from ccdist.datasets.exposure import PILE_WIDTH
from ccdist.datasets.levels import declared_levels, preprocessing_for
from ccdist.exceptions import InputError

_USUAL_BLACK_LEVELS = (64, 128, 256, 512, 1024, 2048, 4096, 1000)
_RARE_BLACK_LEVELS = (200, 400, 600, 800)  # drawn images start at these too, so only in photographs
_SENSOR_RANGES = (2**10, 2**12, 2**14)
_CONVINCING_IMAGES = 5
_SAMPLED_IMAGES = 2000  # of one camera, in the search for a black level
_SENSOR_TINT = 0.3  # cameras are most sensitive to green, and tint nearly any light this much
_HARMFUL_PILE = 0.01  # of one image's pixels


class Problem(NamedTuple):
    """`blocking`: results would be wrong, so a run must stop."""

    message: str
    blocking: bool


class _Image(NamedTuple):
    entry: Entry
    facts: Mapping[str, Any]
    used: Preprocessing


def find_problems(
    catalogue: Catalogue,
    facts: Mapping[str, Mapping[str, Any]],
    *,
    black_level: float | None = None,
    white_level: float | None = None,
    encoding: Encoding | None = None,
    exclude_zeros: bool | None = None,
) -> list[Problem]:
    """The problems, blocking ones first. Images that `facts` does not name are passed over."""
    try:
        images = [
            _Image(
                entry,
                facts[entry.name],
                preprocessing_for(
                    entry,
                    facts[entry.name],
                    black_level=black_level,
                    white_level=white_level,
                    encoding=encoding,
                    exclude_zeros=exclude_zeros,
                ),
            )
            for entry in catalogue.entries
            if entry.name in facts
        ]
    except InputError as error:
        return [*truth_problems(catalogue), Problem(str(error), blocking=True)]

    sensors = _by_sensor(images)
    problems = [
        *truth_problems(catalogue),
        *_no_pixels_left(images),
        *(_black_level_left_in(sensors) if black_level is None else ()),
        *(_piled_below_white(sensors) if white_level is None else ()),
        *_remarks(catalogue, images),
    ]
    return sorted(problems, key=lambda problem: not problem.blocking)


def truth_problems(catalogue: Catalogue) -> Iterator[Problem]:
    """What is wrong with the labels. This needs no pixels."""
    wrong = [
        entry
        for entry in catalogue.entries
        if entry.truth and not (min(entry.truth) > 0 and math.isfinite(sum(entry.truth)))
    ]
    if wrong:
        values = ", ".join(f"{value:g}" for value in wrong[0].truth or ())
        yield Problem(
            f"The truth of {some([entry.file.path for entry in wrong])} is incomplete, is NaN or "
            f"has a zero or negative channel: ({values}), from {catalogue.truth_source}. "
            "Correct or remove it.",
            blocking=True,
        )


def some(names: Sequence[str], shown: int = 3) -> str:
    """The first few of many names.

    >>> some(list("abcde"))
    'a, b, c and 2 more'
    """
    more = f" and {len(names) - shown:,} more" if len(names) > shown else ""
    return ", ".join(names[:shown]) + more


def _paths(images: Sequence[_Image]) -> str:
    return some([image.entry.file.path for image in images])


def _by_sensor(images: Sequence[_Image]) -> list[list[_Image]]:
    """The linear, deep images, in groups that may well share their levels."""
    groups = defaultdict(list)
    for image in images:
        if "shadow" in image.facts and image.used.encoding == "linear":
            camera = image.entry.columns.get("camera")
            groups[camera, image.facts["dtype"], *sorted(image.facts["shape"])].append(image)
    return list(groups.values())


def _no_pixels_left(images: Sequence[_Image]) -> Iterator[Problem]:
    dark = [image for image in images if 0 < image.facts["peak"] <= image.used.black_level]
    if dark:
        yield Problem(
            f"The black level {dark[0].used.black_level:g} leaves no pixels in {_paths(dark)}; the "
            f"brightest value is {max(image.facts['peak'] for image in dark):g}. "
            "Set a lower --black-level, in the file's units.",
            blocking=2 * len(dark) > len(images),
        )
    burnt = [
        image
        for image in images
        if max(image.facts.get("shadow", [0])) > (image.used.white_level or math.inf)
    ]
    if burnt:
        yield Problem(
            f"The white level {burnt[0].used.white_level:g} leaves next to no pixels in "
            f"{_paths(burnt)}. Set a higher --white-level, in the file's units.",
            blocking=2 * len(burnt) > len(images),
        )


def _tint(rgb: Sequence[float]) -> float:
    """How far a colour is from neutral: the log ratio of its largest channel to its smallest."""
    return math.log(max(rgb) / min(rgb)) if min(rgb) > 0 else math.inf


def _rise(facts: Mapping[str, Any]) -> list[float]:
    """The colour of the light, as far as one image shows it, whatever the black level."""
    return [high - low for high, low in zip(facts["bright"], facts["shadow"], strict=True)]


def _is_photograph(facts: Mapping[str, Any]) -> bool:
    """A linear photograph is mostly dark or has highlights."""
    shadow, middle, bright = facts["shadow"], facts["middle"], facts["bright"]
    spread = bright[1] - shadow[1]
    return facts["textured"] and (
        middle[1] - shadow[1] < 0.4 * spread or facts["ceiling"] - max(bright) > 0.15 * spread
    )


def _are_unbalanced(images: Sequence[_Image]) -> bool:
    """Whether these look like a sensor's own colours. After white balance, haze is neutral too."""
    return 2 * sum(_tint(_rise(image.facts)) > _SENSOR_TINT for image in images) > len(images)


def _pedestal(facts: Mapping[str, Any], unbalanced: bool) -> int | None:
    """The usual black level on which an image seems to stand.

    Light tints the shadows as it does the rest, and so does haze. A black level is the same in
    every channel, and so leaves neutral shadows in a tinted picture.
    """
    shadow, middle, bright = facts["shadow"], facts["middle"], facts["bright"]
    floor = min(shadow)
    tint = max(_tint(middle), _tint(bright))
    if tint < 0.1 or _tint(shadow) > min(tint / 3, 0.15):
        return None
    # Among a few even patches, only one that is exactly neutral and darker than most can be black.
    if not facts["textured"] and not (max(shadow) - floor <= 1 and floor < min(middle)):
        return None
    photograph = unbalanced and _is_photograph(facts)  # noise and flare blur its floor
    for level in _USUAL_BLACK_LEVELS + (_RARE_BLACK_LEVELS if photograph else ()):
        if photograph:
            stands_on = 0.95 * level <= floor <= 1.15 * level + 2
        else:
            stands_on = level - 1 <= facts["least"] <= 1.01 * level + 2
            stands_on &= facts["textured"] or level.bit_count() == 1
        # Eight bits stretched to sixteen have neutral shadows too, one step above zero.
        if stands_on and level > max(0.02 * middle[1], 4 * facts["step"] * facts["textured"]):
            return level
    return None


def _is_stated(image: _Image, level: int) -> bool:
    """Whether the manifest, the layout or a raw file gives the black (0) or white (1) level."""
    is_raw = image.facts["black_level"] is not None
    return is_raw or declared_levels(image.entry, image.facts)[level] is not None


def _black_level_left_in(sensors: Sequence[Sequence[_Image]]) -> list[Problem]:
    samples = []
    for sensor in sensors:
        chosen = Random(0).sample(range(len(sensor)), min(len(sensor), _SAMPLED_IMAGES))
        if images := [sensor[at] for at in sorted(chosen) if not _is_stated(sensor[at], 0)]:
            samples.append(images)
    # One image among many of other sizes may look like this by chance.
    enough = min(sum(map(len, samples)) / 4, _CONVINCING_IMAGES)
    return _neutral_shadows(samples, enough) or _paling_shadows(samples, enough)


def _neutral_shadows(sensors: Sequence[Sequence[_Image]], enough: float) -> list[Problem]:
    raised: dict[int, list[_Image]] = defaultdict(list)
    floors = []
    for images in sensors:
        floors += (sensor_floors := [min(image.facts["shadow"]) for image in images])
        unbalanced = _are_unbalanced(images)
        pedestals = [_pedestal(image.facts, unbalanced) for image in images]
        for level, votes in Counter(filter(None, pedestals)).most_common(1):
            darker = sum(floor < 0.9 * level for floor in sensor_floors)
            if votes >= max(darker, len(images) / 4):
                raised[level] += compress(images, [at == level for at in pedestals])
    level = max(raised, key=lambda level: len(raised[level]), default=0)
    if not level or len(raised[level]) < enough:
        return []
    mixed = len(raised) > 1 or min(floors) < 0.9 * level
    message = (
        f"A black level seems to be still in the pixels: the shadows of {_paths(raised[level])} "
        f"are neutral and stop near {median(min(i.facts['shadow']) for i in raised[level]):.0f}. "
        f"Give the camera's level, which may be --black-level {level}"
        + (" (or, as the images differ, a black_level column in manifest.csv)" if mixed else "")
        + ", or --black-level 0 if the pixels are right as they are."
    )
    return [Problem(message, blocking=True)]


def _is_shaded(facts: Mapping[str, Any]) -> bool:
    """Whether an image shows a coloured light at several strengths."""
    rise = _rise(facts)
    return facts["textured"] and min(rise) > 0.05 * min(facts["shadow"]) and 0.1 < _tint(rise) < 3


def _vanishing_point(images: Sequence[Mapping[str, Any]]) -> tuple[float, float]:
    """The value at which the images would be neutral, were they darker, and its standard error.

    Each image's shadows are `point + share * rise` in three channels, which gives the point and a
    check on it. Light of any colour vanishes at the black level.
    """
    shadow = np.array([facts["shadow"] for facts in images])
    rise = np.array([_rise(facts) for facts in images])
    tint = rise - rise.mean(axis=1, keepdims=True)
    share = (tint * shadow).sum(axis=1) / (tint**2).sum(axis=1)
    points = shadow - share[:, None] * rise
    misfit = points.std(axis=1) * np.sqrt((rise**2).sum(axis=1) / (tint**2).sum(axis=1))
    point = np.median(points.mean(axis=1))
    scatter = 1.5 * np.median(abs(points.mean(axis=1) - point))
    count = min(len(images), 25)  # what a set's pictures have in common never averages out
    return float(point), float(np.hypot(np.median(misfit), scatter) / math.sqrt(count))


def _paling_shadows(sensors: Sequence[Sequence[_Image]], enough: float) -> list[Problem]:
    """The sign of a black level that is left to pictures without deep shadows."""
    problems = []
    for sensor in sensors:
        images = [image for image in sensor if _is_shaded(image.facts)]
        if len(images) < len(sensor) / 2:
            continue
        facts = [image.facts for image in images]
        point, doubt = _vanishing_point(facts)
        floor = median(min(each["shadow"]) for each in facts)
        negligible = median(max(0.03 * each["middle"][1], 4 * each["step"]) for each in facts)
        if not max(56, negligible, 3 * doubt, 0.15 * floor) < point < 1.1 * floor:
            continue
        usual = min(_USUAL_BLACK_LEVELS, key=lambda level: abs(level - point))
        is_usual = abs(usual - point) + doubt < min(0.03 * math.sqrt(len(facts)), 0.1) * usual
        is_shared = sum(map(_is_photograph, facts)) >= _CONVINCING_IMAGES and point > 15 * doubt
        is_sure = (
            (is_usual or (is_shared and point < max(_USUAL_BLACK_LEVELS)))
            and _are_unbalanced(images)
            and len(images) >= enough
        )
        message = (
            f"A black level {'seems to' if is_sure else 'may'} be still in the pixels: the colours "
            f"of {_paths(images)} fade to neutral near {point:.0f}, not 0. Give the camera's "
            f"level, which may be --black-level {usual if is_usual else round(point)}, or "
            "--black-level 0 if the pixels are right as they are."
        )
        problems.append(Problem(message, blocking=is_sure))
    return sorted(problems, key=lambda problem: not problem.blocking)[:1]


def _piled_below_white(sensors: Sequence[Sequence[_Image]]) -> Iterator[Problem]:
    piled = []
    for sensor in sensors:
        top = max(image.facts["ceiling"] for image in sensor)
        piled += [
            image
            for image in sensor
            if image.facts["piled"]
            and 0.98 * top <= image.facts["ceiling"] < (image.used.white_level or math.inf)
            and image.entry.white_level != math.inf
            and _tint(image.facts["middle"]) > 0.05  # clipping cannot mislead in a neutral picture
            and (image.facts["textured"] or image.facts["ceiling"] + 1 in _SENSOR_RANGES)
        ]
    harmed = [
        image
        for image in piled
        if image.facts["piled"] >= _HARMFUL_PILE
        and any(0.8 * limit <= image.facts["ceiling"] < limit for limit in _SENSOR_RANGES)
        and not _is_stated(image, 1)
    ]
    if images := harmed or piled:
        worst = max(images, key=lambda image: image.facts["piled"])
        ceiling = worst.facts["ceiling"]
        # A level short of the sensor's range has noise on it, and the pile reaches a little lower.
        level = math.floor(ceiling if ceiling + 1 in _SENSOR_RANGES else ceiling * (1 - PILE_WIDTH))
        yield Problem(
            f"Pixels pile up at {ceiling:g}, below the white level, in {_paths(images)} (up to "
            f"{worst.facts['piled']:.1%} of an image). If the sensor clips there, give "
            f"--white-level {level}; if not, --white-level {worst.used.white_level or math.inf:g}.",
            blocking=bool(harmed),
        )


def _remarks(catalogue: Catalogue, images: Sequence[_Image]) -> Iterator[Problem]:
    for note in catalogue.notes:
        yield Problem(note, blocking=False)
    converted = [
        image for image in images if image.entry.levels_dtype not in (None, image.facts["dtype"])
    ]
    if converted:
        yield Problem(
            f"The levels of the {catalogue.layout} layout are for 16-bit files, and are not "
            f"applied to {_paths(converted)}.",
            blocking=False,
        )
    if misfits := [image for image in images if not image.facts["chart_fits"]]:
        yield Problem(
            f"The chart was marked in another frame, and may be left in {_paths(misfits)}.",
            blocking=False,
        )
