"""Whether a machine is a function of its state and event, as every verdict assumes.

The scan sees code that no short run reaches, and the runs see what the scan cannot name.
"""

import random
import sys
from collections.abc import Callable, Hashable
from typing import Any

from schedproof.kernel.any_machine import AnyMachine, Event, State
from schedproof.kernel.cpython.failure import NotDeterministic
from schedproof.kernel.cpython.finite_system import CHANGES_STATE, SET_ORDER, hidden_input
from schedproof.kernel.cpython.guarded_code import GuardedCode
from schedproof.kernel.cpython.hidden_inputs import HiddenInputScan
from schedproof.kernel.cpython.lasting import Lasting
from schedproof.kernel.cpython.outside import is_for_files
from schedproof.kernel.cpython.random_runs import random_event, steps_along
from schedproof.kernel.cpython.reads import ReadLog
from schedproof.kernel.cpython.state_keys import StateKeys
from schedproof.kernel.cpython.stepper import Step, Stepper
from schedproof.kernel.cpython.structure import IDS, Slot, briefly, exact, map_leaves

_RUNS, _EVENTS = 4, 24
_SECONDS = 0.3  # the engines report a hang, so there is no need to wait long for one here
_RENUMBERINGS: tuple[Callable[[int], int], ...] = (lambda n: 7 * n + 7, lambda n: 3 * n + 5)


class Purity:
    """To be made before any of the machine's code has run."""

    def __init__(self, machine: AnyMachine) -> None:
        scan = HiddenInputScan(machine)
        self._lasting = Lasting(scan, globals_too=True)
        self._read_log = ReadLog()
        try:
            cause = next(iter(scan.complaints), None) or self._observed(machine, scan)
        except NotDeterministic as error:
            cause = str(error)
        self.objection = _in_words(cause)
        """Why the machine is not deterministic, or None if nothing shows that."""

    def later_objection(self) -> str | None:
        """Compiled code takes data for constants, and an engine's own runs may have changed it."""
        return _in_words(self._lasting.change())

    @property
    def doubt(self) -> str:
        """Why a search is only a sample, as of the last look for an objection."""
        return self._lasting.doubt or self._read_log.files.change() or ""

    def _observed(self, machine: AnyMachine, scan: HiddenInputScan) -> str | None:
        lasting = self._lasting
        # A file that these first steps write just once would look constant to the search.
        has_files = any(is_for_files(value) for _, value in scan.named)
        needs_guards = scan.names_hidden_input or lasting.may_grow or has_files
        cause = (self._guarded_walk(machine) if needs_guards else None) or _walk(machine)
        return lasting.change() or lasting.stale_cache() or cause

    def _guarded_walk(self, machine: AnyMachine) -> str | None:
        """Passing a clock around is fine, as is telling objects apart by `id`. Runs show more."""
        with GuardedCode(machine, self._read_log, self._lasting):
            _walk(machine)
        return self._read_log.read and hidden_input(self._read_log.read)


def impurity(machine: AnyMachine) -> str | None:
    return Purity(machine).objection


def _in_words(cause: str | None) -> str | None:
    return cause and f"not deterministic: {cause}"


def _walk(machine: AnyMachine) -> str | None:
    draw = random.Random(0)
    with Stepper(machine, seconds=_SECONDS, snapshot=_snapshot) as stepper:
        for run in range(_RUNS if machine.events else 0):
            events = (random_event(machine, draw, 0.25 + 0.1 * run) for _ in range(_EVENTS))
            before = _snapshot(machine.initial)
            for state, event, step in steps_along(stepper, events):
                if step and step.hung:
                    return None
                if _snapshot(state) != before:
                    return CHANGES_STATE
                if _result(step, _snapshot) != _result(stepper.advance(state, event), _snapshot):
                    return f"{briefly(event)} gave two different results in the same state"
                if stepper.is_tick(event) and _depends_on_set_order(stepper, state, event, step):
                    return SET_ORDER
                before = _snapshot(step.state if step and not step.ended else state)
    return None


def _result(step: Step | None, view: Callable[[Any], object]) -> object:
    return step and (step.broken, step.raised, view(step.state))


def _depends_on_set_order(stepper: Stepper, state: State, event: Event, step: Step | None) -> bool:
    read_log = ReadLog()
    keys = StateKeys(read_log, lambda slot: True, sys.maxsize, ranked=True)
    stepper.advance(keys.thaw(keys.freeze(state)), event)
    if read_log.read or not read_log.hashed:
        return False
    results = [
        _result(stepper.advance(_renumbered(state, number), event), keys.freeze)
        for number in _RENUMBERINGS
    ]
    return any(result != _result(step, keys.freeze) for result in results)


def _renumbered(state: State, number: Callable[[int], int]) -> State:
    def change(leaf: Any, slot: Slot) -> Any:
        is_id = slot.role == "serial" and slot.series == IDS
        return number(leaf) if is_id and type(leaf) is int and leaf >= 0 else leaf

    return State(map_leaves(state, change))


def _snapshot(value: Any) -> Hashable:
    try:
        if isinstance(value, dict):
            return exact(dict(value))
        return exact(list(value) if hasattr(value, "append") else value)
    except RecursionError:  # it holds itself
        return None
