"""Machines that never leave their first state, as when `step` knows none of the events."""

from schedproof.kernel.any_machine import AnyMachine
from schedproof.kernel.cpython.stepper import Stepper
from schedproof.kernel.cpython.structure import exact


def nothing_enabled(machine: AnyMachine) -> str | None:
    with Stepper(machine) as stepper:
        if stepper.inspect(machine.initial).ended or machine.tick is not None:
            return None
        if any(stepper.advance(machine.initial, event) for event in machine.events):
            return None
    return "no event is enabled in the initial state, so nothing was checked"


def note_on_standstill(machine: AnyMachine) -> str | None:
    """It may be meant, since a `step` that only checks each event needs no state."""
    with Stepper(machine) as stepper:
        first = stepper.ask(exact, machine.initial)
        for event in machine.events:
            step = stepper.advance(machine.initial, event)
            if step and (step.ended or stepper.ask(exact, step.state) != first):
                return None
    return "no event changes the initial state, so the machine's own runs reach no other"
