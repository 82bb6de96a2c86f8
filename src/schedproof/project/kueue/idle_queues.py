"""Takes the queues that get no workloads out of a large cohort, so that its steps stay cheap.

Sound because: all that an empty queue does is lend quota, which its parent may as well own. Each
parent keeps one of its queues, so the heights by which borrowers are ordered stay the same.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from schedproof.project.kueue.cohorts import Cohort
from schedproof.project.kueue.scope import Kind
from schedspec.kueue.tree import Layout

_FEW = 12


def without_idle(cohort: Cohort, queues: Iterable[int]) -> Cohort:
    if len(cohort.queues) <= _FEW:
        return cohort
    busy = {cohort.queues[queue].name for queue in queues}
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


def twins_in(new: Layout, old: Layout, twins: Sequence[int]) -> list[int]:
    places = {old.queues.index(name): place for place, name in enumerate(new.queues)}
    return [places.get(twins[queue], -1) for queue in places]
