"""One try at a machine's properties, in its own scope or for its whole family."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from schedproof.guessing.prove.model_checking import search
from schedproof.guessing.sampling.walks import walk
from schedproof.guessing.templates.bounded import candidates, rankings
from schedproof.guessing.templates.tables import tables
from schedproof.kernel import ir
from schedproof.kernel.findings import Run
from schedproof.kernel.induction.conditions.unrolling import TooLarge
from schedproof.kernel.induction.houdini import Undecided
from schedproof.kernel.induction.machines.bounded import BoundedInduction, BoundedProof
from schedproof.kernel.induction.machines.encoding import Encoding
from schedproof.kernel.induction.machines.invariants import Candidate
from schedproof.kernel.induction.machines.programs import Programs
from schedproof.kernel.ir.types import BOOL
from schedproof.kernel.logic.bounded_values import longest_in, parts
from schedproof.kernel.logic.values import from_python
from schedproof.kernel.replay.judge import judge
from schedspec.machine import Always, Drains

MOST_ITEMS = 8
_MOST_DEPTH = 40
_MOST_SAMPLES = 500
_RUNS_TO_DRAIN = 6
_NOT_INDUCTIVE = "no invariant was found that makes this inductive"


class Attempt:
    def __init__(
        self, programs: Programs, names: Sequence[str], *, family: bool, seed: int, deadline: float
    ) -> None:
        machine = self.machine = programs.machine
        self.liveness = [name for name in names if isinstance(machine.properties[name], Drains)]
        self.proof = BoundedProof(machine, family)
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
            family=family,
            longest=longest,
            depth=longest + 2,
            deadline=deadline,
        )
        self.runs: dict[str, Run] = {}
        for name, run in self.walks.broken.items():
            if name is not None:
                self._confirm(name, run)

    def induct(self) -> None:
        programs, proof = self.encoding.programs, self.proof
        goals = [name for name in proof.safety if name not in self.walks.broken]
        seen, constants = tables(programs.state, self.samples, programs.read), self._constants()
        try:
            for rich in (False, True):
                guesses = candidates(seen, constants, rich=rich, closed=not proof.family)
                if induction := self._exact_induction(guesses):
                    induction.extend(proof, [*goals, *self.liveness], rankings(seen[0]))
                    if proof.shown.issuperset([*goals, *(self.liveness if proof.uncut else ())]):
                        return  # A stronger invariant could give nothing more.
        except Undecided as error:
            self.reason = f"{error} at {self.encoding.longest} items a sequence"
        except (TooLarge, RecursionError):
            self.reason = "the step is too large to unroll"

    def refute(self, names: Sequence[str]) -> None:
        pending = [name for name in names if name not in self.proof.shown]
        for name in pending:
            for run in self.walks.finished[:_RUNS_TO_DRAIN] if name in self.liveness else ():
                self._confirm(name, run)
        skipped = [*self.runs, *(self.liveness if self.walks.broken else ())]
        pending = [name for name in pending if name not in skipped]
        if self.encoding.family and (self.runs or self.reason != _NOT_INDUCTIVE):
            return
        if pending and self.encoding.longest <= MOST_ITEMS:
            with suppress(TooLarge, RecursionError):
                self.runs |= search(self.encoding, pending)

    def _confirm(self, name: str, run: Run) -> None:
        if name not in self.runs and judge(
            self.machine, name, run, beyond_scope=self.encoding.family
        ):
            self.runs[name] = run

    def _exact_induction(self, guesses: Sequence[Candidate]) -> BoundedInduction | None:
        """An inductive invariant under which the bounds of the encoding lose nothing."""
        encoding = self.encoding
        self.reason = f"the state holds sequences of more than {MOST_ITEMS} items"
        while encoding.longest <= min(MOST_ITEMS, self.encoding.longest + 2):
            induction = BoundedInduction(encoding, guesses)
            if induction.gap is None:
                self.reason = _NOT_INDUCTIVE
                return induction
            guesses, (limit, self.reason) = induction.invariant, induction.gap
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
            found += [part.data for *_, part in parts(programs.state, self.encoding.initial)]
        for event in (from_python(programs.event, each) for each in machine.events):
            found += [part.data for *_, part in parts(programs.event, event)]
        sources = [programs.of(machine.step, 2, programs.state)]
        sources.append(programs.of(machine.enabled, 2, BOOL))
        for rule in machine.properties.values():
            if isinstance(rule, Always):
                sources.append(programs.of(rule.predicate, 1, BOOL))
        for statement in ir.walk([program.body for program in sources]):
            if isinstance(statement, ir.Let):
                found += [arg.value for arg in statement.args if isinstance(arg, ir.Const)]
        return {number for number in found if type(number) is int}
