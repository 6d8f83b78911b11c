"""The table of estimator names. A family is imported only when one of its names is used."""

from pkgutil import resolve_name

from ccdist.estimators.method import Method

METHODS = {
    "do_nothing": "constant:DO_NOTHING",
    "grey_world": "minkowski:GREY_WORLD",
    "white_patch": "minkowski:WHITE_PATCH",
    "shades_of_grey": "minkowski:SHADES_OF_GREY",
    "general_grey_world": "minkowski:GENERAL_GREY_WORLD",
    "grey_edge": "minkowski:GREY_EDGE",
    "weighted_grey_edge": "weighted_grey_edge:WEIGHTED_GREY_EDGE",
    "pca": "pca:PCA",
    "grayness_index": "grayness_index:GRAYNESS_INDEX",
    "local_average": "local_average:LOCAL_AVERAGE",
    "average_illuminant": "constant:AVERAGE_ILLUMINANT",
    "best_grey_edge": "best_grey_edge:BEST_GREY_EDGE",
    "gamut": "gamut:GAMUT",
    "gamut_2d": "gamut_2d:GAMUT_2D",
    "bayesian": "bayesian:BAYESIAN",
    "spatio_spectral": "spatio_spectral:SPATIO_SPECTRAL",
    "corrected_moments": "corrected_moments:CORRECTED_MOMENTS",
    "cart": "cart:CART",
    "ffcc": "ffcc:FFCC",
    "fusion_average": "fusion:FUSION_AVERAGE",
    "fusion_boosting": "fusion:FUSION_BOOSTING",
    "fusion_forest": "fusion:FUSION_FOREST",
    "auto": "auto:AUTO",
}


def load_method(name: str) -> Method:
    return resolve_name(f"ccdist.estimators.families.{METHODS[name]}")
