"""From a theorem to its verdict: try it, prove it, and failing that refute it."""

import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

from schedproof.guessing.prove.diagnosis import MOST_RUNS, explain, false_step, line_of
from schedproof.guessing.sampling.theorem_inputs import by_size, plainest, samples, shrink, size_of
from schedproof.kernel.cpython.watchdog import Watchdog
from schedproof.kernel.crosscheck import vouched
from schedproof.kernel.findings import Finding, InternalFault, Options, Verdict
from schedproof.kernel.induction.claims import Claim, LoopProof, Obligation, Outcome
from schedproof.kernel.ir import Unsupported
from schedproof.kernel.ir.joins import parts
from schedproof.kernel.ir.types import Seq, Type
from schedproof.kernel.logic.certificate import certify
from schedproof.kernel.logic.conversion import WrongType, from_python
from schedproof.kernel.logic.evaluator import TooLarge
from schedproof.kernel.logic.shapes import longest_in
from schedproof.kernel.logic.smtlib import script
from schedproof.kernel.logic.solver import OutOfTime, Sat, Unsat
from schedproof.kernel.python import recording
from schedproof.kernel.theorems.bounded import Lowered, Unrolled
from schedproof.kernel.theorems.domains import input_type, limits_of
from schedproof.kernel.theorems.statement import Theorem
from schedproof.kernel.theorems.trial import Counterexample, Inputs, Stuck, Trial, listed

_LONGEST = 4
_EXAMPLES = 20
_LONGEST_WITNESS = 12
_LARGEST_TRIED = 100_000  # the watchdog cannot stop a built-in, as in sum(range(n))


@dataclass(frozen=True)
class Settled:
    finding: Finding
    counterexample: Counterexample | None = None


def check(theorem: Theorem, options: Options) -> Settled:
    for loop in theorem.loops:
        line_of(theorem, loop)
    try:
        with recording() as programs, Watchdog() as watchdog:
            settler = _Settler(Trial(theorem, watchdog), options)
            settled = settler.settle()
        examples = (
            value for inputs in settler.tried[::-1][:_EXAMPLES] for value in inputs.values()
        )
        return replace(settled, finding=vouched([settled.finding], programs, examples)[0])
    except (Unsupported, Stuck) as error:
        reason = str(error)
    except OutOfTime:
        reason = f"the time budget of {options.seconds:g} s ran out; raise it"
    return Settled(_finding(theorem, Verdict.UNKNOWN, reason=reason))


def small_results(theorem: Theorem, count: int) -> Iterator[object]:
    """What the function gives on some fixed inputs that meet the premises."""
    results: list[object] = []
    with Watchdog() as watchdog, suppress(Unsupported):
        trial = Trial(theorem, watchdog)
        for inputs in islice(filter(trial.meets_premises, samples(_types(theorem), 0)), count):
            try:
                results.append(trial.call(theorem.about, inputs, tuple(theorem.hints)))
            except Exception as error:
                results.append(type(error).__name__)
                if isinstance(error, Stuck):
                    break
    return iter(results)


def claim_of(theorem: Theorem) -> Claim:
    """With nothing inferred for a loop whose invariants it states."""
    loops = [
        LoopProof(x.function, x.number - 1, x.invariants, x.ranking, x.lemmas)
        for x in theorem.loops
    ]
    given, lemmas, then = theorem.premises, theorem.lemmas, theorem.then
    return Claim(theorem.about, _types(theorem), given, lemmas, then, loops, infer=False)


def _types(theorem: Theorem) -> dict[str, Type]:
    return {name: input_type(hint) for name, hint in theorem.hints.items()}


def _has_sequence(type_: Type) -> bool:
    return isinstance(type_, Seq) or any(map(_has_sequence, parts(type_)))


def _finding(theorem: Theorem, verdict: Verdict, *, limit: str = "", reason: str = "") -> Finding:
    scope = f"any {', '.join(theorem.hints)}" if theorem.hints else "no input"
    if theorem.given:
        names = (
            each.__name__.replace("<lambda>", f"the premise on line {each.__code__.co_firstlineno}")
            for each in theorem.given
        )
        scope += f" with {', '.join(names)}"
    with suppress(Unsupported):
        limits = (each for hint in theorem.hints.values() for each in limits_of(hint))
        limit += "".join(f"; {each}" for each in dict.fromkeys(limits))
    return Finding(
        property=theorem.name, verdict=verdict, engine="prove", scope=scope + limit, reason=reason
    )


class _Settler:
    def __init__(self, trial: Trial, options: Options) -> None:
        self.trial, self.theorem, self.options = trial, trial.theorem, options
        self.deadline = time.monotonic() + options.seconds
        self.types = _types(self.theorem)
        self.sized = any(map(_has_sequence, self.types.values()))
        self.covered = 0
        """Z3 has ruled out a counterexample with sequences of up to this many items."""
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
            return Settled(_finding(self.theorem, Verdict.UNKNOWN, reason=reason))
        outcome = self.prove()
        if outcome.failed is not None:
            return self.without_proof(outcome.failed, witness)
        return self.proved(((each.title, each.script) for each in outcome.obligations), witness)

    def proved(self, scripts: Iterable[tuple[str, str]], witness: Inputs) -> Settled:
        theorem = self.theorem
        notes, warnings = certify(theorem.name, scripts, self.options)
        notes = (f"the premises are met by {listed(witness)}", *notes)
        return Settled(replace(_finding(theorem, Verdict.PROVED), notes=notes, warnings=warnings))

    def prove(self) -> Outcome:
        from schedproof.kernel.induction.prover import prove

        claim = claim_of(self.theorem)
        self.options.progress("proving for any size")
        # The rest of the time is for finding out why a proof failed.
        deadline = self.deadline - (self.deadline - time.monotonic()) / 4
        try:
            # Inference is slow, and a script that states invariants may have stated them all.
            outcome = prove(claim, deadline - time.monotonic())
            if outcome.proved or not claim.loops:
                return outcome
            return prove(replace(claim, infer=True), deadline - time.monotonic())
        except Unsupported as error:
            return Outcome([Obligation("", proved=False, reason=str(error))])

    def without_proof(self, failed: Obligation, witness: Inputs) -> Settled:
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
        if found is None and self.covered < (_LONGEST if self.sized else 1):
            found = self.first_counterexample(by_size(self.types))
        if found is not None:
            return self.violated(found)
        if self.covered and not (self.sized or theorem.lemmas or theorem.loops):
            # With no sequence among the inputs, exact unrolling leaves nothing out.
            unrolled = Unrolled(self.lowered, 1, self.deadline)
            goals = {"no input fails": unrolled.fails, "the unrolling is exact": unrolled.unsure}
            return self.proved([(name, script([bad])) for name, bad in goals.items()], witness)
        runs.sort(key=self.size)
        wrong = false_step(self.trial, self.lowered.about, runs)
        reason = explain(failed, wrong, min(len(runs), MOST_RUNS))
        limit = f", sequences of at most {self.covered} items" if self.sized else ""
        notes = [f"the premises are met by {listed(witness)}"]
        if self.covered >= max(min(map(self.length, runs)), 1):
            if theorem.expected is not Verdict.PROVED:
                finding = _finding(theorem, Verdict.HOLDS, limit=limit)
                return Settled(replace(finding, notes=(*notes, reason)))
            notes.append(f"Z3 shows by unrolling that there is no counterexample{limit}")
        finding = _finding(theorem, Verdict.UNKNOWN, reason=reason)
        return Settled(replace(finding, notes=tuple(notes)))

    def first_counterexample(self, candidates: Iterable[Inputs]) -> Counterexample | None:
        for inputs in candidates:
            if time.monotonic() > self.deadline:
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
        return Settled(_finding(self.theorem, Verdict.VIOLATED, reason=reason), found)

    def size(self, inputs: Inputs) -> int:
        return sum(size_of(type_, inputs[name]) for name, type_ in self.types.items())

    def length(self, inputs: Inputs) -> int:
        return longest_in(tuple(from_python(self.types[n], inputs[n]) for n in self.types))

    def witness(self) -> Inputs | None:
        """An input that meets the premises in CPython, and has some items if it can."""
        if self.theorem.witness is not None:
            return self.tried[-1]
        if self.tried:
            short = (inputs for inputs in self.tried if self.length(inputs) in (2, 3))
            return plainest(self.trial, next(short, self.tried[0]))
        with suppress(TooLarge):
            for longest in (_LONGEST, _LONGEST_WITNESS):
                unrolled = Unrolled(self.lowered, longest, self.deadline)
                found = unrolled.smallest(unrolled.premises, small=False)
                if found is not None and self.trial.meets_premises(found):
                    return plainest(self.trial, found)
        return None

    def refute(self) -> Counterexample | None:
        """The counterexample with the shortest sequences, and among those the least numbers."""
        any_numbers = True
        with suppress(TooLarge):
            for longest in range(1, _LONGEST + 1 if self.sized else 2):
                self.options.progress(f"unrolling for sequences of {longest}")
                unrolled = Unrolled(self.lowered, longest, self.deadline)
                inputs = unrolled.smallest(unrolled.fails, small=True)
                if inputs is None and any_numbers:
                    answer = unrolled.ask(unrolled.fails)
                    if isinstance(answer, Sat):
                        inputs = unrolled.smallest(unrolled.fails, small=False)
                    any_numbers = isinstance(answer, Unsat)
                    if any_numbers and isinstance(unrolled.ask(unrolled.unsure), Unsat):
                        self.covered = longest
                if inputs is not None:
                    return self.confirmed(inputs)
        return None

    def confirmed(self, inputs: Inputs) -> Counterexample:
        if found := self.trial.counterexample(inputs):
            return found
        raise InternalFault(
            f"'{self.theorem.name}' fails in Z3 but not in CPython: {listed(inputs)}"
        )
