"""Code outside the subset costs nothing if it is never reached.

An engine then gets programs that give up at each obstacle. The search moves to CPython if it gets
to one, and a proof must show that no run does, so nothing rests on the guess that is made here.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from random import Random

from schedproof.kernel.any_machine import AnyMachine
from schedproof.kernel.ir import Unsupported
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
            _run_briefly(machine)
            return True
        return False

    with tolerating(seems_unreached):
        yield


def _run_briefly(machine: AnyMachine) -> None:
    types = state_type(machine), event_type(machine)
    step, random = Interpreter(lower(machine.step, types, types[0])), Random(0)
    for _ in range(_RUNS):
        state = to_plain(types[0], machine.initial)
        with suppress(Raised):
            for _ in range(_STEPS):
                ticks = machine.tick is not None and random.random() < 0.5
                event = machine.tick if ticks else random.choice(machine.events)
                state = step([state, to_plain(types[1], event)])
