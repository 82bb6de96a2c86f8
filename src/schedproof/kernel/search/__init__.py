"""Exhaustive search: every run of a finite scope, for ever."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

from schedproof.kernel.any_machine import AnyMachine
from schedproof.kernel.cpython.liveness_marks import Marks, is_liveness
from schedproof.kernel.cpython.objects.frozen import NOT_COMPILED, holds_frozen
from schedproof.kernel.cpython.strict_predicates import strict
from schedproof.kernel.crosscheck import difference_in, examples_of
from schedproof.kernel.findings import Finding, Options, Run
from schedproof.kernel.ir import Unsupported
from schedproof.kernel.python import recording
from schedproof.kernel.python.unreached import tolerating_unreached_code
from schedproof.kernel.search import interning, strong_components
from schedproof.kernel.search.breadth_first import Search, SearchResult
from schedproof.kernel.search.budget import Budget
from schedproof.kernel.search.compiled_routines import begin_compiling
from schedproof.kernel.search.late_choice import LateChoices
from schedproof.kernel.search.long_waits import with_replayed_wait
from schedproof.kernel.search.native_space import NativeSpace
from schedproof.kernel.search.observations import following_jobs, lowered_step
from schedproof.kernel.search.reductions import ReductionPlan, plan_for
from schedproof.kernel.search.verdicts import findings_of
from schedspec.machine import Always

_STATES_TO_REPLAY = 100_000
_STATES_TO_SEE_GROWTH = (1000, 12_000)
T = TypeVar("T")
Conclude = Callable[[SearchResult, Sequence[str]], T]
"""Takes a search's result and notes, while its states can still be stepped."""


def check(
    machine: AnyMachine, properties: Sequence[str], options: Options, twin: AnyMachine | None = None
) -> list[Finding]:
    def conclude(result: SearchResult, notes: Sequence[str]) -> list[Finding]:
        findings = findings_of(machine, properties, result, notes)
        if options.replays_worst_wait and result.graph and result.states <= _STATES_TO_REPLAY:
            return [with_replayed_wait(machine, result.graph, each) for each in findings]
        return findings

    return searched(machine, properties, options, conclude, twin=twin)


def searched(
    machine: AnyMachine,
    properties: Sequence[str],
    options: Options,
    conclude: Conclude[T],
    *,
    costs: bool = False,
    twin: AnyMachine | None = None,
) -> T:
    """A `twin` has the same runs wherever it does not give up, and is compiled in its place."""
    machine = strict(machine)
    if broken := _broken_at_start(machine):
        result = SearchResult({name: Run(machine.initial, ()) for name in broken}, states=1)
        result.shortfall = f"the initial state violates {broken[0]}"
        return conclude(result, [])
    budget, compiled = Budget(options), strict(twin) if twin else machine
    try:
        if holds_frozen(compiled.initial):
            raise Unsupported(NOT_COMPILED)
        result = _natively(compiled, properties, budget, costs)
        if twin:
            _carry_over(result, machine, properties, options)
        return conclude(result, [])
    except Unsupported as error:
        note = f"searched in CPython, which is slower: {error}"
        return in_cpython(machine, properties, budget, note, conclude, costs)


def _carry_over(
    result: SearchResult, machine: AnyMachine, properties: Sequence[str], options: Options
) -> None:
    """From the twin to the machine, whose frozen states also show which attribute grows."""
    from schedproof.kernel.replay.judge import judge

    for name, run in result.counterexamples.items():
        result.counterexamples[name] = run = replace(run, initial=machine.initial)
        if not judge(machine, name, run):
            raise Unsupported("a run of the compiled object does not replay on the object itself")
    left = [name for name in properties if name not in result.counterexamples]
    for states in _STATES_TO_SEE_GROWTH if "budget" in result.shortfall else ():
        brief = Budget(replace(options, states=min(states, result.states)))
        shortfall = in_cpython(machine, left, brief, "", lambda found, _: found.shortfall, False)
        if growth := shortfall.partition("; ")[2]:
            result.shortfall += f"; {growth}"
            return


def _broken_at_start(machine: AnyMachine) -> list[str]:
    names = [name for name, kind in machine.properties.items() if isinstance(kind, Always)]
    if not names:
        return []
    from schedproof.kernel.replay.judge import judge

    return [name for name in names if judge(machine, name, Run(machine.initial, ()))]


def _natively(
    machine: AnyMachine, properties: Sequence[str], budget: Budget, costs: bool
) -> SearchResult:
    options = budget.options
    follows_jobs = machine.tick is not None and any(is_liveness(machine, n) for n in properties)
    marks = Marks(machine, properties, costs=costs) if follows_jobs else None
    with tolerating_unreached_code(machine), recording() as programs:
        step = lowered_step(machine)
        step = following_jobs(machine, step, marks) if marks else step
        plan = plan_for(machine, step, reduce=options.reduce)
        if plan.counters and machine.tick is not None and not follows_jobs:
            # Only following the jobs tells a counter that is endless from one that is merely large.
            marks = Marks(machine, ())
            plan = plan_for(machine, following_jobs(machine, step, marks), reduce=options.reduce)
    # Each time that the process is copied, its pages are too, so all copies are made together.
    begin_compiling([interning.enter, *[strong_components.measure] * bool(marks)], options)
    # No premise of a program matters here, since native code stops at a large int.
    difference = options.aside(partial(difference_in, programs, examples_of(machine)))
    result = _as_planned(machine, properties, budget, marks, plan)
    if not result.shortfall and set(properties) - set(result.counterexamples):
        result.shortfall = difference.result() or ""
        result.is_unreliable = bool(result.shortfall)
    difference.cancel()
    return result


def _as_planned(
    machine: AnyMachine,
    properties: Sequence[str],
    budget: Budget,
    marks: Marks | None,
    plan: ReductionPlan,
) -> SearchResult:
    earlier = None
    while True:
        space = NativeSpace(machine, plan, budget.options)
        result = Search(machine, properties, space, budget, marks, earlier).run()
        if result.wants_gaps:
            plan = replace(plan, by_gaps=True)
        elif result.has_doomed_states and plan.choices.parameters:
            # Whether a fair run goes on from a state may depend on what is still unchosen in it.
            plan = replace(plan, choices=LateChoices(plan.choices.events))
        else:
            return result
        earlier, result.graph = result, None


def in_cpython(
    machine: AnyMachine,
    properties: Sequence[str],
    budget: Budget,
    note: str,
    conclude: Conclude[T],
    costs: bool,
) -> T:
    from schedproof.kernel.cpython.finite_system import AlikeStatesDiffer, FiniteSystem
    from schedproof.kernel.cpython.stepper import InvariantChangesState
    from schedproof.kernel.search.python_space import PythonSpace

    marks = None if machine.tick is None else Marks(machine, properties, costs=costs)
    with FiniteSystem(machine, reduce=budget.options.reduce, marks=marks) as system:
        space = PythonSpace(machine, system, budget, note)
        try:
            result = Search(machine, properties, space, budget, marks).run()
            system.require_no_hidden_state()
            system.replacements.require_other_jobs()
        except (AlikeStatesDiffer, InvariantChangesState) as error:
            result = SearchResult(shortfall=str(error), is_unreliable=True)
        if "budget" in result.shortfall and (growth := space.growth()):
            result.shortfall += f"; {growth}"
        result.sampled = system.doubt
        return conclude(result, space.notes)
