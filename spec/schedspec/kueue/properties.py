"""What is asked of a cohort.

Workloads run for any length of time, so a run in which nothing finishes is a run like any other.
Only the two properties of starvation assume that a workload which is left alone finishes.

Only `capacity` is an invariant. The violation of one ends its run, which would hide other faults.
"""

from collections.abc import Mapping
from functools import partial

from schedspec.kueue.quota import usage
from schedspec.kueue.records import Phase, Reach, Reason, State, Tree, Workload
from schedspec.kueue.transition import bit_of, moves
from schedspec.machine import Always, Eventually, EveryJobLeaves, NeverRaises, NeverSpins, Property

LIVELOCK = "no-livelock"
LIVELOCK_WITH_ARRIVALS = "no-livelock-with-arrivals"
STARVATION = "no-starvation"
STARVATION_WITHOUT_ARRIVALS = "no-starvation-once-arrivals-stop"
RECLAIM = "reclaim"
CAPACITY = "capacity"
WORK_CONSERVING = "work-conserving"
INVERSION = "no-inversion"
MINIMAL_EVICTION = "minimal-eviction"
OF_WASTE = (WORK_CONSERVING, INVERSION, MINIMAL_EVICTION)
NAMES = (
    *("no-crash", CAPACITY, LIVELOCK, LIVELOCK_WITH_ARRIVALS),
    *(STARVATION, STARVATION_WITHOUT_ARRIVALS, RECLAIM, *OF_WASTE),
)


def properties(tree: Tree) -> Mapping[str, Property]:
    asked: dict[str, Property] = {
        "no-crash": NeverRaises(),
        CAPACITY: Always(lambda state: within_quota(tree, state)),
        LIVELOCK: NeverSpins(churn=evicts, progress=comes_or_goes),
        LIVELOCK_WITH_ARRIVALS: NeverSpins(churn=evicts, progress=preemptor_finishes),
        STARVATION: NeverSpins(churn=holders_move_on, progress=oldest_finishes),
        STARVATION_WITHOUT_ARRIVALS: NeverSpins(churn=holders_move_on, progress=comes_or_goes),
        RECLAIM: EveryJobLeaves(),
        WORK_CONSERVING: NeverSpins(churn=leaves_idle, progress=moves),
        INVERSION: NeverSpins(churn=keeps_out, progress=moves),
        MINIMAL_EVICTION: Eventually(lambda state: not state.evicted_needlessly),
    }
    return asked


def causes(tree: Tree) -> Mapping[str, Property]:
    """Narrower properties, each violated by one cause alone, under names such as `reclaim/Any`."""
    found: dict[str, Property] = {}
    reaches = {each.reclaim for each in tree.policies}
    possible = {
        Reason.IN_QUEUE: any(each.within is not Reach.NEVER for each in tree.policies),
        Reason.RECLAMATION: reaches != {Reach.NEVER},
        Reason.FAIR_SHARING: reaches != {Reach.NEVER}
        and (len(tree.rules) > 0 or any(each.preempts_to_borrow for each in tree.policies)),
    }
    if len(tree.policies) == 1:
        return found
    for reason in filter(possible.__getitem__, possible) if sum(possible.values()) > 1 else ():
        found[f"{LIVELOCK}/{reason.value}"] = NeverSpins(
            churn=evicts, progress=partial(_departs_from, bit_of(reason))
        )
    for reach in [each for each in Reach if each in reaches] if len(reaches) > 1 else ():
        found[f"{RECLAIM}/{reach.value}"] = EveryJobLeaves(partial(_reclaims_by, tree, reach))
    return found


def _departs_from(bit: int, before: State, after: State) -> bool:
    return comes_or_goes(before, after) or (after.reasons != 0 and after.reasons != bit)


def _reclaims_by(tree: Tree, reach: Reach, workload: Workload) -> bool:
    return tree.policies[workload.queue].reclaim is reach


def within_quota(tree: Tree, state: State) -> bool:
    """The running workloads keep to every quota, borrowing limit and lending limit."""
    used = usage(tree, [each for each in state.workloads if each.phase is Phase.RUNNING])
    return all(taken <= cell.most for taken, cell in zip(used, tree.cells, strict=True))


def entitled(state: State) -> list[Workload]:
    """These are the machine's live jobs, so `reclaim` says that none stays entitled for ever."""
    return [each for each in state.workloads if each.is_entitled]


def leaves_idle(before: State, after: State) -> bool:
    return any(each.is_left_idle for each in after.workloads)


def keeps_out(before: State, after: State) -> bool:
    return any(each.is_kept_out for each in after.workloads)


def exits_move_on(state: State) -> bool:
    """This is so again and again just if no evicted workload holds its quota for ever."""
    return state.exits_moved or not any(each.phase is Phase.EXITING for each in state.workloads)


def no_wake_is_due(state: State) -> bool:
    return not state.wake_is_due


def evicts(before: State, after: State) -> bool:
    running = [each for each in before.workloads if each.phase is Phase.RUNNING]
    return any(each.phase is Phase.EXITING and each in running for each in after.workloads)


def comes_or_goes(before: State, after: State) -> bool:
    return len(before.workloads) != len(after.workloads)


def preemptor_finishes(before: State, after: State) -> bool:
    return any(each.preempted_others and each not in after.workloads for each in before.workloads)


def oldest_finishes(before: State, after: State) -> bool:
    """If some workload stays for ever, then in the end the oldest one does."""
    return len(before.workloads) == 0 or before.workloads[0] not in after.workloads


def holders_move_on(before: State, after: State) -> bool:
    """The earliest admitted holder lets go, or workloads wait and none holds anything.

    While any workload is left, this happens again and again just if none holds quota for ever.
    """
    for first in before.workloads:
        if first.holds and first.turn == 0:
            return not any(each == first and each.holds for each in after.workloads)
    return len(before.workloads) > 0
