"""Bounded model checking: when induction fails, is there a real run that shows why?"""

from collections.abc import Collection
from functools import partial

from schedproof.kernel.findings import Run
from schedproof.kernel.induction.machines.draining import settles
from schedproof.kernel.induction.machines.encoding import Encoding
from schedproof.kernel.ir.types import BOOL, INT
from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.bounded_values import fits, trimmed
from schedproof.kernel.logic.solver import Answer, solve
from schedproof.kernel.logic.terms import Term
from schedproof.kernel.logic.values import to_python
from schedproof.kernel.replay.judge import judge
from schedspec.machine import Always, Drains

_RLIMIT = 8_000_000
_RLIMIT_BEYOND_SCOPE = 1_000_000


def search(encoding: Encoding, names: Collection[str]) -> dict[str, Run]:
    """A shortest violation, confirmed in CPython, for those properties that have a short one."""
    machine, programs = encoding.machine, encoding.programs
    start, starts = encoding.start()
    state, path = start, [starts.true]
    events: list[Term] = []
    rlimit = _RLIMIT_BEYOND_SCOPE if encoding.family else _RLIMIT
    pending, found = list(names), {}

    def attempt(name: str, bad: Term) -> None:
        answer, model = solve([*path, bad], rlimit, encoding.deadline)
        if answer is Answer.SAT:
            run = Run(
                to_python(programs.state, start, model) if encoding.family else machine.initial,
                tuple(to_python(programs.event, event, model) for event in events),
            )
            if judge(machine, name, run, beyond_scope=encoding.family):
                found[name] = run
        if name in found or answer is Answer.UNKNOWN:
            pending.remove(name)

    for name in list(pending):
        if isinstance(rule := machine.properties[name], Always):
            attempt(name, t.not_(encoding.call(rule.predicate, BOOL, start).true))
    while pending and len(events) < 2 * encoding.longest + 6:
        path.append(encoding.unbroken(state))
        for name in list(pending):
            if isinstance(rule := machine.properties[name], Drains):
                attempt(name, _stalls(encoding, rule, state))
        events.append(encoding.one_of(encoding.events()))
        move = encoding.transition(state, events[-1])
        for name in list(pending):
            if not isinstance(machine.properties[name], Drains):
                attempt(name, encoding.breaks(move, name))
        if found and encoding.family:
            break  # one run beyond the scope is warning enough
        if any(not isinstance(machine.properties[name], Drains) for name in found):
            pending = [name for name in pending if not isinstance(machine.properties[name], Drains)]
        path += [move.happens, fits(programs.state, move.step.value, encoding.longest)]
        state = trimmed(move.step.value, encoding.longest)
    return found


def _stalls(encoding: Encoding, rule: Drains, state: Term) -> Term:
    """That two ticks from `state` make no headway. Only a replay can tell if none ever will."""
    work = encoding.live if rule.work is None else partial(encoding.call, rule.work, INT)
    return t.and_(encoding.tick(state).happens, t.not_(settles(encoding, work, state)))
