"""A store's commits in words."""

from itertools import pairwise

from ccdist.datasets.checks import some
from ccdist.pipeline.observer import counted
from ccdist.pipeline.remembering import differences
from ccdist.pipeline.settings import Settings
from ccdist.store.commits import Commit, commit_numbers, find_commit, load_commit
from ccdist.store.objects import Store


def history(store: Store) -> list[str]:
    """A line for each commit, newest first."""
    find_commit(store)
    commits = [None, *(load_commit(store, number) for number in commit_numbers(store))]
    return [_line(before, commit) for before, commit in pairwise(commits) if commit][::-1]


def _line(before: Commit | None, commit: Commit) -> str:
    labels = commit.settings["estimators"]
    phrases = [f"{counted(commit.images, 'image')}", f"{counted(len(labels), 'estimator')}"]
    phrases += [f"{len(commit.failures):,} failed"] if commit.failures else []
    if before:
        earlier = before.settings["estimators"]
        for verb, these, those in (("added", labels, earlier), ("dropped", earlier, labels)):
            if changed := [label for label in these if label not in those]:
                phrases.append(f"{verb} {some(changed)}")
        phrases += [text for _, text in differences(before.settings, Settings(**commit.settings))]
    return f"{commit.number:>4}  {commit.created}  {'; '.join(phrases)}"
