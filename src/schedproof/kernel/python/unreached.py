"""Code outside the subset costs nothing if it is never reached.

An engine then gets programs that give up at each obstacle. The search moves to CPython if it gets
to one, and a proof must show that no run does, so nothing rests on the guess that is made here.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from random import Random

from schedproof.kernel.any_machine import AnyMachine
from schedproof.kernel.ir import Program, Unsupported
from schedproof.kernel.ir.interpreter import Interpreter, Misfit, NoAnswer, Raised, to_plain
from schedproof.kernel.python import lower, tolerating
from schedproof.kernel.python.hints import event_type, state_type

_RUNS, _STEPS = 20, 8


@contextmanager
def tolerating_unreached_code(machine: AnyMachine) -> Iterator[None]:
    """Unless some short runs reach it already, when trying would only cost time."""

    @cache
    def seems_unreached() -> bool:
        with tolerating(lambda: True), suppress(Unsupported, NoAnswer, Misfit):
            types = state_type(machine), event_type(machine)
            run_briefly(machine, lower(machine.step, types, types[0]))
            return True
        return False

    with tolerating(seems_unreached):
        yield


def run_briefly(machine: AnyMachine, program: Program) -> None:
    """Random runs of the IR of the machine's step. Raises `NoAnswer` if one gives up."""
    types = [param.type for param in program.params]
    step, random = Interpreter(program), Random(0)
    for _ in range(_RUNS):
        state = to_plain(types[0], machine.initial)
        with suppress(Raised):
            for _ in range(_STEPS):
                ticks = machine.tick is not None and random.random() < 0.5
                event = machine.tick if ticks else random.choice(machine.events)
                state = step([state, to_plain(types[1], event)])
