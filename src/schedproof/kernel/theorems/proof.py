"""The two ways in which a theorem comes to be `proved`, or to hold for short sequences."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from schedproof.kernel.findings import Finding, Options, Verdict
from schedproof.kernel.induction.claims import Claim, LoopProof, Obligation
from schedproof.kernel.induction.functions import LoopGuesses, prove
from schedproof.kernel.ir import Program, Unsupported
from schedproof.kernel.ir.joins import parts
from schedproof.kernel.ir.types import Seq, Type
from schedproof.kernel.logic.certificate import certify
from schedproof.kernel.logic.smtlib import script
from schedproof.kernel.logic.solver import clock
from schedproof.kernel.python import record, recording
from schedproof.kernel.theorems.domains import defaults_left_out, input_type, limits_of
from schedproof.kernel.theorems.statement import Theorem
from schedproof.kernel.theorems.trial import Inputs, Trial, listed
from schedproof.kernel.theorems.unrolled import Unrolled


class Shown(NamedTuple):
    """The proof of one theorem from those that it uses, and the code that it is about."""

    theorem: Theorem
    obligations: Sequence[Obligation]
    programs: Sequence[Program]


class Proofs:
    """The `witness` meets the premises in CPython, so that no proof is vacuous.

    What is `shown` already is not proved again, and what is proved here is added to it.
    """

    def __init__(self, trial: Trial, witness: Inputs, options: Options, shown: list[Shown]) -> None:
        if not trial.meets_premises(witness):
            raise trial.theorem.error("the witness does not meet the premises")
        self._theorem, self._options, self._shown = trial.theorem, options, shown
        self.notes = (f"the premises are met by {listed(witness)}",)

    def by_induction(self, guesses: LoopGuesses, seconds: float) -> Finding | Obligation:
        """`proved`, or what could not be shown."""
        deadline, obligations = clock() + seconds, list[Obligation]()
        # The proof of a theorem that is used is a part of this, so no verdict rests on another's.
        for theorem in self._theorem.with_those_used():
            owner = "" if theorem is self._theorem else f", in the proof of {theorem.name}"
            if shown := next((each for each in self._shown if each.theorem is theorem), None):
                record(shown.programs)
            else:
                with recording() as programs:
                    outcome = prove(claim_of(theorem), guesses, deadline - clock())
                if failed := outcome.failed:
                    return replace(failed, title=failed.title + owner)
                self._shown.append(shown := Shown(theorem, outcome.obligations, programs))
            obligations += (replace(x, title=x.title + owner) for x in shown.obligations)
        return self._proved((x.title, x.script) for x in obligations)

    def by_unrolling(self, unrolled: Unrolled) -> Finding:
        theorem = self._theorem
        assert unrolled.theorem is theorem and unrolled.holds
        if not (has_sequences(theorem) or theorem.lemmas or theorem.loops):
            # With no sequence among the inputs, exact unrolling leaves nothing out.
            goals = {"no input fails": unrolled.fails, "the unrolling is exact": unrolled.unsure}
            return self._proved((title, script([bad])) for title, bad in goals.items())
        held = finding_for(theorem, Verdict.HOLDS, limit=limit_of(unrolled))
        return replace(held, notes=self.notes)

    def _proved(self, scripts: Iterable[tuple[str, str]]) -> Finding:
        notes, warnings = certify(self._theorem.name, scripts, self._options)
        proved = finding_for(self._theorem, Verdict.PROVED)
        return replace(proved, notes=self.notes + notes, warnings=warnings)


def limit_of(unrolled: Unrolled) -> str:
    return f", sequences of at most {unrolled.longest} items" * has_sequences(unrolled.theorem)


def has_sequences(theorem: Theorem) -> bool:
    return any(map(_has_sequence, types_of(theorem).values()))


def claim_of(theorem: Theorem) -> Claim:
    loops = [
        LoopProof(x.function, x.number - 1, x.invariants, x.ranking, x.lemmas, x.where)
        for x in theorem.loops
    ]
    given, lemmas, then = theorem.premises, theorem.lemmas, theorem.then
    uses = list(map(claim_of, theorem.uses))
    return Claim(theorem.about, types_of(theorem), given, lemmas, then, loops, uses)


def types_of(theorem: Theorem) -> dict[str, Type]:
    return {name: input_type(hint) for name, hint in theorem.hints.items()}


def _has_sequence(type_: Type) -> bool:
    return isinstance(type_, Seq) or any(map(_has_sequence, parts(type_)))


def finding_for(
    theorem: Theorem, verdict: Verdict, *, limit: str = "", reason: str = ""
) -> Finding:
    scope = f"any {', '.join(theorem.hints)}" if theorem.hints else "no input"
    if theorem.given:
        names = (
            each.__name__.replace("<lambda>", f"the premise on line {each.__code__.co_firstlineno}")
            for each in theorem.given
        )
        scope += f" with {', '.join(names)}"
    with suppress(Unsupported):
        limits = [each for hint in theorem.hints.values() for each in limits_of(hint)]
        limits += defaults_left_out(theorem.about, theorem.hints)
        limit += "".join(f"; {each}" for each in dict.fromkeys(limits))
    return Finding(
        property=theorem.name, verdict=verdict, engine="prove", scope=scope + limit, reason=reason
    )
