"""One try at a machine's properties, in its own scope or for its whole family."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from schedproof.guessing.prove.model_checking import search
from schedproof.guessing.sampling.walks import walk
from schedproof.guessing.templates.bounded import candidates
from schedproof.guessing.templates.state_tables import tables
from schedproof.kernel import ir
from schedproof.kernel.findings import Run
from schedproof.kernel.induction.machines.draining import drains
from schedproof.kernel.induction.machines.encoding import Encoding
from schedproof.kernel.induction.machines.induction import Induction, Undecided
from schedproof.kernel.induction.machines.programs import Programs
from schedproof.kernel.ir.types import BOOL
from schedproof.kernel.logic.conversion import from_python
from schedproof.kernel.logic.evaluator import TooLarge
from schedproof.kernel.logic.shapes import longest_in, parts
from schedproof.kernel.logic.terms import Expr, Terms
from schedproof.kernel.replay.judge import judge
from schedspec.machine import Always, Drains, NeverRaises

MOST_ITEMS = 8
_MOST_DEPTH = 40
_MOST_SAMPLES = 500
_RUNS_TO_DRAIN = 6
_NOT_INDUCTIVE = "no invariant was found that makes this inductive"


class Attempt:
    """The name None stands for "no exception that no property names"."""

    def __init__(
        self, programs: Programs, names: Sequence[str], *, family: bool, seed: int, deadline: float
    ) -> None:
        machine = self.machine = programs.machine
        rules = machine.properties
        self.safety = [None, *(n for n in rules if isinstance(rules[n], Always | NeverRaises))]
        self.liveness = [name for name in names if isinstance(rules[name], Drains)]
        self.proved: set[str | None] = set()
        self.obligations: list[tuple[str, list[Expr]]] = []
        self.covers_model = not family
        self.reason = _NOT_INDUCTIVE
        self.walks = walk(machine, family=family, seed=seed)
        states = self.walks.states
        self.samples = [
            from_python(programs.state, state)
            for state in (machine.initial, *states[:: 1 + len(states) // _MOST_SAMPLES])
        ]
        longest = max(machine.max_live or 1, *map(longest_in, self.samples))
        self.encoding = Encoding(
            programs=programs,
            terms=Terms(),
            family=family,
            longest=longest,
            depth=longest + 2,
            deadline=deadline,
        )
        self.runs: dict[str, Run] = {}
        for name, run in self.walks.broken.items():
            if name is not None:
                self._confirm(name, run)

    @property
    def uncut(self) -> bool:
        """No run ends early."""
        return self.proved.issuperset(self.safety)

    def induct(self) -> None:
        goals = [name for name in self.safety if name not in self.walks.broken]
        try:
            for rich in (False, True):
                if self._induct(goals, rich):
                    return
        except Undecided as error:
            self.reason = f"{error} at {self.encoding.longest} items a sequence"
        except TooLarge:
            self.reason = "the step is too large to unroll"

    def refute(self, names: Sequence[str]) -> None:
        pending = [name for name in names if name not in self.proved]
        for name in pending:
            for run in self.walks.finished[:_RUNS_TO_DRAIN] if name in self.liveness else ():
                self._confirm(name, run)
        skipped = [*self.runs, *(self.liveness if self.walks.broken else ())]
        pending = [name for name in pending if name not in skipped]
        if self.encoding.family and (self.runs or self.reason != _NOT_INDUCTIVE):
            return
        if pending and self.encoding.longest <= MOST_ITEMS:
            with suppress(TooLarge):
                self.runs |= search(self.encoding, pending)

    def _confirm(self, name: str, run: Run) -> None:
        if name not in self.runs and judge(
            self.machine, name, run, beyond_scope=self.encoding.family
        ):
            self.runs[name] = run

    def _induct(self, goals: list[str | None], rich: bool) -> bool:
        """Whether there is nothing left that a stronger invariant could give."""
        induction = self._exact_induction(rich)
        if induction is None:
            return False
        try:
            if not self.covers_model:
                self.covers_model = induction.covers_model(replace(self.encoding, family=False))
            for name in goals:
                if name not in self.proved and induction.safe(name):
                    self.proved.add(name)
            for name in self.liveness if self.uncut else ():
                rule = self.machine.properties[name]
                assert isinstance(rule, Drains)
                if name not in self.proved and drains(induction, name, rule):
                    self.proved.add(name)
        finally:
            self.obligations += induction.obligations
        return self.proved.issuperset([*goals, *(self.liveness if self.uncut else ())])

    def _exact_induction(self, rich: bool) -> Induction | None:
        """An inductive invariant under which the bounds of the encoding lose nothing."""
        encoding, state_type = self.encoding, self.encoding.programs.state
        samples = [tables(state_type, sample, encoding.programs.read) for sample in self.samples]
        guesses = candidates(samples, self._constants(), rich=rich, closed=not encoding.family)
        self.reason = f"the state holds sequences of more than {MOST_ITEMS} items"
        while encoding.longest <= min(MOST_ITEMS, self.encoding.longest + 2):
            induction = Induction(encoding)
            guesses = induction.infer(guesses)
            gap = induction.gap()
            if gap is None:
                self.reason = _NOT_INDUCTIVE
                return induction
            limit, self.reason = gap
            if limit == "longest":
                encoding = replace(encoding, longest=encoding.longest + 1)
            elif limit == "depth" and 2 * encoding.depth <= _MOST_DEPTH and not encoding.family:
                encoding = replace(encoding, depth=2 * encoding.depth)
            else:
                break
        return None

    def _constants(self) -> set[int]:
        """The numbers in the model and in the source, where a bound is likely to lie."""
        machine, programs = self.machine, self.encoding.programs
        found: list[Any] = [machine.max_live]
        if not self.encoding.family:
            found += [part for _, part in parts(self.encoding.initial)]
        for event in machine.events:
            found += [part for _, part in parts(from_python(programs.event, event))]
        sources = [programs.of(machine.step, 2, programs.state)]
        sources.append(programs.of(machine.enabled, 2, BOOL))
        for rule in machine.properties.values():
            if isinstance(rule, Always):
                sources.append(programs.of(rule.predicate, 1, BOOL))
        for statement in ir.walk([program.body for program in sources]):
            if isinstance(statement, ir.Let):
                found += [arg.value for arg in statement.args if isinstance(arg, ir.Const)]
        return {number for number in found if type(number) is int}
