"""From a study, and what ingest knows of its images, to a plan."""

import json
from collections.abc import Mapping

from ccdist.core.keys import digest
from ccdist.core.status import Status
from ccdist.datasets.catalogue import Entry
from ccdist.pipeline.executor import Executor
from ccdist.pipeline.ingest import Record
from ccdist.pipeline.plan import Plan
from ccdist.pipeline.roster import Roster, build_roster
from ccdist.pipeline.settings import Settings
from ccdist.pipeline.study import Study
from ccdist.pipeline.views import uncopied_entries


def make_plan(study: Study, executor: Executor, records: Mapping[str, Record]) -> Plan:
    """Images without a record count as new, which is enough to check and to preview a run."""
    settings, catalogue = study.settings, study.catalogue
    if catalogue:
        entries = {entry.name: entry for entry in catalogue.entries}
        found = [records.get(each.source_key) or _stand_in(each) for each in catalogue.entries]
        roster = build_roster(catalogue.entries, found, settings, study.lights)
        unreadable = {
            name: record["cause"]
            for name, record in zip(entries, found, strict=True)
            if "cause" in record
        }
        # Other layouts are often downloaded in part, but a manifest lists what its author has.
        for path in catalogue.missing if catalogue.layout == "manifest" else ():
            unreadable[path] = f"{path}: manifest.csv lists it, but there is no such file."
    else:
        assert study.earlier is not None
        roster = study.earlier
        entries = uncopied_entries(roster, settings) if roster.has_map.any() else {}
        failures = study.previous.failures if study.previous else {}
        readable = set(roster.image[roster.status == Status.OK]) if failures else set()
        unreadable = {image: cause for image, cause in failures.items() if image not in readable}
    roster, cohorts, folding = study.divide(roster)
    attrs = study.origin | {"folds": folding, "preprocessing": _in_words(roster, settings)}
    return Plan(executor, settings, roster, entries, study.estimators, cohorts, attrs, unreadable)


def fingerprint(plan: Plan, study: Study) -> str:
    """Equal for two runs that would publish the same results."""
    return digest(
        plan.settings.as_json(),
        plan.roster.content_key(),
        [estimator.key for estimator in plan.estimators],
        plan.attrs["truth"],
        sorted(plan.unreadable),
        plan.settings.superpixels and plan.segmentation,
        study.lender and study.lender.commit.cohorts,
    )


def _stand_in(entry: Entry) -> Record:
    record = {"content": entry.source_key, "pixels": entry.source_key}
    return record | ({"truth": (1, 1, 1)} if entry.truth_map else {})


def _in_words(roster: Roster, settings: Settings) -> str:
    used = [json.loads(form)["preprocessing"] for form in set(roster.form) - {""}]
    if not used:
        return "unknown"

    def span(level: str) -> str:
        values = sorted({each[level] for each in used} - {None})
        return " to ".join(f"{x:g}" for x in dict.fromkeys(values[:1] + values[-1:])) or "none"

    phrases = {
        f"black level {span('black_level')}": True,
        f"white level {span('white_level')}": True,
        "sRGB decoded": any(each["encoding"] == "srgb" for each in used),
        "pixels with a zero channel left out": any(each["exclude_zeros"] for each in used),
        "masks not filled": settings.mask_fill == "none",
        f"reduced to {settings.max_size} pixels": settings.max_size,
        f"relit by {settings.relight}": settings.relight,
    }
    return ", ".join(phrase for phrase, holds in phrases.items() if holds)
