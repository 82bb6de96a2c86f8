"""A saved trace against today's machine."""

from dataclasses import dataclass
from typing import Any

from schedproof.inputs import nearest
from schedproof.kernel.cpython.liveness_marks import is_liveness
from schedproof.kernel.cpython.stepper import Stepper
from schedproof.kernel.cpython.structure import briefly
from schedproof.kernel.findings import Run
from schedproof.kernel.replay.growing_run import Walk
from schedproof.kernel.replay.lasso import LoopJudge
from schedproof.kernel.replay.violation import Violation
from schedproof.kernel.replay.wait_limits import overdue
from schedproof.project.traces.itf import Trace, TraceError
from schedproof.project.traces.itf_values import agrees, encode
from schedspec.machine import Machine

MOST_EVENTS = 10_000


@dataclass(frozen=True, kw_only=True)
class Regression:
    violation: Violation | None
    other: Violation | None
    """The run broke another property first."""
    settled: bool
    """False if the run was cut short or no state recurred, so that it shows nothing."""
    skipped: int
    summary: str


@dataclass(frozen=True)
class Replay:
    violation: Violation | None
    difference: str | None
    """How today's run departs from the recorded one, if it does."""


def regress(machine: Machine[Any, Any], trace: Trace) -> Regression:
    """Feed the events to the machine, less those now disabled, and loop until a state recurs."""
    run = _run(machine, trace)
    # Events that have left the scope are disabled too.
    own = {id(event) for event in (run.events if trace.beyond_scope else machine.events)}
    prefix = [event for event in run.events[: run.loop] if id(event) in own]
    loop = [event for event in run.events[len(run.events[: run.loop]) :] if id(event) in own]
    with Stepper(machine, beyond_scope=trace.beyond_scope) as stepper:
        walk = Walk(stepper, run.initial)
        walk.follow(prefix)
        violation, settled = None, True
        if loop:
            limit = len(run.events) + MOST_EVENTS
            violation, settled, _ = LoopJudge(stepper, trace.property).repeat(walk, loop, limit)
        other = _ended(walk, trace)
        gone = sum(id(event) not in own for event in run.events)
        has_lost_jobs = gone and machine.max_live and not any(map(stepper.identities, walk.states))
    if other and other.property == trace.property:
        violation, other = other, None
    skipped = walk.skipped + gone
    if violation:
        summary = f"still violates {trace.property}"
    elif walk.end:
        settled = False
        summary = f"the run is cut short: {_ending(walk)}"
    elif not settled:
        summary = f"no state recurred within {len(walk.events):,} events"
    elif all(map(stepper.is_tick, walk.events)) and not all(map(stepper.is_tick, run.events)):
        settled = False
        summary = "none of its events but the ticks is enabled, so it checks nothing"
    elif has_lost_jobs:
        settled = False
        summary = "no job is live without the events that left the scope, so it checks nothing"
    else:
        summary = f"no longer violates {trace.property}"
    return Regression(
        violation=violation,
        other=other,
        settled=settled,
        skipped=skipped,
        summary=summary + (f" ({skipped:,} disabled, and skipped)" if skipped else ""),
    )


def replay(machine: Machine[Any, Any], trace: Trace) -> Replay:
    """Run exactly the recorded events, and compare each state and the fault with the record."""
    run = _run(machine, trace)
    own = {id(event) for event in (run.events if trace.beyond_scope else machine.events)}
    with Stepper(machine, beyond_scope=trace.beyond_scope) as stepper:
        walk = Walk(stepper, run.initial)
        difference = _state_difference(trace, walk)
        for number, event in enumerate(run.events, 1):
            if walk.end:
                ending = f"the run now ends after event {number - 1}: {_ending(walk)}"
                return Replay(walk.broken(), difference or ending)
            if id(event) not in own or not walk.apply(event):
                return Replay(
                    None, difference or f"event {number}, {briefly(event)}, is now disabled"
                )
            difference = difference or _state_difference(trace, walk)
        violation = _ended(walk, trace)
        if run.loop is not None and not walk.end and _needs_loop(machine, trace):
            violation = LoopJudge(stepper, trace.property).confirm(walk, run.loop)
    return Replay(violation, difference or _fault_difference(trace, violation))


def _run(machine: Machine[Any, Any], trace: Trace) -> Run:
    if trace.property not in machine.properties and not trace.tuned.limits:
        advice = nearest(trace.property, machine.properties)
        raise TraceError(trace.path, f"the model has no property {trace.property[:60]!r}. {advice}")
    if _needs_loop(machine, trace) and trace.loop is None:
        raise TraceError(trace.path, f"a trace of {trace.property} needs a loop, and it has none")
    run = trace.run(machine)
    if trace.beyond_scope and not (machine.family and machine.family.starts(run.initial)):
        raise TraceError(trace.path, "its first state is not one in which the machine can start")
    return run


def _needs_loop(machine: Machine[Any, Any], trace: Trace) -> bool:
    return not trace.tuned.limits and is_liveness(machine, trace.property)


def _ended(walk: Walk, trace: Trace) -> Violation | None:
    limits = trace.tuned.limits
    return (overdue(walk, limits) if limits else None) or walk.broken()


def _ending(walk: Walk) -> str:
    assert walk.end
    causes = [walk.end.broken and f"{walk.end.broken} is violated", walk.end.failure]
    return ", by ".join(str(cause) for cause in causes if cause)


def _state_difference(trace: Trace, walk: Walk) -> str | None:
    index = len(walk.events)
    if agrees(trace.states[index], encode(walk.states[-1])):
        return None
    if index == 0:
        return "the machine now starts in another state"
    event = f"event {index}, {briefly(walk.events[-1])},"
    if walk.end and walk.end.raised:
        return f"{event} now ends the run: {_ending(walk)}"
    return f"{event} now leads to another state than the recorded one"


def _fault_difference(trace: Trace, violation: Violation | None) -> str | None:
    if violation is None:
        return f"the run does not violate {trace.property}"
    if violation.property != trace.property:
        return f"the run violates {violation.property}, not {trace.property}"
    if trace.victim is not None and trace.victim != encode(violation.victim):
        return f"the victim is job {violation.victim}, not the recorded one"
    error = violation.failure and violation.failure.error.__name__
    if trace.error not in (None, error):
        return f"the run ends with {error or 'no exception'}, not {trace.error}"
    return None
