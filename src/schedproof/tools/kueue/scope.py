"""Chooses the workloads of a model from its quotas, so that the search takes seconds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from schedproof.tools.kueue.manifests import Manifests
from schedproof.tools.kueue.reduction import Reduction, name_list
from schedspec.kueue.quota import ceiling
from schedspec.kueue.records import Cohort
from schedspec.kueue.settings import cohort_of

_KINDS = {2: 64, 3: 24, 4: 6}
"""By live workloads, how many kinds of them (queue, need and priority) keep a search short."""
_KINDS_WITHOUT_PREEMPTION = {2: 64, 3: 48, 4: 12, 5: 6}
_MOST_QUEUES = 6


@dataclass(frozen=True, kw_only=True)
class CohortScope:
    workloads: int
    needs: Mapping[str, Sequence[int]]
    """By queue. The others take no part, as if each always used just its nominal quota."""
    priorities: Mapping[int, str]
    """Each with where it comes from."""
    left_out: tuple[str, ...]


def choose(
    reduction: Reduction, manifests: Manifests, workloads: int | None, named: Sequence[str]
) -> CohortScope | None:
    """None if nothing can be admitted. `workloads` and `named` are the user's choice, if given."""
    queues = _taking_part(reduction, named)
    if not queues:
        return None
    settings = [reduction.queues[name] for name in queues]
    preempts = any(
        each[key] != "Never"
        for each in settings
        for key in ("withinClusterQueue", "reclaimWithinCohort")
    )
    priorities = _priorities(manifests, settings, preempts)
    cohort = _cohort(reduction, queues)
    ranked = {name: _needs(cohort, index) for index, name in enumerate(queues)}

    def kinds(each: int) -> int:
        return len(priorities) * sum(len(needs[:each]) for needs in ranked.values())

    limits = _KINDS if preempts else _KINDS_WITHOUT_PREEMPTION
    if workloads is None:
        workloads = 4 if kinds(3) <= limits[4] else 3
    most = limits.get(max(workloads, 2), 0)
    each = max((count for count in range(3, 9) if kinds(count) <= most), default=2)
    others = [name for name in reduction.queues if name not in queues]
    left_out = [f"the queues {name_list(others)}, which neither borrow nor lend"] if others else []
    return CohortScope(
        workloads=workloads,
        needs={name: sorted(needs[:each]) for name, needs in ranked.items()},
        priorities=priorities,
        left_out=tuple(left_out),
    )


def _cohort(reduction: Reduction, names: Sequence[str]) -> Cohort:
    queues = {name: reduction.queues[name] for name in names}
    return cohort_of(queues, cohort_quota=reduction.cohort_quota)


def _taking_part(reduction: Reduction, named: Sequence[str]) -> list[str]:
    """Few enough for a short search, and for three workloads to fill what the queues share."""
    order = [name for name in reduction.queues if name not in reduction.stopped]
    if named:
        order = [name for name in order if name in named]
    else:
        order = _most_varied_first(reduction, order)[:_MOST_QUEUES]
        while len(order) > 3 and not _can_be_filled(_cohort(reduction, order), 3):
            order.pop()
    if not order or not any(ceiling(_cohort(reduction, order), q) for q in range(len(order))):
        return []
    return [name for name in reduction.queues if name in order]


def _most_varied_first(reduction: Reduction, names: Sequence[str]) -> list[str]:
    """One queue for each combination of policies, the largest first, before a second of any."""
    groups: dict[str, list[str]] = {}
    for name in sorted(names, key=lambda name: -reduction.queues[name]["nominalQuota"]):
        settings = reduction.queues[name]
        kind = [(key, v if isinstance(v, str) else v == 0) for key, v in settings.items()]
        groups.setdefault(str(kind), []).append(name)
    ranks = {name: rank for group in groups.values() for rank, name in enumerate(group)}
    return sorted(ranks, key=ranks.__getitem__)


def _can_be_filled(cohort: Cohort, workloads: int) -> bool:
    draws = [ceiling(cohort, index) - queue.kept for index, queue in enumerate(cohort.queues)]
    return sum(sorted(draws)[-workloads:]) > cohort.shared


def _needs(cohort: Cohort, index: int) -> list[int]:
    """The sizes at which decisions change, the most telling first."""
    nominal, most = cohort.queues[index].nominal, ceiling(cohort, index)
    lent = most - nominal
    own = [nominal, most, nominal // 2, nominal + lent // 2, lent] if nominal else []
    sizes = [*own, most // 2, 2 * most // 3, most // 3, most // 6, most, nominal + 1, 1]
    return list(dict.fromkeys(size for size in sizes if 1 <= size <= most))


def _priorities(
    manifests: Manifests, queues: Sequence[Mapping[str, Any]], preempts: bool
) -> dict[int, str]:
    """The lowest and the highest, and one between them if a threshold sets it apart."""
    known = {manifests.default_priority: "no class"}
    known |= {value: name for name, value in manifests.classes.items()}
    thresholds = [each["maxPriorityThreshold"] for each in queues if "maxPriorityThreshold" in each]
    if len(known) == 1 and preempts:
        low = min([*known, *thresholds])
        for value in (low, low + 1):
            known.setdefault(value, "made up, as the input has no other class")
    values = sorted(known)
    between = [value for value in values[1:-1] if any(values[0] <= t < value for t in thresholds)]
    return {value: known[value] for value in (values[0], *between[:1], values[-1])}
