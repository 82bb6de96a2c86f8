"""YAML on the command line, as one subject for each of its cohorts."""

from collections.abc import Sequence
from pathlib import Path

from schedproof.inputs import BadInput, shown
from schedproof.project.kueue.cohorts import cohorts_in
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
