"""Keeping credentials out of the parameters that Prefect records.

A flow's own code runs too late for that. So a direct call is checked before Prefect sees it, and
the parameters' schema has the server refuse such a deployment, or such a run of one.
"""

import os
import re
from collections.abc import Mapping
from typing import Annotated, Any, ParamSpec, TypeVar

from prefect import Flow
from prefect.utilities.callables import get_call_parameters
from pydantic import BeforeValidator, Field

from ccdist.exceptions import InputError, suggest
from ccdist.pipeline.settings import Request

CREDENTIALS = "|".join(
    [
        r"^\w+:/+[^/]*@(?!\d+$)",  # s3://key@bucket, but not s3://bucket@COMMIT
        r"^\w+:/+[^/]*:.*@",  # a secret may hold slashes
        r"^\w+:/.*\?",  # a signed URL
        r"^[^/]+:[^/]+@[^/]+:\d+$",  # user:password@host:port
    ]
)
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


def refuse_credentials(parameters: Mapping[str, Any]) -> None:
    """The messages leave the value out, since they may be logged."""
    for name, value in parameters.items():
        if name == "settings" and isinstance(value, Mapping):
            for key in value:
                if key not in Request.model_fields:  # such as aws_secret_access_key
                    advice = suggest(str(key), Request.model_fields)
                    raise InputError(f"Unknown setting {key!r}. {advice}")
            refuse_credentials(value)
        elif _holds_credentials(value):
            raise InputError(
                f"{name} must not hold credentials or a query. Give S3 keys in AWS_ACCESS_KEY_ID "
                "and AWS_SECRET_ACCESS_KEY, and Dask's certificates in its TLS settings."
            )


def _holds_credentials(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(map(_holds_credentials, value))
    return bool(re.search(CREDENTIALS, str(value)))


class _GuardedFlow(Flow):
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        own = {k: v for k, v in kwargs.items() if k not in ("return_state", "wait_for")}
        refuse_credentials(get_call_parameters(self.fn, args, own))
        return super().__call__(*args, **kwargs)

    def with_options(self, **options: Any) -> Flow:
        return guarded(super().with_options(**options))


def guarded(flow: Flow[Arguments, Result]) -> Flow[Arguments, Result]:
    """Make a flow, and its copies with other options, check their arguments first."""
    flow.__class__ = _GuardedFlow  # Prefect builds plain flows, and has no hook this early
    return flow
