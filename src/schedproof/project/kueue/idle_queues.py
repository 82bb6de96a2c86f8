"""Takes the queues that get no workloads out of a large cohort, so that its steps stay cheap.

Sound because: all that an empty queue does is lend quota, which its parent may as well own. Each
parent keeps one of its queues, so the heights by which borrowers are ordered stay the same.
"""

from collections.abc import Sequence
from dataclasses import replace

from schedproof.project.kueue.cohorts import Cohort
from schedproof.project.kueue.scope import Choice, Kind
from schedspec.kueue.tree import Layout

_FEW = 12


def without_idle(cohort: Cohort, choices: Sequence[Choice]) -> Cohort:
    if len(cohort.queues) <= _FEW:
        return cohort
    busy = {cohort.queues[kind.queue].name for choice in choices for kind in choice.kinds}
    parents = {queue.parent for queue in cohort.queues if queue.name in busy}
    busy |= {*{q.parent: q.name for q in cohort.queues if q.parent not in parents}.values()}
    return replace(
        cohort,
        queues=tuple(queue for queue in cohort.queues if queue.name in busy),
        inactive=(*cohort.inactive, *(queue for queue in cohort.queues if queue.name not in busy)),
    )


def renumbered(kind: Kind, old: Layout, new: Layout) -> Kind:
    amounts = dict(zip(old.resources, kind.request, strict=True))
    request = tuple(amounts[resource] for resource in new.resources)
    return Kind(new.queues.index(old.queues[kind.queue]), request, kind.priority)
