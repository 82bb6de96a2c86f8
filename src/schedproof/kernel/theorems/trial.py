"""A theorem tried on one input, in CPython. Nothing else may call an input a counterexample."""

from collections.abc import Iterable, Mapping
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, TypeAlias

from schedproof.kernel.cpython.failure import describe
from schedproof.kernel.cpython.hidden_inputs import HiddenInputScan
from schedproof.kernel.cpython.lasting import Lasting
from schedproof.kernel.cpython.structure import briefly
from schedproof.kernel.cpython.watchdog import Hang, Watchdog
from schedproof.kernel.findings import SLIPS
from schedproof.kernel.ir.records import map_parts
from schedproof.kernel.theorems.statement import Predicate, Theorem, names_of, title

Inputs: TypeAlias = Mapping[str, Any]
_LONGEST_VALUE = 600


class Stuck(Exception):
    """A call was stopped. It may only be slow, so that settles nothing."""


@dataclass(frozen=True)
class Counterexample:
    inputs: Inputs
    story: str


def data_of(theorems: Iterable[Theorem]) -> Lasting:
    """A proof takes it for constants, so no trial before that proof may have changed it."""
    every = (each for theorem in theorems for each in theorem.with_those_used())
    code = [(each.about, each.given, each.then) for each in every]
    return Lasting(HiddenInputScan(code), globals_too=True)


def listed(values: Inputs) -> str:
    return ", ".join(f"{name} = {_brief(value)}" for name, value in values.items()) or "no input"


def _brief(value: Any) -> str:
    text = briefly(value)
    return text if len(text) <= _LONGEST_VALUE else text[:_LONGEST_VALUE] + "..."


def _copied(value: Any) -> Any:
    """As `deepcopy`, which is too slow to run on every call."""
    if type(value) is int or type(value) is bool:
        return value
    copy = map_parts(value, _copied)
    return deepcopy(value) if copy is value else copy


class Trial:
    """Each call gets its own copy of the input, so predicates see it as it was passed."""

    def __init__(self, theorem: Theorem, watchdog: Watchdog) -> None:
        self.theorem, self._watchdog = theorem, watchdog
        self.slips: dict[Predicate, str] = {}
        """For each premise that has raised one of `SLIPS`, the first that it raised."""

    def call(self, function: Predicate, values: Inputs, names: tuple[str, ...]) -> Any:
        try:
            return self._watchdog.call(function, *(_copied(values[name]) for name in names))
        except Hang as hang:
            raise Stuck(f"{title(function)} {hang} for {listed(values)}") from None

    def objection(self, predicate: Predicate, values: Inputs) -> str | None:
        """Why the predicate is not true, if it is not."""
        try:
            answer = self.call(predicate, values, names_of(predicate))
        except Stuck:
            raise
        except (Exception, SystemExit) as error:
            if isinstance(error, SLIPS) and predicate in self.theorem.given:
                self.slips.setdefault(predicate, describe(error).what)
            return f"raises {describe(error).what}"
        if type(answer) is not bool:
            # A forgotten `return` or `all` would otherwise be always false, or always true.
            raise self.theorem.error(f"{title(predicate)} returns {_brief(answer)}, not a bool")
        return None if answer else "is false"

    def meets_premises(self, inputs: Inputs) -> bool:
        return all(self.objection(premise, inputs) is None for premise in self.theorem.premises)

    def counterexample(self, inputs: Inputs) -> Counterexample | None:
        theorem = self.theorem
        if not self.meets_premises(inputs):
            return None
        call = f"For {listed(inputs)}, {theorem.about.__name__}"
        try:
            result = self.call(theorem.about, inputs, tuple(theorem.hints))
        except Stuck:
            raise
        except (Exception, SystemExit) as error:
            failure = describe(error)
            return Counterexample(inputs, f"{call} raises {failure.what}, at {failure.where}.")
        for conclusion in theorem.then:
            if objection := self.objection(conclusion, {**inputs, "result": result}):
                meaning = (conclusion.__doc__ or "").strip().partition("\n")[0]
                story = f"{call} returns {_brief(result)}.\n{title(conclusion)} {objection}"
                return Counterexample(inputs, story + (f": {meaning}" if meaning else "."))
        return None
