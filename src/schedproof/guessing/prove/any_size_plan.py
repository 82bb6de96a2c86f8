"""Which proofs for any size to try, and in what order."""

from collections.abc import Iterator, Mapping
from functools import cache, partial
from typing import Any, NamedTuple

from schedproof.guessing.templates.forgotten_lists import hard_lists, has_unknowns
from schedproof.kernel.findings import Finding, Verdict
from schedproof.kernel.induction.machines.any_size import Less, can_be_apart
from schedproof.kernel.induction.machines.programs import Programs
from schedproof.kernel.ir import Call, Program, Raise, Statement, Unsupported, walk
from schedproof.kernel.python.lowering.foreign_keys import allowing_foreign_keys
from schedproof.kernel.python.marked_calls import marking
from schedspec.machine import Machine


class Try(NamedTuple):
    programs: Programs
    names: list[str]
    less: Less | None = None
    share: float = 1.0
    """Of the time that is left."""
    is_brief: bool = False
    """The further guesses are not tried, since with features they take minutes."""


def plan(programs: Programs, step: Program, findings: Mapping[str, Finding]) -> Iterator[Try]:
    """Each is chosen by what `findings` says after the one before."""
    machine, hard = programs.machine, hard_lists(step)
    assert machine.family is not None
    rules, is_elaborate = machine.properties, machine.family.is_elaborate
    by_contract = cache(partial(_by_contract, machine))

    def left(*errors: type[BaseException]) -> list[str]:
        names = [name for name in findings if findings[name].verdict is not Verdict.PROVED]
        return [name for name in names if not errors or getattr(rules[name], "error", 0) in errors]

    def in_contract() -> list[str]:
        is_wanted = any(can_be_apart(rules[name]) for name in left())
        return left(*marked[1]) if is_wanted and (marked := by_contract()) else []

    is_plain = not hard and not has_unknowns(step)
    if is_plain and is_elaborate and left(Exception) and (marked := by_contract()):
        yield Try(marked[0], left(Exception) + in_contract(), Less(hard), is_brief=True)
    if left() and not has_unknowns(step) and not (is_elaborate and left() == in_contract()):
        yield Try(programs, left(), share=0.5 if hard or is_elaborate else 1.0)
    if (names := in_contract()) and (marked := by_contract()):
        yield Try(marked[0], names, Less(hard, names), is_brief=is_elaborate)
    names = [name for name in left() if can_be_apart(rules[name])]
    if names and not (is_plain and by_contract()):
        yield Try(programs, names, Less(hard, names))


def _by_contract(machine: Machine[Any, Any]) -> tuple[Programs, set[type[BaseException]]] | None:
    """With the call that accepts the policy's answer marked, and what that call may raise."""
    if machine.family is None or (accepts := machine.family.accepts) is None:
        return None
    try:
        with marking({accepts: [None] * accepts.__code__.co_argcount}), allowing_foreign_keys():
            programs = Programs(machine)
            step = programs.of(machine.step, 2, programs.state)
    except Unsupported:
        return None
    calls: list[Statement] = [each for each in walk([step.body]) if isinstance(each, Call)]
    errors = {each.error for each in walk(calls) if isinstance(each, Raise)}
    return (programs, errors) if errors else None
