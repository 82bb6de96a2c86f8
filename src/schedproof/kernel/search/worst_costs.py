"""What a policy costs at worst: its waits, and what it leaves idle. See docs/guide/tune.md."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial

from schedproof.kernel.any_machine import AnyMachine
from schedproof.kernel.cpython.liveness_marks import is_liveness
from schedproof.kernel.findings import Finding, Options, Run
from schedproof.kernel.replay.wait_limits import WaitLimits, leaving_property
from schedproof.kernel.search import searched
from schedproof.kernel.search.breadth_first import SearchResult
from schedproof.kernel.search.budget import OutOfBudget
from schedproof.kernel.search.long_waits import overdue_run
from schedproof.kernel.search.verdicts import findings_of


@dataclass(frozen=True)
class WorstIdle:
    """In units of `Machine.cost`, which for a pool are GPUs left idle for one tick."""

    per_tick: Fraction
    """The largest mean that a run can keep up for ever."""
    per_wait: int | None
    """The largest total over the ticks in which one job waits, or None if there is no bound."""


@dataclass(frozen=True)
class WorstCosts:
    leaving: Finding
    """Of the property that every job leaves. It has the worst waits if the search was complete."""
    broken: Finding | None = None
    """A violation of safety."""
    overdue: Run | None = None
    """A job passes its limit. Even a search that was cut off may have such a run."""
    idle: WorstIdle | None = None
    """None if the search was not complete, or the machine has no `cost`."""


def measure(machine: AnyMachine, options: Options, limits: WaitLimits | None = None) -> WorstCosts:
    leaving = leaving_property(machine)
    if leaving is None:
        raise ValueError("the machine has no property of the kind EveryJobLeaves")
    names = [leaving, *(name for name in machine.properties if not is_liveness(machine, name))]
    conclude = partial(_measures, machine, names, limits or WaitLimits())
    return searched(machine, names, options, conclude, costs=True)


def _measures(
    machine: AnyMachine,
    names: list[str],
    limits: WaitLimits,
    result: SearchResult,
    notes: Sequence[str],
) -> WorstCosts:
    leaving, *safety = findings_of(machine, names, result, notes)
    found = WorstCosts(leaving, next((each for each in safety if each.counterexample), None))
    graph, answer = result.graph, result.answers.get(names[0])
    if graph is None or answer is None:
        return found
    try:
        if any(_is_over(wait, limits.of(c)) for c, wait in (answer.worst_wait or {}).items()):
            found = replace(found, overdue=overdue_run(machine, graph, names[0], limits))
        if machine.cost and leaving.worst_wait is not None:
            found = replace(
                found, idle=WorstIdle(graph.worst_mean_cost(), graph.worst_cost(names[0]))
            )
    except (OutOfBudget, MemoryError) as error:
        note = f"not all was measured: {error or 'memory ran out'}"
        found = replace(found, leaving=replace(leaving, notes=(*leaving.notes, note)))
    return found


def _is_over(wait: int | None, limit: int | None) -> bool:
    return limit is not None and (wait is None or wait > limit)
