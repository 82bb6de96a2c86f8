"""Bounded model checking: when induction fails, is there a real run that shows why?"""

from collections.abc import Collection

from schedproof.kernel.findings import Run
from schedproof.kernel.induction.machines.draining import stalls
from schedproof.kernel.induction.machines.encoding import Encoding
from schedproof.kernel.induction.machines.induction import breaks, unbroken
from schedproof.kernel.ir.types import BOOL
from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.conversion import to_python
from schedproof.kernel.logic.shapes import fits, trimmed
from schedproof.kernel.logic.solver import Sat, Unknown, solve
from schedproof.kernel.logic.terms import Expr
from schedproof.kernel.logic.values import Value
from schedproof.kernel.replay.judge import judge
from schedspec.machine import Always, Drains

_RLIMIT = 8_000_000
_RLIMIT_BEYOND_SCOPE = 1_000_000


def search(encoding: Encoding, names: Collection[str]) -> dict[str, Run]:
    """A shortest violation, confirmed in CPython, for those properties that have a short one."""
    machine, programs = encoding.machine, encoding.programs
    start, starts = encoding.start()
    state, path = start, [starts.true]
    events: list[Value] = []
    rlimit = _RLIMIT_BEYOND_SCOPE if encoding.family else _RLIMIT
    pending, found = list(names), {}

    def attempt(name: str, bad: Expr) -> None:
        answer = solve([*path, bad], rlimit=rlimit, deadline=encoding.deadline)
        if isinstance(answer, Sat):
            run = Run(
                to_python(programs.state, start, answer.value)
                if encoding.family
                else machine.initial,
                tuple(to_python(programs.event, event, answer.value) for event in events),
            )
            if judge(machine, name, run, beyond_scope=encoding.family):
                found[name] = run
        if name in found or isinstance(answer, Unknown):
            pending.remove(name)

    for name in list(pending):
        if isinstance(rule := machine.properties[name], Always):
            attempt(name, t.not_(encoding.call(rule.predicate, BOOL, start).true))
    while pending and len(events) < 2 * encoding.longest + 6:
        path.append(unbroken(encoding, state))
        for name in list(pending):
            if isinstance(rule := machine.properties[name], Drains):
                attempt(name, stalls(encoding, rule, state))
        events.append(encoding.one_of(encoding.events()))
        move = encoding.move(state, events[-1])
        for name in list(pending):
            if not isinstance(machine.properties[name], Drains):
                attempt(name, breaks(encoding, move, name))
        if found and encoding.family:
            break  # one run beyond the scope is warning enough
        if any(not isinstance(machine.properties[name], Drains) for name in found):
            pending = [name for name in pending if not isinstance(machine.properties[name], Drains)]
        path += [move.happens, fits(move.step.value, encoding.longest)]
        state = trimmed(move.step.value, encoding.longest)
    return found
