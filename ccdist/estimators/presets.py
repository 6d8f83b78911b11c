"""Names for whole lists of estimators."""

from ccdist.estimators.registry import METHODS

QUICK = ("grey_world", "white_patch", "shades_of_grey", "general_grey_world", "grey_edge", "pca")

PRESETS: dict[str, tuple[str, ...]] = {
    "all": tuple(name for name in METHODS if name != "auto"),
    # The rows of Tables 1 to 3 in Bleier et al. (ICCV Workshops 2011).
    "bleier": (
        "do_nothing",
        "average_illuminant",
        "white_patch",
        "grey_world",
        "grey_edge:order=1,p=1,sigma=1",
        "grey_edge:order=2,p=1,sigma=1",
        "best_grey_edge",
        "gamut:sigma=0",
        "gamut_2d:selection=mean,prior=uniform,coverage=100",
        "bayesian:loss=euclidean",
        "fusion_average",
        "fusion_boosting",
        "fusion_forest",
    ),
    "zakizadeh": (
        # Table 2 in Zakizadeh and Finlayson, on diverse scenes.
        "grey_edge:order=1,p=3,sigma=3",
        "grey_edge:order=2,p=5,sigma=6",
        "grey_world",
        "shades_of_grey:p=5",
        "white_patch",
        "gamut:feature=pixel,sigma=5",
        "gamut:feature=edge,sigma=3",
        # What Table 1, on one scene under many lights, adds.
        "grey_edge:order=2,p=4,sigma=2",
        "shades_of_grey:p=6",
        "gamut:feature=edge,sigma=7",
        "gamut:feature=pixel,sigma=8",
        # The other methods that the paper cites.
        "weighted_grey_edge",
        "spatio_spectral:prior=none",
        "cart:output=selection,cues=image",
    ),
}
