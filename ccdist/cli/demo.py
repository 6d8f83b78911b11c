"""`ccdist demo`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from ccdist.cli.options import Prefect, Scheduler, Workers
from ccdist.cli.run import carry_out, conclude

ESTIMATORS = [
    "do_nothing",
    "grey_world",
    "white_patch",
    "shades_of_grey",
    "grey_edge:order=1,p=1+6,sigma=1..2",
    "pca",
    "gamut",
    "bayesian",
    "fusion_forest",
]


def demo(
    out: Annotated[Path, Option(help="Where to put the images, store and report.")] = Path(
        "ccdist-demo"
    ),
    workers: Workers = None,
    scheduler: Scheduler = None,
    prefect: Prefect = None,
) -> None:
    """Run the whole pipeline on generated scenes, and write a report."""
    from ccdist.datasets.demo import write_demo
    from ccdist.pipeline.published import Published
    from ccdist.pipeline.settings import make_request
    from ccdist.report.page import write_report

    print("These scenes are synthetic: rendered from measured reflectances, lights and a camera.")
    write_demo(out / "scenes")
    request = make_request(
        out / "scenes",
        store=out / "scenes.ccdist",
        estimators=ESTIMATORS,
        superpixels=12,
        workers=workers,
        scheduler=scheduler,
        prefect=prefect,
    )
    outcome = carry_out(request)
    conclude(outcome)
    report = write_report(Published.open(outcome.store), out / "report.html")
    print(f"Report: {report.resolve()}")
