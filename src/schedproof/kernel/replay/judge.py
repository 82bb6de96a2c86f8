"""The judge of every counterexample: no engine is believed until its run replays on CPython."""

from schedproof.kernel.any_machine import AnyMachine
from schedproof.kernel.cpython.liveness_marks import is_liveness, repairs_of
from schedproof.kernel.cpython.stepper import Stepper
from schedproof.kernel.cpython.structure import exact
from schedproof.kernel.findings import Run
from schedproof.kernel.replay.growing_run import Walk
from schedproof.kernel.replay.lasso import LoopJudge
from schedproof.kernel.replay.violation import Violation
from schedspec.machine import Drains

_LAPS_TO_SETTLE = 40
_TICKS_TO_SETTLE = 2000


def judge(
    machine: AnyMachine, property: str, run: Run, *, beyond_scope: bool = False
) -> Violation | None:
    """How `run` violates `property`, or None if it does not or that cannot be shown.

    The violation's own run stops at the fault, or goes round the loop until it really repeats.
    """
    if not is_run_of(machine, run, beyond_scope):
        return None
    with Stepper(machine, beyond_scope=beyond_scope) as stepper:
        walk = Walk(stepper, run.initial)
        walk.follow(run.events)
        if walk.skipped:
            return None
        if not is_liveness(machine, property):
            return walk.broken() if walk.end and walk.end.broken == property else None
        lassos = LoopJudge(stepper, property)
        if run.loop is not None:
            loop = run.events[run.loop :]
            if violation := lassos.confirm(walk, run.loop):
                return violation
            limit = len(run.events) + _LAPS_TO_SETTLE * len(loop)
            violation = lassos.repeat(walk, loop, limit).violation
            return None if walk.skipped else violation
        if isinstance(machine.properties[property], Drains) and machine.tick is not None:
            draining = [*repairs_of(machine), machine.tick]
            return lassos.repeat(walk, draining, len(run.events) + _TICKS_TO_SETTLE).violation
        return None


def is_run_of(machine: AnyMachine, run: Run, beyond_scope: bool) -> bool:
    """Whether it starts where runs start and uses only the machine's events."""
    if run.loop is not None and not 0 <= run.loop < len(run.events):
        return False
    if beyond_scope:
        return machine.family is not None and bool(machine.family.starts(run.initial))
    own = {id(event) for event in machine.events}
    copies = [exact(event) for event in run.events if id(event) not in own]
    events = [exact(event) for event in machine.events] if copies else []
    return exact(run.initial) == exact(machine.initial) and all(e in events for e in copies)
