"""A cohort and a scope, as a machine that the engines check."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from schedspec.kueue.properties import entitled, exits_move_on, properties
from schedspec.kueue.quota import ceiling
from schedspec.kueue.records import Cycle, Event, Release, State, Submit
from schedspec.kueue.settings import cohort_of, whole, wholes
from schedspec.kueue.telling import Teller
from schedspec.kueue.transition import step
from schedspec.machine import AgainAndAgain, Machine
from schedspec.params import BadParam
from schedspec.words import braced, counted

MOST_WORKLOADS = 12
MOST_KINDS = 4_096
_MOST_USAGES = 100_000


def cohort_machine(
    *,
    queues: Mapping[str, Mapping[str, Any]],
    workloads: int,
    priorities: Sequence[int] = (0,),
    cohort_quota: int = 0,
    fair_sharing: Sequence[str] = (),
    unit: str = "GPUs",
    left_out: Sequence[str] = (),
) -> Machine[State, Event]:
    """`queues` has each ClusterQueue's settings under Kueue's names, and its workloads' `needs`."""
    if whole(workloads, "workloads", least=1) > MOST_WORKLOADS:
        raise BadParam(f"workloads is over the limit of {MOST_WORKLOADS}", "workloads")
    if not isinstance(left_out, list | tuple):
        raise BadParam("left_out must be a list of texts", "left_out")
    build = partial(cohort_of, queues, cohort_quota=cohort_quota, fair_sharing=fair_sharing)
    exact = build()
    levels = wholes(priorities, "priorities")
    needs = {
        name: wholes(each.get("needs"), "queues", name, "needs", least=1)
        for name, each in queues.items()
    }
    most = [ceiling(exact, queue) for queue in range(len(queues))]
    for (name, sizes), limit in zip(needs.items(), most, strict=True):
        if sizes and sizes[-1] > limit:
            message = f"{name} can never have more than {limit}, so no need of {sizes[-1]}"
            raise BadParam(message, "queues", name, "needs")
    if not 0 < len(levels) * sum(map(len, needs.values())) <= MOST_KINDS:
        raise BadParam(f"needs and priorities must make 1 to {MOST_KINDS:,} kinds of workload")
    cohort = build(usages=_sums(needs, workloads, 2 * max(most)))

    def enabled(state: State, event: Event) -> bool:
        if isinstance(event, Submit):
            return len(state.workloads) < workloads
        if isinstance(event, Release):
            return any(each.holds and each.turn == event.turn for each in state.workloads)
        return True

    # Wide ones first: of equally short counterexamples, those on a full cohort tell the most.
    submissions = (
        Submit(queue, need, priority)
        for queue, sizes in enumerate(needs.values())
        for need in reversed(sizes)
        for priority in levels
    )
    return Machine(
        initial=State(),
        events=(Cycle(), *map(Release, range(workloads)), *submissions),
        step=partial(step, cohort=cohort),
        properties=properties(cohort),
        enabled=enabled,
        tick=Cycle(),
        live=partial(entitled, cohort),
        identity=lambda workload: workload.id,
        assumptions={"an evicted workload exits in the end": AgainAndAgain(exits_move_on)},
        max_live=workloads,
        scope=_scope(needs, workloads, levels, unit, fair_sharing, left_out),
        wording=Teller(cohort, tuple(queues), unit).wording(),
    )


def _sums(needs: Mapping[str, Sequence[int]], workloads: int, most: int) -> set[int]:
    """Every usage that some queue can have."""
    found: set[int] = set()
    for sizes in set(map(tuple, needs.values())):
        sums = {0}
        for _ in range(workloads):
            sums |= {total + size for total in sums for size in sizes if total + size <= most}
            if len(sums) > _MOST_USAGES:
                raise BadParam("there are too many needs for this many workloads", "workloads")
        found |= sums
    return found


def _scope(
    needs: Mapping[str, Sequence[int]],
    workloads: int,
    priorities: Sequence[int],
    unit: str,
    fair_sharing: Sequence[str],
    left_out: Sequence[str],
) -> str:
    sharing: dict[Sequence[int], list[str]] = {}
    for name, sizes in needs.items():
        sharing.setdefault(sizes, []).append(name)
    asks = [
        f"{f'{braced(sizes)} {unit}' if sizes else 'nothing'} in {' and '.join(names)}"
        for sizes, names in sharing.items()
    ]
    return (
        f"Kueue with {'fair sharing' if fair_sharing else 'classic preemption'}, "
        f"at most {counted(workloads, 'live workload')} of any duration, "
        f"needing {', '.join(asks)}, priorities {braced(priorities)}"
        + (f"; left out: {'; '.join(map(str, left_out))}" if left_out else "")
    )
