"""One store holds one dataset: refusing a source that has shrunk, or is another one."""

from collections.abc import Mapping

from ccdist.datasets.catalogue import Catalogue
from ccdist.exceptions import InputError
from ccdist.pipeline.roster import Roster

MOST_LOST = 1 / 5


def check_listing(earlier: Roster, old_place: str, catalogue: Catalogue) -> None:
    """What can be told before any file is decoded."""
    before = dict(zip(earlier.source, earlier.file_size.tolist(), strict=True))
    now = {entry.name: entry.file.size for entry in catalogue.entries}
    if old_place != catalogue.location:
        _check_moved(before, old_place, now, catalogue.location)
    elif len(lost := before.keys() - now.keys()) > MOST_LOST * len(before):
        raise InputError(
            f"{catalogue.location} has lost {len(lost):,} of its {len(before):,} images, such as "
            f"{min(lost)}. Restore them, or pass --allow-removals if that is intended."
        )


def check_pixels(earlier: Roster, old_place: str, roster: Roster, new_place: str) -> None:
    """Another dataset can have the same names and file sizes, but not the same pixels."""
    if old_place != new_place:
        before, now = (
            dict(zip(each.source, each.pixels.tolist(), strict=True)) for each in (earlier, roster)
        )
        shared = {name: pixels for name, pixels in before.items() if name in now}
        _check_moved(shared, old_place, now, new_place)


def _check_moved(
    before: Mapping[str, int], old_place: str, now: Mapping[str, int], new_place: str
) -> None:
    if len(before.items() - now.items()) > MOST_LOST * len(before):
        raise InputError(
            f"The store holds the dataset {old_place}, and {new_place} has other images. "
            "Give --store another folder, or --allow-removals to replace them."
        )
