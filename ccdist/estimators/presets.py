"""Names for whole lists of estimators."""

from ccdist.estimators.registry import METHODS

QUICK = ("grey_world", "white_patch", "shades_of_grey", "general_grey_world", "grey_edge", "pca")

PRESETS: dict[str, tuple[str, ...]] = {
    "all": tuple(name for name in METHODS if name != "auto"),
}
