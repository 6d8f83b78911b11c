"""What a run would do, and the space that it would take, with nothing written."""

from collections.abc import Sequence

from ccdist.datasets.catalogue import Entry
from ccdist.pipeline.adopting import adopt_step
from ccdist.pipeline.describing import describe_step
from ccdist.pipeline.executor import Executor, Step
from ccdist.pipeline.ingest import decode, ingest_step, known_records, unseen
from ccdist.pipeline.learning import learn_steps
from ccdist.pipeline.observer import Observer, counted
from ccdist.pipeline.planning import fingerprint, make_plan
from ccdist.pipeline.run import announce_changes, is_current
from ccdist.pipeline.scoring import score_step
from ccdist.pipeline.settings import Request
from ccdist.pipeline.study import prepare_study
from ccdist.store.objects import Store

SNAPSHOT_BYTES = 20  # for one estimate with its errors
SAMPLED_FILES = 4


def preview(request: Request, observer: Observer) -> list[str]:
    """The plan, as lines of text."""
    store = Store(request.store)
    study, executor = prepare_study(request, store), Executor(store, observer)
    announce_changes(study, observer)
    settings, catalogue, retry = study.settings, study.catalogue, request.retry_failed
    records = known_records(store, settings, retry_failed=retry)
    new = unseen(catalogue.entries, records) if catalogue else []
    plan = make_plan(study, executor, records)
    settled = study.previous and not (new or (retry and study.previous.failures))
    if study.previous and settled and is_current(store, study.previous, fingerprint(plan, study)):
        return ["Nothing to compute: the results are up to date."]
    if store.exists():
        plan.load_receipts(with_faults=not retry)
    estimators, images = len(plan.estimators), len(plan.roster)
    snapshots = SNAPSHOT_BYTES * estimators * images * (1 + settings.superpixels)
    steps = [
        ingest_step(executor, str(settings.dataset), new, settings.copy_pixels),
        describe_step(plan),
        adopt_step(plan),
        *learn_steps(plan),
        score_step(plan),
        Step(
            "publish",
            f"Publish {counted(estimators, 'estimator')} on {counted(images, 'image')}.",
            1,
            list,
        ),
    ]
    pixels = _decoded_size(str(settings.dataset), new) if new and settings.copy_pixels else 0
    size = pixels + snapshots + sum(step.size for step in steps)
    lines = [step.summary for step in steps if step.total]
    return [*lines, f"Disk space needed in {store.location}: up to about {1 + size // 10**6:,} MB."]


def _decoded_size(dataset: str, entries: Sequence[Entry]) -> int:
    """Scaled up from a few files, before compression."""
    sample = entries[:: max(1, len(entries) // SAMPLED_FILES)][:SAMPLED_FILES]
    decoded = sum(array.nbytes for each in sample for array in decode(dataset, each)[0].values())
    sampled, total = (sum(each.file.size for each in some) for some in (sample, entries))
    return decoded * total // max(1, sampled)
