"""Measured spectra from colour-science, as one real camera records them."""

import warnings
from functools import cache
from typing import Any

import numpy as np

CAMERA = "Nikon 5100 (NPL)"
WAVELENGTHS = np.arange(380, 781, 5)  # nanometres


def illuminant_names() -> list[str]:
    """The CIE's and ISO's standard illuminants."""
    return list(_colour().SDS_ILLUMINANTS)


def light_rgb(illuminant: str) -> np.ndarray:
    """The camera's response (3,) to a white surface under a standard illuminant; green is 1."""
    return _responses(illuminant).sum(axis=0)


def chart_rgb(illuminant: str) -> np.ndarray:
    """Its responses (24, 3) to the ColorChecker's patches, on the scale of `light_rgb`."""
    patches = _colour().SDS_COLOURCHECKERS["BabelColor Average"].values()
    return np.array([_sampled(patch) for patch in patches]) @ _responses(illuminant)


def _responses(illuminant: str) -> np.ndarray:
    curves = _colour().MSDS_CAMERA_SENSITIVITIES[CAMERA].signals.values()
    power = _sampled(_colour().SDS_ILLUMINANTS[illuminant])
    responses = np.stack([_sampled(curve) * power for curve in curves], axis=-1)
    return responses / responses[:, 1].sum()


def _sampled(spectrum: Any) -> np.ndarray:
    return np.interp(WAVELENGTHS, spectrum.domain, spectrum.range)


@cache
def _colour() -> Any:
    # Importing it changes NumPy's print options and the warning filters of the whole process.
    with np.printoptions(), warnings.catch_warnings(action="ignore"):
        import colour
    return colour
