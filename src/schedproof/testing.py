"""Hypothesis state machines over a model or a machine, for use in your own pytest files.

from schedproof.testing import state_machine

TestPolicy = state_machine("models/my-policy.toml").TestCase
"""

import os
import sys
import warnings
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from pathlib import Path
from typing import Any

from hypothesis import Phase, note, settings
from hypothesis.stateful import RuleBasedStateMachine

from schedproof.explain.story.telling import story
from schedproof.explain.terminal import Terminal
from schedproof.guessing.fuzz.campaign import VACUOUS, cut_short, why_unknown
from schedproof.guessing.fuzz.random_run import RandomRun, Tally
from schedproof.guessing.fuzz.state_machine import Move, Player, base_settings, rules_for
from schedproof.guessing.shrinking.shrinker import shrink
from schedproof.inputs import nearest
from schedproof.kernel.cpython.liveness_marks import is_liveness
from schedproof.kernel.cpython.purity import impurity
from schedproof.kernel.cpython.replacements import note_on_swaps
from schedproof.kernel.cpython.standstill import note_on_standstill
from schedproof.kernel.cpython.stepper import Stepper
from schedproof.kernel.replay.violation import Violation
from schedproof.project.suite.assembly import assemble, heeding
from schedproof.project.suite.machine_flaws import flaw_in_properties
from schedproof.project.suite.model import read_model
from schedproof.project.suite.slips import slips_of_machine, slips_of_model
from schedspec import EveryJobLeaves, Machine, NeverRaises

__all__ = ["Inconclusive", "PropertyViolated", "state_machine"]

_STORY_WIDTH = 88
_TRIAL_RUNS = 100
_NO_ASSERTS = "python -O drops the asserts in the machine's code, so they are not checked"
_Code = AbstractContextManager[object]
"""Is entered while a model's code runs, so that an import in it finds what `verify` finds."""


class _Account:
    """Shrinks and tells a violation when first asked, which Hypothesis does for the last only."""

    def __init__(self, machine: Machine[Any, Any], code: _Code, violation: Violation) -> None:
        self._machine, self._code, self._violation = machine, code, violation

    @cached_property
    def shrunk(self) -> Violation:
        with self._code:
            return shrink(self._machine, self._violation)

    def __repr__(self) -> str:
        shrunk = self.shrunk
        with self._code:
            return "\n" + Terminal(_STORY_WIDTH).render(story(self._machine, shrunk)) + "\n"


class PropertyViolated(AssertionError):
    """A run breaks the property `name`. In a lasso, `events[loop:]` repeat for ever."""

    name: str
    _account: _Account

    @property
    def events(self) -> tuple[Any, ...]:
        return self._account.shrunk.run.events

    @property
    def loop(self) -> int | None:
        return self._account.shrunk.run.loop


class Inconclusive(AssertionError):
    """A run could not be checked to its end, and that is no pass."""


def state_machine(
    subject: Machine[Any, Any] | str | os.PathLike[str], properties: Sequence[str] | None = None
) -> type[RuleBasedStateMachine]:
    """A state machine that fails where `subject`, a machine or a model file, breaks a property.

    It checks all properties unless some are named, whatever verdicts a model expects.
    """
    if isinstance(properties, str):
        properties = [properties]
    if isinstance(properties, Mapping) and any(properties.values()):
        raise ValueError(
            "`properties` takes only names. Put terms and properties of your own in the subject"
        )
    model = None if isinstance(subject, Machine) else read_model(Path(subject))
    asked = model.properties if model and properties is None else properties

    def heeds(name: str) -> bool:
        """An invariant that nobody asked about would end runs, and so hide the others."""
        return asked is None or name in asked

    if isinstance(subject, Machine):
        if flaw := flaw_in_properties(subject):
            raise ValueError(f"the machine {flaw}")
        notes = [_NO_ASSERTS] if sys.flags.optimize else []
        notes += slips_of_machine(subject)
        (machine, observers), code = heeding(subject, heeds), None
        default = tuple(machine.properties)
    else:
        assert model is not None
        with assemble(model, also=properties or (), heeds=heeds) as assembly:
            machine, observers, code = assembly.machine, assembly.observers, assembly.code
            notes = list(slips_of_model(assembly, str(subject)))
        # As in `verify`, a model's `properties` cannot leave out an exception of the step.
        faults = [n for n, rule in machine.properties.items() if isinstance(rule, NeverRaises)]
        unlisted = (name for name in faults if name not in (*assembly.properties, *observers))
        default = (*assembly.properties, *unlisted)
    names = default if properties is None else tuple(properties)
    for name in names:
        if name not in machine.properties:
            hint = nearest(name, dict.fromkeys([*machine.properties, *observers]))
            raise ValueError(f"unknown property {name!r}. {hint}")
    if not names or not machine.events:
        raise ValueError("there is no property or no event, so nothing would be checked")
    for each in notes:
        warnings.warn(each, stacklevel=2)
    rules = rules_for(machine, _Referee(machine, code or nullcontext(), names).start)
    # The explain phase would take a minute to point at lines of this tool.
    phases = [phase for phase in settings().phases if phase is not Phase.explain]
    rules.TestCase.settings = base_settings(phases=phases)
    return rules


class _Referee:
    def __init__(self, machine: Machine[Any, Any], code: _Code, properties: Sequence[str]) -> None:
        self._machine, self._code, self._properties = machine, code, properties
        self._gap = ""
        with code:
            self._impurity = impurity(machine)
        # Hypothesis tells failures apart by type and line. With one type for each property,
        # shrinking cannot slip from one to another.
        self._errors = {
            name: type("PropertyViolated", (PropertyViolated,), {"__module__": __name__})
            for name in machine.properties
        }

    def start(self) -> Player:
        if obstacle := self._impurity or self._vacuity:
            raise Inconclusive(obstacle)
        for doubt in self._doubts:
            warnings.warn(doubt, stacklevel=1)
        stepper, tally = Stepper(self._machine), Tally()
        with self._code, stepper:
            trial = RandomRun(stepper, self._properties, tally)

        def play(move: Move) -> None:
            with self._code, stepper:
                move(trial)
            self._judge(tally)

        self._judge(tally)
        return play

    @cached_property
    def _doubts(self) -> list[str]:
        machine = self._machine
        rules = [machine.properties[name] for name in self._properties]
        with self._code:
            found = [note_on_standstill(machine)]
            if any(isinstance(rule, EveryJobLeaves) for rule in rules):
                found.append(note_on_swaps(machine, of_records=True))
        return [doubt for doubt in found if doubt]

    @cached_property
    def _vacuity(self) -> str | None:
        """Why no run checks some property. One of Hypothesis's runs is too short to tell."""
        tally = Tally()
        with self._code, Stepper(self._machine) as stepper:
            for seed in range(_TRIAL_RUNS):
                trial = RandomRun(stepper, self._properties, tally)
                trial.wander(seed)
                trial.survey(seed)
                whys = {name: why_unknown(self._machine, tally, name) for name in self._properties}
                idle = [f"{name}: {why}" for name, why in whys.items() if why.startswith(VACUOUS)]
                if not idle or not tally.found.keys().isdisjoint(self._properties):
                    return None
                if any(end.failure and end.failure.hung for end in tally.endings):
                    break
        return idle[0]

    def _judge(self, tally: Tally) -> None:
        __tracebackhide__ = True
        for name in self._properties:
            if name in tally.found:
                raise self._error(tally.found[name])
        for name, doubt in tally.doubts.items():
            raise Inconclusive(f"{name}: {doubt}")
        if tally.endings and any(is_liveness(self._machine, name) for name in self._properties):
            end = tally.endings[0]
            cause = f"a violation of {end.broken}" if end.broken else end.failure
            raise Inconclusive(f"liveness cannot be checked while runs are cut short by {cause}")
        if tally.endings:
            # The first words are kept, so that pytest shows them once.
            self._gap = self._gap or cut_short(tally)
            warnings.warn(f"{self._gap}, and what would follow is not checked", stacklevel=1)

    def _error(self, violation: Violation) -> PropertyViolated:
        name = violation.property
        error: PropertyViolated = self._errors[name](f"{name} is violated")
        error.name, error._account = name, _Account(self._machine, self._code, violation)
        note(error._account)
        return error
