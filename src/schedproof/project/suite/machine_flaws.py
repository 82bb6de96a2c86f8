"""What is wrong with a machine that a user made, in words that follow its name."""

from typing import Any

from schedproof.kernel.cpython.liveness_marks import is_tick
from schedproof.kernel.cpython.structure import exact
from schedproof.project.suite.late_binding import same_by_late_binding
from schedproof.project.suite.own_monitors import properties_as_written
from schedspec import Machine
from schedspec.machine import Assumption, Liveness, NeverRaises, Property


def late_binding_flaw(one: str, other: str) -> str:
    return (
        f"has the properties '{one}' and '{other}', which say the same, since a function sees only "
        "the last value of a loop's variable. Bind it with a default argument, as in "
        "`lambda state, cap=cap: ...`"
    )


def flaw_in_properties(machine: Machine[Any, Any]) -> str | None:
    """One by which a property would be passed over."""
    for name, wanted in machine.properties.items():
        if not isinstance(wanted, Property):
            return (
                f"has a property '{name}' that is no Always, NeverRaises, Drains, "
                "EveryJobLeaves, Eventually or NeverSpins"
            )
        error = wanted.error if isinstance(wanted, NeverRaises) else Exception
        if not (isinstance(error, type) and issubclass(error, BaseException)):
            return f"has a property '{name}' whose error is not one exception class"
    names = same_by_late_binding(properties_as_written(machine))
    return late_binding_flaw(*names) if names else None


def flaw_in(machine: Machine[Any, Any]) -> str | None:
    if len(machine.events) == 0:
        return "has no events, so there would be nothing to check"
    if not machine.properties:
        return "has no properties, so there would be nothing to check"
    for part in ("step", "enabled", "live", "identity", "waits", "job_class"):
        if not callable(getattr(machine, part)):
            return f"has a '{part}' that is not a function"
    if machine.identity is id:
        return "has `id` as its `identity`, but a job's address does not last from state to state"
    try:
        hash((machine.initial, *machine.events))
    except TypeError as error:
        return f"needs immutable states and events, such as frozen dataclasses or tuples ({error})"
    if machine.tick is not None and not any(is_tick(machine, e) for e in machine.events):
        return "has a tick that is not among its events"
    ticks = (event for event in machine.events if is_tick(machine, event))
    if twin := [event for event in ticks if exact(event) != exact(machine.tick)]:
        return f"has an event, {twin[0]!r}, that equals its tick but differs from it"
    if flaw := flaw_in_properties(machine):
        return flaw
    for name, wanted in machine.properties.items():
        if not isinstance(name, str) or not name:
            return f"has a property whose name, {name!r}, is not a word"
        if isinstance(wanted, Liveness) and machine.tick is None:
            return f"needs a tick, for the property '{name}'"
    blamed: dict[type, str] = {}
    for name, wanted in machine.properties.items():
        if not isinstance(wanted, NeverRaises):
            continue
        if (first := blamed.setdefault(wanted.error, name)) != name:
            return (
                f"names {wanted.error.__name__} in both '{first}' and '{name}', "
                "but an exception counts against one property only"
            )
    for words, assumed in machine.assumptions.items():
        if not isinstance(words, str) or not words or not isinstance(assumed, Assumption):
            return f"has an assumption {words!r} that is no AgainAndAgain or FinitelyOften"
    for part in ("repairs", "cost"):
        if not (getattr(machine, part) is None or callable(getattr(machine, part))):
            return f"has a '{part}' that is not a function"
    return None
