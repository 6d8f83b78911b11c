"""Distributed batch colour constancy."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ccdist.version import VERSION

if TYPE_CHECKING:
    from ccdist.core.angles import recovery_error, reproduction_error
    from ccdist.core.status import Status
    from ccdist.exceptions import CcdistError, InputError
    from ccdist.launch import run
    from ccdist.pipeline.correcting import correct
    from ccdist.pipeline.importing import import_estimates
    from ccdist.pipeline.published import open_results
    from ccdist.pipeline.single import estimate

__version__ = VERSION
__all__ = [
    "CcdistError",
    "InputError",
    "Status",
    "correct",
    "estimate",
    "import_estimates",
    "open_results",
    "recovery_error",
    "reproduction_error",
    "run",
]

# Each name is loaded on first use, so that `import ccdist` and `ccdist --help` are instant.
_HOMES = {
    "CcdistError": "exceptions",
    "InputError": "exceptions",
    "Status": "core.status",
    "correct": "pipeline.correcting",
    "estimate": "pipeline.single",
    "import_estimates": "pipeline.importing",
    "open_results": "pipeline.published",
    "recovery_error": "core.angles",
    "reproduction_error": "core.angles",
    "run": "launch",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'ccdist' has no attribute {name!r}")
    globals()[name] = found = getattr(import_module(f"ccdist.{_HOMES[name]}"), name)
    return found


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
