"""From a theorem to its verdict: try it, prove it, and failing that refute it."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

from schedproof.guessing.prove.diagnosis import MOST_RUNS, explain, false_step, line_of
from schedproof.guessing.sampling.theorem_inputs import by_size, plainest, samples, shrink, size_of
from schedproof.guessing.templates.loops import MIXED, STATED_ALONE, WITH_INFERENCE
from schedproof.kernel.cpython.watchdog import Watchdog
from schedproof.kernel.crosscheck import vouched
from schedproof.kernel.findings import Finding, InternalFault, Options, Verdict
from schedproof.kernel.induction.claims import Obligation
from schedproof.kernel.induction.conditions.unrolling import TooLarge
from schedproof.kernel.ir import Unsupported
from schedproof.kernel.ir.records import within
from schedproof.kernel.ir.types import INT, Seq, Type, Union
from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.bounded_values import longest_in, parts
from schedproof.kernel.logic.solver import Answer, OutOfTime, clock
from schedproof.kernel.logic.terms import ZERO, Term
from schedproof.kernel.logic.values import WrongType, from_python, to_python
from schedproof.kernel.python import recording
from schedproof.kernel.theorems.proof import (
    Proofs,
    Shown,
    finding_for,
    has_sequences,
    limit_of,
    types_of,
)
from schedproof.kernel.theorems.statement import Theorem, title
from schedproof.kernel.theorems.trial import Counterexample, Inputs, Stuck, Trial, data_of, listed
from schedproof.kernel.theorems.unrolled import Lowered, Unrolled

_SMALL = 8
_LONGEST = 4
_EXAMPLES = 20
_LONGEST_WITNESS = 12
_KEYED = (set, frozenset, dict)
_LARGEST_TRIED = 100_000  # the watchdog cannot stop a built-in, as in sum(range(n))


@dataclass(frozen=True)
class Settled:
    finding: Finding
    counterexample: Counterexample | None = None


def check(theorem: Theorem, options: Options, shown: list[Shown] | None = None) -> Settled:
    """Checks that are given one list as `shown` share the proofs of the theorems that they use."""
    for each in theorem.with_those_used():
        for loop in each.loops:
            line_of(each, loop)
    data = data_of([theorem])
    try:
        with recording() as programs, Watchdog() as watchdog:
            settler = _Settler(Trial(theorem, watchdog), options, [] if shown is None else shown)
            settled = settler.settle()
        examples = (
            value for inputs in settler.tried[::-1][:_EXAMPLES] for value in inputs.values()
        )
        (finding,) = vouched([settled.finding], programs, examples)
        if finding.verdict in (Verdict.PROVED, Verdict.HOLDS):
            finding = replace(finding, warnings=(*finding.warnings, *settler.slips()))
        if settled.counterexample or not (change := data.change()):
            return replace(settled, finding=finding)
        reason = f"not deterministic: {change}"
    except (Unsupported, Stuck) as error:
        reason = str(error)
    except OutOfTime:
        reason = f"the time budget of {options.seconds:g} s ran out; raise it"
    return Settled(finding_for(theorem, Verdict.UNKNOWN, reason=reason))


def small_results(theorem: Theorem, count: int) -> Iterator[object]:
    """What the function gives on some fixed inputs that meet the premises."""
    results: list[object] = []
    with Watchdog() as watchdog, suppress(Unsupported):
        trial = Trial(theorem, watchdog)
        for inputs in islice(filter(trial.meets_premises, samples(types_of(theorem), 0)), count):
            try:
                results.append(trial.call(theorem.about, inputs, tuple(theorem.hints)))
            except Exception as error:
                results.append(type(error).__name__)
                if isinstance(error, Stuck):
                    break
    return iter(results)


def _has_keys(type_: Type) -> bool:
    return isinstance(type_, Seq) and type_.cls in _KEYED


class _Settler:
    def __init__(self, trial: Trial, options: Options, shown: list[Shown]) -> None:
        self.shown = shown
        self.trial, self.theorem, self.options = trial, trial.theorem, options
        self.deadline = clock() + options.seconds
        self.types = types_of(self.theorem)
        self.longest = _LONGEST if has_sequences(self.theorem) else 1
        self.covered: Unrolled | None = None
        """The longest unrolling in which Z3 has ruled out a counterexample."""
        self.tried = list(filter(trial.meets_premises, samples(self.types, options.seed)))
        if (witness := self.theorem.witness) is not None:
            self.tried.append({name: witness[name] for name in self.types})
            try:
                self.length(self.tried[-1])
            except (WrongType, Unsupported) as error:
                raise self.theorem.error(f"in the witness, {error}") from None
            if not trial.meets_premises(witness):
                raise self.theorem.error("the witness does not meet the premises")

    @cached_property
    def lowered(self) -> Lowered:
        return Lowered(self.theorem, self.types)

    def settle(self) -> Settled:
        if found := self.first_counterexample(self.tried):
            return self.violated(found)
        witness = self.witness()
        if witness is not None and (failed := self.trial.counterexample(witness)):
            return self.violated(failed)
        if witness is None:
            reason = "no input was found that meets the premises; give one as `witness`"
            return Settled(finding_for(self.theorem, Verdict.UNKNOWN, reason=reason))
        proofs = Proofs(self.trial, witness, self.options, self.shown)
        if isinstance(outcome := self.prove(proofs), Finding):
            return Settled(outcome)
        return self.without_proof(proofs, outcome, witness)

    def slips(self) -> Iterator[str]:
        """An input for which a premise raises does not meet it, so a typo narrows the theorem."""
        for premise, error in self.trial.slips.items():
            yield f"inputs are left out for which the premise {title(premise)} raises {error}"

    def prove(self, proofs: Proofs) -> Finding | Obligation:
        self.options.progress("proving for any size")
        # The rest of the time is for finding out why a proof failed.
        deadline = self.deadline - (self.deadline - clock()) / 4
        try:
            # Inference is slow, and a script that states invariants may have stated them all.
            outcome = proofs.by_induction(STATED_ALONE, deadline - clock())
            loops = (loop for each in self.theorem.with_those_used() for loop in each.loops)
            is_stated = any(loop.invariants for loop in loops)
            for guesses in (WITH_INFERENCE, MIXED) if is_stated else ():
                if isinstance(outcome, Obligation):
                    later = proofs.by_induction(guesses, deadline - clock())
                    outcome = later if clock() < deadline else outcome
            return outcome
        except Unsupported as error:
            return Obligation("", proved=False, reason=str(error))

    def without_proof(self, proofs: Proofs, failed: Obligation, witness: Inputs) -> Settled:
        theorem = self.theorem
        runs = [witness, *self.tried]
        if failed.values.keys() >= self.types.keys():
            suggested = {name: failed.values[name] for name in self.types}
            with suppress(WrongType, Unsupported):
                self.length(suggested)
                if self.size(suggested) <= _LARGEST_TRIED and self.trial.meets_premises(suggested):
                    runs.insert(0, suggested)
        found = self.first_counterexample(runs)
        with suppress(Unsupported, OutOfTime):
            found = found or self.refute()
        covered = self.covered.longest if self.covered else 0
        if found is None and covered < self.longest:
            found = self.first_counterexample(by_size(self.types))
        if found is not None:
            return self.violated(found)
        held = proofs.by_unrolling(self.covered) if self.covered else None
        if held and held.verdict is Verdict.PROVED:
            return Settled(held)
        runs.sort(key=self.size)
        wrong = false_step(self.trial, runs) if failed.title else None
        reason, notes = explain(failed, wrong, min(len(runs), MOST_RUNS)), [*proofs.notes]
        if held and self.covered and covered >= min(map(self.length, runs)):
            if theorem.expected is not Verdict.PROVED:
                return Settled(replace(held, notes=(*notes, reason)))
            limit = limit_of(self.covered)
            notes.append(f"Z3 shows by unrolling that there is no counterexample{limit}")
        finding = finding_for(theorem, Verdict.UNKNOWN, reason=reason)
        return Settled(replace(finding, notes=tuple(notes)))

    def first_counterexample(self, candidates: Iterable[Inputs]) -> Counterexample | None:
        for inputs in candidates:
            if clock() > self.deadline:
                raise OutOfTime
            if found := self.trial.counterexample(inputs):
                return found
        return None

    def violated(self, found: Counterexample) -> Settled:
        with suppress(Stuck, OutOfTime):
            found = shrink(self.trial, self.types, found)
            smaller = by_size(self.types, self.size(found.inputs))
            found = self.first_counterexample(smaller) or found
        reason = found.story.partition("\n")[0]
        return Settled(finding_for(self.theorem, Verdict.VIOLATED, reason=reason), found)

    def size(self, inputs: Inputs) -> int:
        return sum(size_of(type_, inputs[name]) for name, type_ in self.types.items())

    def length(self, inputs: Inputs) -> int:
        return longest_in(t.record(*(from_python(self.types[n], inputs[n]) for n in self.types)))

    def witness(self) -> Inputs | None:
        """An input that meets the premises in CPython, and has some items if it can."""
        if self.theorem.witness is not None:
            return self.tried[-1]
        if self.tried:
            short = (inputs for inputs in self.tried if self.length(inputs) in (2, 3))
            return plainest(self.trial, next(short, self.tried[0]))
        with suppress(TooLarge, RecursionError):
            for longest in (_LONGEST, _LONGEST_WITNESS):
                unrolled = Unrolled(self.lowered, longest, self.deadline)
                found = self.smallest(unrolled, unrolled.premises, small=False)
                if found is not None and self.trial.meets_premises(found):
                    return plainest(self.trial, found)
        return None

    def refute(self) -> Counterexample | None:
        """The counterexample with the shortest sequences, and among those the least numbers."""
        any_numbers = True
        with suppress(TooLarge, RecursionError):
            for longest in range(1, self.longest + 1):
                self.options.progress(f"unrolling for sequences of {longest}")
                unrolled = Unrolled(self.lowered, longest, self.deadline)
                inputs = self.smallest(unrolled, unrolled.fails, small=True)
                if inputs is None and any_numbers:
                    if unrolled.can_fail is Answer.SAT:
                        inputs = self.smallest(unrolled, unrolled.fails, small=False)
                    any_numbers = unrolled.can_fail is Answer.UNSAT
                    if unrolled.holds:
                        self.covered = unrolled
                if inputs is not None:
                    return self.confirmed(inputs)
        return None

    def smallest(self, unrolled: Unrolled, condition: Term, *, small: bool) -> Inputs | None:
        """An input that satisfies `condition`, with the least sum of magnitudes that Z3 finds.

        With `small` numbers only, nonlinear arithmetic is decidable.
        """
        inside = [x for name, of in self.types.items() for x in parts(of, unrolled.inputs[name])]
        sizes = [
            t.ite(there, t.maximum(-part, part) if type_ is INT else part.args[0], ZERO)
            for there, type_, part in inside
            if type_ is INT or isinstance(type_, Seq | Union)
        ]
        if small:
            condition = t.and_(condition, *(t.le(size, t.number(_SMALL)) for size in sizes))
        total, least, (answer, best) = sum(sizes, ZERO), 0, unrolled.ask(condition)
        if answer is not Answer.SAT:
            return None
        while least < (most := best(total)):
            middle = (least + most - 1) // 2
            answer, model = unrolled.ask(condition, t.le(total, t.number(middle)))
            if answer is Answer.UNKNOWN:
                break
            best, least = (model, least) if answer is Answer.SAT else (best, middle + 1)
        found = {name: to_python(self.types[name], x, best) for name, x in unrolled.inputs.items()}
        # Keys that differ for Z3 may be one key in Python, as 1 and True are. That is no input.
        keys = (t.ite(there, x.args[0], ZERO) for there, of, x in inside if _has_keys(of))
        held = (len(each) for each in within([*found.values()]) if type(each) in _KEYED)
        return found if sum(held) == best(sum(keys, ZERO)) else None

    def confirmed(self, inputs: Inputs) -> Counterexample:
        if found := self.trial.counterexample(inputs):
            return found
        raise InternalFault(
            f"'{self.theorem.name}' fails in Z3 but not in CPython: {listed(inputs)}"
        )
