"""Dealing images into cross-validation folds, so that no scene or duplicate is split."""

from collections import Counter

import numpy as np

from ccdist.exceptions import InputError
from ccdist.pipeline.roster import Roster

DEFAULT_FOLDS = 3


def first_of_kind(values: np.ndarray) -> np.ndarray:
    """For each row, the first row with the same value. Blank values match nothing."""
    seen: dict[object, int] = {}
    firsts = (seen.setdefault(value, row) if value else row for row, value in enumerate(values))
    return np.fromiter(firsts, np.int64, len(values))


def scene_groups(roster: Roster) -> np.ndarray:
    """For each row, the first row that is linked to it through scenes or identical pixels."""
    links = [first_of_kind(roster.scenes), first_of_kind(roster.pixels)]
    groups, before = np.arange(len(roster)), None
    while before is None or (groups != before).any():
        before = groups
        for link in links:
            lowest = groups.copy()
            np.minimum.at(lowest, link, groups)
            groups = lowest[link]
    return groups


def assign_folds(
    roster: Roster, groups: np.ndarray, scheme: str | None, earlier: dict[str, str]
) -> tuple[np.ndarray, str]:
    """Each row's fold, and the scheme in words. `earlier` holds the last commit's folds."""
    columns, labelled = roster.columns, np.isfinite(roster.truth[:, 0])
    duplicates = first_of_kind(roster.pixels)
    if scheme in ("scene", "camera"):
        blank = labelled & (columns[scheme] == "")
        if blank.any():
            raise InputError(
                f"--folds {scheme}: {roster.image[blank][0]} has no {scheme}. "
                f"Give every image one in the manifest's `{scheme}` column, or use --folds 3."
            )
        if scheme == "camera":
            return columns["camera"][duplicates], "leave one camera out"
        return roster.scenes[groups], "leave one scene out"
    official = columns["fold"]
    if scheme in (None, "official") and (official != "").any():
        names = sorted(set(official) - {""})
        stated = np.isin(groups, groups[official != ""])
        known = np.where(stated, official, [earlier.get(image, "") for image in roster.image])
        folds = _deal(known, groups, labelled, names)[duplicates]
        return folds, f"{len(names)} folds, from the dataset's layout or manifest"
    if scheme == "official":
        raise InputError(
            "--folds official: the dataset has no folds. "
            "Add a `fold` column to its manifest, or use --folds 3."
        )
    if not labelled.any():
        return official, "none"
    names = [str(number + 1) for number in range(min(int(scheme or DEFAULT_FOLDS), len(roster)))]
    known = np.array([earlier.get(image, "") for image in roster.image], object)
    # Scenes that a new image has linked must now share one fold.
    folds = _deal(known, groups, labelled, names)[groups]
    return folds, f"{len(names)} folds{', grouped by scene' if columns['scene'].any() else ''}"


def _deal(
    known: np.ndarray, groups: np.ndarray, labelled: np.ndarray, names: list[str]
) -> np.ndarray:
    """Keep the known folds. Any other row follows its group, or takes it to the smallest fold."""
    sizes = dict.fromkeys(names, 0)
    folds = [fold if fold in sizes else "" for fold in known]
    homes: dict[int, str] = {}
    for group, fold in zip(groups.tolist(), folds, strict=True):
        if fold:
            homes.setdefault(group, fold)
    members = Counter(groups[labelled].tolist())
    for group, fold in homes.items():
        sizes[fold] += members[group]
    for group, count in members.items():
        if group not in homes:
            homes[group] = min(sizes, key=sizes.__getitem__)
            sizes[homes[group]] += count
    dealt = [
        fold or homes.get(group, "") for group, fold in zip(groups.tolist(), folds, strict=True)
    ]
    return np.array(dealt, object)
