"""What a property is told about the machine that it is asked of."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from schedspec.events import Submit
from schedspec.features.tenants import lineage
from schedspec.moment import Moment
from schedspec.records import Job
from schedspec.rules import Rules
from schedspec.words import counted

CLASSES = {"need": "needs", "priority": "priorities", "tenant": "tenants"}
"""The fields by which jobs fall into classes, and their names in a scope."""


class Vacuous(ValueError):
    """Nothing in the scope could ever break the property, so a pass would mean nothing."""


@dataclass(frozen=True)
class Setting:
    gpus: int
    rules: Rules
    requests: Sequence[Submit]
    by: str
    among: Mapping[str, Sequence[int]]
    """By field, the values of the jobs that waits and deadlines are asked of. Empty for all."""

    @property
    def concerns(self) -> Callable[[Any], bool]:
        needs, priorities, tenants = (tuple(self.among.get(name, ())) for name in CLASSES)
        tree, named = self.rules.tenants, {*tenants}
        tenants += tuple(each for each in range(len(tree)) if named & {*lineage(tree, each)[1:]})

        def concerns(job: Job) -> bool:
            return (
                (not needs or job.need in needs)
                and (not priorities or job.priority in priorities)
                and (not tenants or job.tenant in tenants)
            )

        return concerns

    @property
    def job_class(self) -> Callable[[Any], int]:
        return attrgetter(self.by)


def require(condition: object, lack: str) -> None:
    if not condition:
        raise Vacuous(f"could never fail here: {lack}")


def yields(moment: Moment, after: int | None) -> bool:
    """Whether a property gives way in this tick, because some job has waited `after` ticks."""
    return after is not None and any(job.waited >= after for job in moment.state.jobs)


def yielding(after: int | None) -> str:
    require(after is None or after >= 1, "it would yield to every job")
    return "" if after is None else f"while no job has waited {counted(after, 'tick')}"
