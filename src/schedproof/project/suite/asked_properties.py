"""The properties that a model asks for: terms of the named ones, and those of the user's own."""

import inspect
from collections.abc import Mapping
from typing import Any

from schedproof.kernel.cpython.strict_predicates import named
from schedproof.project.suite.imports import UserCode
from schedproof.project.suite.located_toml import Entry
from schedproof.project.suite.references import resolve
from schedproof.project.suite.services import names_object, takes_object
from schedspec.machine import Always, Eventually, Property
from schedspec.moment import Monitor
from schedspec.properties import NAMED_PROPERTIES

OWN_TABLES = ("invariants", "eventually", "monitors")


def read_terms(table: Entry) -> dict[str, Any]:
    """From a table such as `[bounded-wait]`, the keyword arguments of that property."""
    parameters = _parameters(table.keys[-1])
    if not parameters:
        raise table.error(f"'{table.name}' has no terms. List it under properties.")
    table.allow(parameters)
    return {
        entry.keys[-1]: {key: each.integer(0) for key, each in by_class(entry).items()}
        if table.name == "bounded-wait" and isinstance(entry.value, dict)
        else entry.integer(0)
        for entry in table.entries()
    }


def missing_term(name: str, terms: Mapping[str, Any]) -> str | None:
    required = (key for key, each in _parameters(name).items() if each.default is each.empty)
    return next((key for key in required if key not in terms), None)


def default_terms(name: str) -> dict[str, Any]:
    parameters = _parameters(name) if name in NAMED_PROPERTIES else {}
    return {key: each.default for key, each in parameters.items() if type(each.default) is int}


def by_class(table: Entry) -> dict[int, Entry]:
    found: dict[int, Entry] = {}
    for entry in table.entries():
        key = entry.keys[-1]
        if not (key.isascii() and key.removeprefix("-").isdigit() and len(key) < 20):
            raise entry.error(
                f"the keys of [{table.name}] are classes of jobs, and '{key}' is not a number"
            )
        if found.setdefault(int(key), entry) is not entry:
            raise entry.error(f"[{table.name}] names the class {int(key)} twice")
    return found


def own_property(code: UserCode, entry: Entry, *, of_service: bool = False) -> Property | Monitor:
    table = entry.keys[0]

    def of_state(each: Entry) -> Any:
        each.text()
        found = resolve(code, each)
        reads_object = of_service and takes_object(found) and not names_object(found)
        return predicate(code, each, "state", *["service"] * reads_object)

    if table == "invariants":
        return Always(of_state(entry))
    if table == "monitors":
        found = resolve(code, entry)
        if not isinstance(found, Monitor):
            raise entry.error(f"'{entry.text()}' is not a schedspec.Monitor")
        return _monitor(found, entry)
    if not isinstance(entry.value, dict):
        return Eventually(of_state(entry))
    entry.allow(("goal", "after"))
    goal, after = entry.require("goal", 'goal = "checks.py:is_idle"'), entry.get("after")
    return Eventually(of_state(goal), of_state(after) if after else None)


def _monitor(monitor: Monitor, entry: Entry) -> Monitor:
    """One that cannot be called is bad input and no violation."""
    error, observe = monitor.error, monitor.observe
    if not (isinstance(error, type) and issubclass(error, Exception)):
        raise entry.error(f"the first argument of '{entry.text()}' must be an exception class")
    try:
        inspect.signature(observe).bind("moment", "memory")
    except (TypeError, ValueError) as cause:
        wanted = f"must be a function of (moment, memory): {type(cause).__name__}: {cause}"
        raise entry.error(
            f"the `observe` of '{entry.text()}', {named(observe)}, {wanted}"
        ) from None
    return monitor


def predicate(code: UserCode, entry: Entry, *arguments: str) -> Any:
    entry.text()
    found = resolve(code, entry)
    try:
        inspect.signature(found).bind(*arguments)
    except (TypeError, ValueError):
        wanted = ", ".join(arguments)
        raise entry.error(f"'{entry.value}' must be a function of ({wanted})") from None
    return found


def _parameters(name: str) -> dict[str, inspect.Parameter]:
    parameters = inspect.signature(NAMED_PROPERTIES[name]).parameters
    return {key: each for key, each in parameters.items() if each.kind is each.KEYWORD_ONLY}
