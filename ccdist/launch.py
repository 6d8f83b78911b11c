"""Starting a run: directly, or as the Prefect flow."""

import os
from typing import TYPE_CHECKING, Any

from ccdist.pipeline.observer import Observer
from ccdist.pipeline.run import Outcome, Run
from ccdist.pipeline.settings import Request, make_request

if TYPE_CHECKING:
    import xarray as xr
    from distributed import Client

LISTED_FAILURES = 50


def run(
    dataset: str | os.PathLike[str] | None = None,
    *,
    client: "Client | None" = None,
    **settings: Any,
) -> "xr.Dataset":
    """Bring a store up to date with a dataset, a study.toml or its own settings.

    Returns the results per image. The keywords are the settings of study.toml. Tasks run on
    `client`, or on a loopback cluster. Images that fail are logged, and marked in `status`.
    With `dry_run`, the result is empty but for the plan in its attribute `plan`.
    """
    from ccdist.pipeline.published import open_results

    request, observer = make_request(dataset, **settings), Observer()
    if request.dry_run:
        import xarray as xr

        from ccdist.pipeline.preview import preview

        return xr.Dataset(attrs={"plan": "\n".join(preview(request, observer))})
    outcome = launch(request, observer, client)
    report_failures(outcome.commit.failures, observer)
    return open_results(outcome.store, commit=outcome.commit.number)


def launch(request: Request, observer: Observer, client: "Client | None" = None) -> Outcome:
    if request.prefect:
        from ccdist.flows import run_as_flow

        return run_as_flow(request, observer, client)
    with Run(request, client=client, observer=observer) as running:
        return running.finish()


def report_failures(failures: dict[str, str], observer: Observer) -> None:
    if failures:
        observer.warn(f"{len(failures):,} of the images failed:")
    for image, cause in list(failures.items())[:LISTED_FAILURES]:
        observer.warn(f"  {cause}" if cause.startswith(image) else f"  {image}: {cause}")
    if len(failures) > LISTED_FAILURES:
        observer.warn("  ... and more. The store's newest commits/<n>.json lists them all.")
