"""One preemption and its answer, in every cohort of a family.

Kueue's fair-sharing page concludes that once a workload has preempted a set and is admitted, none
of the set may preempt it. Arrivals that fit build every running set in every order of admission.
An arrival that does not fit tries the claim, with the victim selection of `schedspec.kueue`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

from schedspec import Machine, NeverRaises, Serial
from schedspec.kueue.preemption import victims
from schedspec.kueue.quota import available, usage
from schedspec.kueue.records import Phase, Submit, Tree, Workload
from schedspec.kueue.settings import cohort_of
from schedspec.kueue.telling import joined, name_of
from schedspec.wording import Counterexample, Wording


class Retaliation(Exception):
    """A victim may preempt its preemptor, once that is admitted."""


@dataclass(frozen=True, slots=True)
class State:
    cohort: int = -1
    running: tuple[Workload, ...] = ()
    next_id: Serial = 0


@dataclass(frozen=True, slots=True)
class Choose:
    cohort: int


def arrival(state: State, event: Submit) -> Workload:
    return Workload(
        id=state.next_id,
        queue=event.queue,
        need=event.need,
        priority=event.priority,
        phase=Phase.RUNNING,
        turn=len(state.running),
    )


def fits(cohort: Tree, running: Sequence[Workload], workload: Workload) -> bool:
    return workload.need <= available(cohort, usage(cohort, running), workload.queue)


def answer(
    cohort: Tree, running: Sequence[Workload], preemptor: Workload, *, one_for_one: bool
) -> list[Workload]:
    """The victims of `preemptor` that would evict it in turn."""
    evicted = victims(cohort, running, preemptor)
    after = [*(each for each in running if each not in evicted), preemptor]
    avengers = []
    for victim in evicted:
        if not fits(cohort, after, victim):
            targets = victims(cohort, after, victim)
            if preemptor in targets and (not one_for_one or len(evicted) == len(targets) == 1):
                avengers.append(victim)
    return avengers


def exchanges(
    *,
    rules: Sequence[str],
    nominal: Sequence[Sequence[int]],
    weights: Sequence[Sequence[int]],
    cohort_quota: Sequence[int],
    needs: Sequence[int],
    priorities: Sequence[int],
    workloads: int,
    within: str = "LowerPriority",
    one_for_one: bool = False,
) -> Machine[State, Choose | Submit]:
    """The cohorts are all combinations of `nominal`, `weights` and `cohort_quota`."""
    names = "abcdef"[: len(nominal[0])]
    settings = list(product(nominal, weights, cohort_quota))
    policies = {"withinClusterQueue": within, "reclaimWithinCohort": "Any"}
    cohorts = tuple(
        cohort_of(
            {
                name: {"nominalQuota": quota, "weight": weight, **policies}
                for name, quota, weight in zip(names, quotas, shares, strict=True)
            },
            cohort_quota=own,
            fair_sharing=rules,
        )
        for quotas, shares, own in settings
    )

    def cohort_in(state: State) -> Tree:
        """Only the numbers differ. With the rest constant, far less code is compiled."""
        own = cohorts[state.cohort]
        return replace(cohorts[0], cells=own.cells, weights=own.weights, lendable=own.lendable)

    def step(state: State, event: Choose | Submit) -> State:
        if isinstance(event, Choose):
            return replace(state, cohort=event.cohort)
        cohort, new = cohort_in(state), arrival(state, event)
        if not fits(cohort, state.running, new):
            if answer(cohort, state.running, new, one_for_one=one_for_one):
                raise Retaliation
        elif len(state.running) + 1 < workloads:
            return State(state.cohort, (*state.running, new), state.next_id + 1)
        return state

    def told(workload: Workload) -> str:
        queue = names[workload.queue]
        return (
            f"{name_of(workload.id)} ({queue}, need {workload.need}, priority {workload.priority})"
        )

    def sentence(run: Counterexample) -> str:
        state = run.states[-1]
        cohort, new = cohort_in(state), arrival(state, run.events[-1])
        evicted = joined(map(told, victims(cohort, state.running, new)))
        avenger = answer(cohort, state.running, new, one_for_one=one_for_one)[0]
        return (
            f"{told(new)} preempts {evicted}. Once it is admitted, "
            f"{name_of(avenger.id)} may preempt it in turn."
        )

    def happened(before: State, event: Choose | Submit, after: State) -> str:
        if isinstance(event, Submit):
            return f"{told(arrival(before, event))} arrives"
        quotas, shares, own = settings[event.cohort]
        return f"nominal quotas {list(quotas)}, weights {list(shares)}, and {own} in the cohort"

    def columns(state: State) -> Mapping[str, str]:
        return {
            f"queue {name}": " ".join(
                f"{name_of(each.id)}({each.need})" for each in state.running if each.queue == index
            )
            for index, name in enumerate(names)
        }

    def either(values: Sequence[object]) -> str:
        return " or ".join(str(list(v) if isinstance(v, tuple) else v) for v in values)

    asks = product(range(len(names)), needs, priorities)
    return Machine(
        initial=State(),
        events=(*map(Choose, range(len(cohorts))), *(Submit(*ask) for ask in asks)),
        enabled=lambda state, event: isinstance(event, Choose) == (state.cohort < 0),
        step=step,
        properties={"no-crash": NeverRaises(), "no-retaliation": NeverRaises(Retaliation)},
        scope=(
            f"Kueue 0.19 (default feature gates), "
            f"preemption by {' then '.join(rules)}, and withinClusterQueue {within}; "
            f"queues with the nominal quotas {either(nominal)}, the weights {either(weights)} and "
            f"a cohort quota of {either(cohort_quota)}; "
            f"at most {workloads} workloads, each with a need of {either(needs)} and a priority of "
            f"{either(priorities)}{'; one victim on each side' * one_for_one}"
        ),
        wording=Wording(sentence=sentence, event=happened, state=columns, source=answer),
    )
