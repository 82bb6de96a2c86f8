"""`step` trusts its events, since a scope makes them. Those of a service come from outside."""

from collections.abc import Iterator
from dataclasses import replace
from enum import Enum
from typing import Any

from schedspec.arrival import refusal
from schedspec.attributes import Attribute
from schedspec.environment import can_happen
from schedspec.events import ATTRIBUTES, Cancel, Crash, Fail, Finish, Recover, Return, Submit, Tick
from schedspec.fitting import flaws_of_request
from schedspec.named import names_in
from schedspec.records import State
from schedspec.rules import Rules


class InvalidEvent(ValueError):
    """The event makes no sense in this state or under these rules. Nothing has changed."""


def validate(state: State, event: object, rules: Rules) -> None:
    for flaw in _flaws(state, event, rules):
        raise InvalidEvent(flaw)


def _flaws(state: State, event: Any, rules: Rules) -> Iterator[str]:
    """Each test counts on those before it, so only the first flaw may be asked for."""
    if type(event) is Submit:
        yield from _of_request(state, event, rules)
    elif type(event) in (Cancel, Finish):
        if type(event.job) is not int or event.position != -1:
            yield f"name the job by its id alone, as in {type(event).__name__}(job=7)"
    elif type(event) in (Fail, Return, Crash, Recover):
        if rules.leases is None:
            yield "workers and the scheduler can fail only under rules with leases"
        node = getattr(event, "node", 0)
        if type(node) is not int or not 0 <= node < len(state.nodes):
            yield f"there is no node {node!r}"
        if isinstance(event, Crash) and rules.reshapes:
            yield "a crash cannot go with partial grants, elastic or growing jobs, or kinds of GPU"
        if not can_happen(state, event):
            yield f"{event} changes nothing: that is how things stand already"
    elif type(event) is not Tick:
        yield f"{event!r:.80} is not an event"


def _of_request(state: State, request: Submit, rules: Rules) -> Iterator[str]:
    for attribute in ATTRIBUTES:
        value = getattr(request, attribute.name)
        if wanted := _lack(attribute, value):
            yield f"a job's {attribute.name} must be {wanted}, not {value!r:.80}"
        if attribute.turns_on and value and not getattr(rules, attribute.turns_on):
            yield f"a job has a {attribute.name}, so set {attribute.turns_on}=True in the rules"
    yield from flaws_of_request(request, rules)
    # Where nothing is rejected, every verdict for any size has the premise that each job fits.
    if not rules.rejects and refusal(state, request, replace(rules, reject_oversized=True)):
        yield "the job could never fit. To have such jobs rejected, set reject_oversized"


def _lack(attribute: Attribute, value: Any) -> str | None:
    """What the value should have been, unless it is that."""
    default, least = attribute.default, attribute.least
    if attribute.record is not None:
        are_amounts = names_in(value) and all(type(each) is int and each >= 0 for each in value)
        if value is None or (are_amounts if attribute.parts else names_in(value)):
            return None
        return f"{attribute.record.__name__}(...)" + " of whole numbers" * bool(attribute.parts)
    if isinstance(default, bool | Enum):
        return None if type(value) is type(default) else f"a {type(default).__name__}"
    is_special = value == default or value in attribute.words.values()
    if type(value) is int and (least is None or value >= least or is_special):
        return None
    return "a whole number" + f" from {least} up" * (least is not None)
