"""Prefect flows over the pipeline's stages. docs/operations.md shows how to use them."""

import os

# Prefect reads these as it is imported. Servers and flow runs that start from here inherit them.
for _name, _value in {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
}.items():
    os.environ.setdefault(_name, _value)

from ccdist.flows.server import prefect_server  # noqa: E402
from ccdist.flows.serving import run_as_flow, serve  # noqa: E402
from ccdist.flows.studies import evaluate, refresh, reprocess, train_fusion  # noqa: E402

__all__ = [
    "evaluate",
    "prefect_server",
    "refresh",
    "reprocess",
    "run_as_flow",
    "serve",
    "train_fusion",
]
