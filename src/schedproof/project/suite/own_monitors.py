"""A user's monitor must only watch, and must object only by raising."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from schedproof.kernel.cpython.failure import MachineFault
from schedproof.kernel.cpython.reach.homes import closure_of
from schedproof.kernel.cpython.strict_predicates import named
from schedproof.kernel.python.intrinsics import unshared
from schedspec import Machine
from schedspec.machine import NeverRaises, Objection
from schedspec.moment import Moment, Monitor, as_declared, monitors_of, muted, watching


def monitors_in(machine: Machine[Any, Any]) -> tuple[Monitor, ...]:
    """Those that `base_machine` gave it."""
    step = machine.step
    return monitors_of(step.keywords.get("watch")) if isinstance(step, partial) else ()


def with_strict_monitors(
    machine: Machine[Any, Any], heeds: Callable[[str], bool] = lambda name: True
) -> Machine[Any, Any]:
    """A monitor whose name `heeds` refuses is muted."""
    rules = machine.properties
    names = {rule.error: name for name, rule in rules.items() if isinstance(rule, NeverRaises)}

    def strict(monitor: Monitor) -> Monitor:
        name = names.get(monitor.error)
        if issubclass(monitor.error, Objection):
            monitor = _only_watching(monitor, f" '{name}'" if name else "")
        return monitor if name is None or heeds(name) else muted(monitor)

    if not (monitors := monitors_in(machine)):
        return machine
    watch, _ = watching(list(map(strict, monitors)))
    return replace(machine, step=partial(machine.step, watch=watch))  # type: ignore[call-arg]


def as_written(observe: Any) -> Any:
    """The function that the user gave a monitor, without all that was wrapped around it."""
    is_wrapper = getattr(observe, "__module__", "") in (__name__, Monitor.__module__)
    inner = closure_of(observe).get("observe") if is_wrapper else None
    return observe if inner is None else as_written(inner)


def properties_as_written(machine: Machine[Any, Any]) -> dict[str, Any]:
    """With each of the user's monitors in place of the `NeverRaises` that stands for it."""
    written: dict[type, Monitor] = {
        each.error: replace(each, error=as_declared(each.error), observe=as_written(each.observe))
        for each in monitors_in(machine)
        if issubclass(each.error, Objection)
    }
    return {
        name: written.get(rule.error, rule) if isinstance(rule, NeverRaises) else rule
        for name, rule in machine.properties.items()
    }


def _only_watching(monitor: Monitor, title: str) -> Monitor:
    """It gets its own copy of all that the tick made, so it changes no run and no other monitor."""
    observe, forgets = monitor.observe, monitor.memory is None
    complaint = f"{named(as_written(observe))}, the monitor{title}, " + (
        "has no memory but returned a value. Give it a first one, as in Monitor(..., memory=0)"
        if forgets
        else "returned a verdict where its next memory belongs"
    )
    complaint += ". To object, it must raise its error"
    error = as_declared(monitor.error)
    keeps_flag = isinstance(monitor.memory, bool)
    keeps_number = isinstance(monitor.memory, int | float)

    def watch(moment: Moment, memory: Any) -> Any:
        recalled = unshared(moment.after.memory)
        copy = replace(
            moment,
            state=replace(moment.state, memory=recalled),
            holders=list(moment.holders),
            working=list(moment.working),
            after=replace(moment.after, memory=recalled),
        )
        answer = observe(copy, memory)
        is_flag, is_text = isinstance(answer, bool), isinstance(answer, str)
        is_verdict = (is_flag and not keeps_flag) or (is_text and keeps_number)
        is_verdict = is_verdict or answer is error or isinstance(answer, Exception)
        if answer is not None if forgets else is_verdict:
            raise MachineFault(complaint)
        return answer

    return replace(monitor, observe=watch)
