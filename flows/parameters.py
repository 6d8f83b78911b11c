"""Keeping credentials out of the parameters that Prefect records.

A flow's own code runs too late for that. So a direct call is checked before Prefect sees it, and
the parameters' schema has the server refuse such a deployment, or such a run of one.
"""

import os
from typing import Annotated, Any, ParamSpec, TypeVar

from prefect import Flow
from prefect.utilities.callables import get_call_parameters
from pydantic import BeforeValidator, Field

from ccdist.locations import CREDENTIALS, refuse_credentials
from ccdist.pipeline.settings import Request, refuse_unknown

_HARMLESS: dict[str, Any] = {"not": {"type": "string", "pattern": CREDENTIALS}}
_KNOWN: dict[str, Any] = {"enum": list(Request.model_fields)}

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def _as_text(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


Location = Annotated[str, BeforeValidator(_as_text), Field(json_schema_extra=_HARMLESS)]
Overrides = Annotated[
    dict[str, Any],
    Field(json_schema_extra={"propertyNames": _KNOWN, "additionalProperties": _HARMLESS}),
]


class _GuardedFlow(Flow):
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        own = {k: v for k, v in kwargs.items() if k not in ("return_state", "wait_for")}
        parameters = get_call_parameters(self.fn, args, own)
        settings = parameters.get("settings") or {}
        refuse_unknown(settings)  # such as aws_secret_access_key
        for name, value in [*parameters.items(), *settings.items()]:
            refuse_credentials(name, value)
        return super().__call__(*args, **kwargs)

    def with_options(self, **options: Any) -> Flow:
        return guarded(super().with_options(**options))


def guarded(flow: Flow[Arguments, Result]) -> Flow[Arguments, Result]:
    """Make a flow, and its copies with other options, check their arguments first."""
    flow.__class__ = _GuardedFlow  # Prefect builds plain flows, and has no hook this early
    return flow
