"""The variables of a result set, declared once."""

from dataclasses import dataclass
from typing import Any, Literal

from ccdist.core.status import Status

Level = Literal["image", "superpixel"]
CHANNELS = ("r", "g", "b")


@dataclass(frozen=True)
class Variable:
    """`dims` follow the row dimension, which is named after the level."""

    dims: tuple[str, ...]
    dtype: str
    attrs: dict[str, Any]


def _per_estimate(meaning: str, **attrs: Any) -> Variable:
    return Variable(("estimator",), "float32", {"long_name": meaning, **attrs})


VARIABLES = {
    "estimate": Variable(
        ("estimator", "channel"), "float32", {"long_name": "estimated light, unit RGB"}
    ),
    "truth": Variable(("channel",), "float32", {"long_name": "true light, unit RGB"}),
    "status": Variable(
        ("estimator",),
        "uint8",
        {
            "long_name": "outcome of the estimate",
            "flag_values": [status.value for status in Status],
            "flag_meanings": " ".join(status.name.lower() for status in Status),
        },
    ),
    "recovery_error": _per_estimate("recovery angular error", units="degree"),
    "reproduction_error": _per_estimate("reproduction angular error", units="degree"),
    "map_error": _per_estimate("mean per-pixel angle of the global estimate", units="degree"),
    "local_map_error": _per_estimate("mean per-pixel angle of local estimates", units="degree"),
    "uncertainty": _per_estimate("bound that holds 90% of recovery errors", units="degree"),
    "confidence": _per_estimate("concentration of the posterior, from 0 to 1"),
    "slack": _per_estimate("how far the gamut was widened to admit a light"),
}
