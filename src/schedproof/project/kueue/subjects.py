"""YAML on the command line, as one subject for each of its cohorts."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import combinations
from pathlib import Path

from schedproof.inputs import BadInput, shown
from schedproof.project.kueue.cohorts import cohorts_in, name_list
from schedproof.project.kueue.manifests import read_manifests
from schedproof.project.kueue.source import KueueSource
from schedproof.project.suite.discovery import Kind, Subject


def subjects_of(
    configurations: Sequence[Sequence[Path]], release: str
) -> tuple[list[Subject], list[BadInput]]:
    """A subject is labelled by its cohort, so a baseline still applies if a file is renamed."""
    subjects, errors = [], []
    for paths in configurations:
        try:
            cohorts = cohorts_in(read_manifests(paths))
        except BadInput as error:
            errors.append(error if error.path else BadInput(paths[0], error.message))
            continue
        where = f" in {shown(paths[0])}" if len(configurations) > 1 else ""
        for name, cohort in cohorts.items():
            source = KueueSource(tuple(paths), name, release)
            subjects.append(
                Subject(paths[0], Kind.MODEL, cohort.label + where, named=True, kueue=source)
            )
    return subjects, errors


def split_cohorts(configurations: Sequence[Sequence[Path]]) -> Iterator[str]:
    """A notice for each cohort that seems to lie in parts, as with a folder for each team.

    Copies of one cluster, such as staging and production, have queues in common.
    """
    trees = []
    for paths in configurations:
        with suppress(BadInput):  # Its own check says what is wrong with it.
            for cohort in cohorts_in(read_manifests(paths)).values():
                queues = (*cohort.queues, *cohort.inactive)
                parents = {each.parent for each in (*queues, *cohort.branches)} - {""}
                if parents:
                    trees.append((shown(paths[0]), parents, {queue.name for queue in queues}))
    places: dict[str, list[str]] = {}
    for (here, parents, names), (there, other_parents, others) in combinations(trees, 2):
        if (common := parents & other_parents) and names.isdisjoint(others):
            places.setdefault(min(common), []).extend((here, there))
    for name, where in places.items():
        yield (
            f"the cohort {name} has different queues in {name_list(where)}, and each part was "
            "checked without the others. If they are one cluster, name all its files in place of "
            "the folders"
        )
