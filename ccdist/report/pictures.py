"""The report's strips of pictures: inputs, corrections and illuminant maps."""

from __future__ import annotations

from base64 import b64encode
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from imagecodecs import webp_encode

from ccdist.core.frame import Frame
from ccdist.core.maps import resize_map
from ccdist.core.rendering import to_preview

if TYPE_CHECKING:
    from ccdist.pipeline.views import View

LONGER_SIDE = 400


@dataclass(frozen=True)
class Strip:
    """One image's pictures, as data URLs by caption."""

    image: str
    remark: str
    pictures: dict[str, str]


def data_url(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{b64encode(content).decode()}"


def corrections(view: View, estimate: np.ndarray, truth: np.ndarray) -> dict[str, str]:
    """The image as it came, corrected by the estimate, and corrected by the truth if known."""
    frame = _thumbnail(view.frame)
    lights = {"input": None, "corrected": estimate}
    if view.truth_map is not None or np.isfinite(truth).all():
        lights["corrected by the truth"] = truth if view.truth_map is None else view.truth_map
    return {
        caption: _encode(to_preview(frame, light, view.colour_matrix))
        for caption, light in lights.items()
    }


def light_maps(view: View, estimate: np.ndarray) -> dict[str, str]:
    """The superpixels, the estimated map, the true map if known, and the local correction."""
    frame = _thumbnail(view.frame)
    maps = {"estimated light": resize_map(estimate, frame.shape)}
    if view.truth_map is not None:
        maps["true light"] = resize_map(view.truth_map, frame.shape)
    outlined = to_preview(frame, None, view.colour_matrix)
    if view.regions is not None and view.regions.labels is not None:
        labels = view.regions.labels[:: _step(view.frame), :: _step(view.frame)]
        edges = np.diff(labels, axis=0, append=labels[-1:]) | np.diff(labels, append=labels[:, -1:])
        outlined[edges != 0] = outlined[edges != 0] // 2 + 127
    # A camera's raw lights all look green. Divided by their mean, their differences show.
    neutral = np.nansum([*maps.values()][-1], axis=(0, 1)) + 1e-9
    pictures = {
        "input": outlined,
        **{caption: _tint(lights / neutral) for caption, lights in maps.items()},
        "corrected": to_preview(frame, maps["estimated light"], view.colour_matrix),
    }
    return {caption: _encode(picture) for caption, picture in pictures.items()}


def _step(frame: Frame) -> int:
    return max(max(frame.shape) // LONGER_SIDE, 1)


def _thumbnail(frame: Frame) -> Frame:
    """Every few pixels. Averaging would blank out what lies under the masks."""
    if (step := _step(frame)) == 1:
        return frame
    pixels = np.ascontiguousarray(frame.pixels[::step, ::step])
    return Frame(pixels, frame.preprocessing, ~frame.valid[::step, ::step])


def _tint(lights: np.ndarray) -> np.ndarray:
    return np.nan_to_num(235 * lights / lights.max(axis=-1, keepdims=True)).astype(np.uint8)


def _encode(picture: np.ndarray) -> str:
    content = webp_encode(np.ascontiguousarray(picture), level=85, lossless=False)
    return data_url(bytes(content), "image/webp")
