"""Proves a claim about a function for lists of any length."""

import ast
import inspect
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from schedproof.inputs import BadInput
from schedproof.kernel import ir
from schedproof.kernel.induction.claims import Claim, ClaimProof, LoopProof, Obligation, Predicate
from schedproof.kernel.induction.conditions.contracts import ByContract, Contracts
from schedproof.kernel.induction.conditions.cuts import (
    KEYS,
    Advice,
    Cut,
    Invariant,
    Moments,
    Variant,
    cut,
)
from schedproof.kernel.induction.conditions.evaluator import Evaluator, LoopRule
from schedproof.kernel.induction.conditions.guessed_loops import LoopTemplates
from schedproof.kernel.induction.conditions.steps import Assume, Exit, Named, Part, Show, Step
from schedproof.kernel.induction.conditions.summaries import (
    evaluate,
    may_be_true,
    summarise,
    unroll,
)
from schedproof.kernel.induction.houdini import UTMOST, Houdini
from schedproof.kernel.ir import Location, Unsupported
from schedproof.kernel.ir.types import BOOL, INT, NEVER, Type
from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.binders import assuming
from schedproof.kernel.logic.solver import OutOfTime, clock
from schedproof.kernel.logic.terms import Term
from schedproof.kernel.logic.values import Symbols
from schedproof.kernel.python import lower
from schedproof.kernel.python.marked_calls import marking

_EARLIER = ("entry_", "old_")


class LoopGuesses(NamedTuple):
    """For a loop that states no invariant, and for one that does."""

    unstated: LoopTemplates
    stated: LoopTemplates | None = None


def prove(claim: Claim, guesses: LoopGuesses, seconds: float) -> ClaimProof:
    """Raises `Unsupported` if the code, or a predicate, is outside the subset or misplaced."""
    deadline = clock() + seconds
    try:
        conditions = _Conditions(claim, guesses, deadline)
        for keyed in (True, False):
            steps, inputs = conditions.steps(keyed), conditions.inputs
            outcome = Houdini(steps, inputs, deadline, UTMOST).outcome()
            if outcome.failed is None or not outcome.failed.title.startswith(KEYS):
                break
    except OutOfTime:
        return ClaimProof([Obligation("the proof ends in time", False, reason="time ran out")])
    except RecursionError:
        raise Unsupported("the function is nested too deeply for a proof for any size") from None
    return outcome


def program_of(claim: Claim) -> ir.Program:
    """With all that an invariant names, even if the result does not depend on it."""
    watched: dict[object, set[str]] = {}
    for proof in claim.loops:
        steps = filter(None, [*proof.invariants, *proof.lemmas, proof.variant])
        names = {name for step in steps for name in _parameters(step)}
        plain = (name.removeprefix(when) for name in names for when in _EARLIER)
        watched.setdefault(proof.function, set()).update(plain)
    with marking({each.function: list(each.params.values()) for each in claim.uses}):
        program = lower(claim.function, list(claim.params.values()), watched=watched)
    called = [each.function for each in ir.walk([program.body]) if isinstance(each, ir.Call)]
    for function in (each.function for each in claim.uses if each.function not in called):
        cause = f"a theorem about `{function.__name__}` is used, but that is never called"
        raise Unsupported(cause, _location(claim.function), "call it, even if only for the proof")
    return program


class _Conditions:
    def __init__(self, claim: Claim, guesses: LoopGuesses, deadline: float) -> None:
        self._claim, self._guesses, self._deadline = claim, guesses, deadline
        self._symbols = Symbols()
        self.inputs: Named = {
            name: (type_, self._symbols.unknown(type_, self._symbols.name(name)))
            for name, type_ in claim.params.items()
        }
        self._program = program_of(claim)
        self._predicates: dict[tuple[Predicate, tuple[Type, ...]], ir.Program] = {}
        self._proofs: dict[ir.Loop, list[LoopProof]] = {}
        for proof in claim.loops:
            for loop in loops_of(proof, self._program):
                self._proofs.setdefault(loop, []).append(proof)

    def steps(self, keyed: bool) -> list[Step]:
        claim, inputs = self._claim, self.inputs
        advisers: list[Advice] = [self._stated, self._inferred]

        def cut_if_advised(evaluator: Evaluator, loop: ir.Loop, at: Term) -> list[Exit] | None:
            return cut(advisers, evaluator, loop, at, keyed=keyed) if loop in self._proofs else None

        rules: list[LoopRule] = [cut_if_advised, unroll, summarise, partial(cut, advisers)]
        contracts = Contracts(self._required, self._ensured)
        evaluator = ByContract(self._symbols, rules, self._deadline, contracts)
        result = evaluator.call(self._program, [value for _, value in inputs.values()])
        outputs = {**inputs, "result": (self._program.result.type, result)}
        late = [lemma for lemma in claim.lemmas if "result" in _parameters(lemma)]
        return [
            Assume([Part(self._assumed(premise, inputs)) for premise in claim.premises]),
            *self._shown("lemma", [each for each in claim.lemmas if each not in late], inputs),
            *evaluator.steps,
            *self._shown("lemma", late, outputs),
            *self._shown("conclusion", claim.conclusions, outputs),
        ]

    def _shown(self, kind: str, predicates: Sequence[Predicate], named: Named) -> list[Step]:
        steps: list[Step] = []
        for predicate in predicates:
            holds, is_defined = self._truth(predicate, named)
            title, stated = _called(kind, predicate), _location(predicate)
            steps += [
                Show(f"{title} holds", [Part(holds)], None, stated, lambda: named),
                Assume([Part(holds)]),
            ]
            if kind == "conclusion":
                parts = [Part(is_defined)]
                steps.append(Show(f"{title} raises nothing", parts, None, stated, lambda: named))
        return steps

    def _used(self, call: ir.Call, args: Sequence[Term]) -> Iterator[tuple[Claim, Named]]:
        for used in self._claim.uses:
            if used.function is call.function:
                typed = zip(used.params.values(), args, strict=True)
                yield used, dict(zip(used.params, typed, strict=True))

    def _required(self, call: ir.Call, args: Sequence[Term]) -> Iterator[Show]:
        for used, named in self._used(call, args):
            for premise in used.premises:
                title = (
                    f"{_called('premise', premise)} holds where {call.function.__name__} is called"
                )
                parts = [Part(t.and_(*self._truth(premise, named)))]
                yield Show(title, parts, call.where, _location(premise), partial(dict, named))

    def _ensured(self, call: ir.Call, args: Sequence[Term], result: Term) -> Iterator[Term]:
        for used, named in self._used(call, args):
            outputs = {**named, "result": (call.label.params[0].type, result)}
            yield from (self._assumed(each, outputs) for each in used.conclusions)

    def _holds(self, predicate: Predicate, named: Named) -> Term:
        """Where the predicate raises this is some truth value, and otherwise its own."""
        return self._truth(predicate, named)[0]

    def _truth(self, predicate: Predicate, named: Named) -> tuple[Term, Term]:
        """Its value, and, given that this is true, that it raises nothing."""
        holds, is_defined = evaluate(*self._call(predicate, named), self._symbols, self._deadline)
        return holds, assuming(t.conjuncts(holds), is_defined)

    def _assumed(self, premise: Predicate, named: Named) -> Term:
        return may_be_true(*self._call(premise, named), self._symbols, self._deadline)

    def _call(self, predicate: Predicate, named: Named) -> tuple[ir.Program, list[Term]]:
        chosen = _arguments(predicate, named)
        key = predicate, tuple(type_ for type_, _ in chosen.values())
        if (program := self._predicates.get(key)) is None:
            program = self._predicates[key] = lower(*key)
        if program.result.type not in (BOOL, NEVER):
            code = predicate.__code__
            cause = f"`{code.co_name}` can return something that is not a bool"
            raise BadInput(code.co_filename, cause, code.co_firstlineno)
        if program.result.type is not BOOL:
            raise Unsupported("a predicate must give True or False", _location(predicate))
        return program, [value for _, value in chosen.values()]

    def _number(self, variant: Predicate, named: Named) -> tuple[Term, Term]:
        """The variant's value, and that it has one."""
        chosen = _arguments(variant, named)
        program = lower(variant, [type_ for type_, _ in chosen.values()], INT)
        args = [value for _, value in chosen.values()]
        return evaluate(program, args, self._symbols, self._deadline)

    def _defined(self, value: int | Predicate) -> Term:
        return t.number(value) if isinstance(value, int) else self._number(value, self.inputs)[0]

    def _inferred(self, found: Cut) -> tuple[list[Invariant], list[Variant]]:
        is_stated = any(proof.invariants for proof in self._proofs.get(found.loop, []))
        templates = self._guesses.stated if is_stated else self._guesses.unstated
        return ([], []) if templates is None else templates(found)

    def _stated(self, found: Cut) -> tuple[list[Invariant], list[Variant]]:
        invariants, variants = [], []
        for proof in self._proofs.get(found.loop, []):
            entered = {f"entry_{name}": value for name, value in found.named(0).items()}
            # Each is one term for the whole proof, so it is sound whatever its value.
            defined = {name: (INT, self._defined(each)) for name, each in proof.where.items()}
            moments = [{**entered, **self.inputs, **found.named(n), **defined} for n in range(3)]
            for each in proof.invariants:
                # It must be shown not to raise, or it would speak of items that are not there.
                entry, head, following = (self._truth(each, named) for named in moments)
                truths = Moments(t.and_(*entry), head[0], t.and_(*following))
                invariants.append(
                    Invariant(truths, None, _location(each), _called("invariant", each))
                )
            old = {f"old_{name}": value for name, value in found.named(1).items()}
            for each in proof.lemmas:
                truths = Moments(t.TRUE, t.TRUE, self._holds(each, {**old, **moments[2]}))
                invariants.append(
                    Invariant(truths, None, _location(each), _called("lemma", each), is_lemma=True)
                )
            if proof.variant is not None:
                (now, ok), (then, fine) = (self._number(proof.variant, m) for m in moments[1:])
                falls = t.and_(ok, fine, t.le(t.ZERO, now), t.lt(then, now))
                variants.append(Variant(falls, None, _location(proof.variant)))
        return invariants, variants


def _parameters(predicate: Predicate) -> Mapping[str, inspect.Parameter]:
    """A wrapper is called by its own names, as in CPython's trials, unless it passes on `*args`."""
    own = inspect.signature(predicate, follow_wrapped=False).parameters
    passes_on = any(each.kind is each.VAR_POSITIONAL for each in own.values())
    return inspect.signature(predicate).parameters if passes_on else own


def _arguments(predicate: Predicate, named: Named) -> Named:
    parameters = _parameters(predicate)
    wanted = [name for name, each in parameters.items() if each.default is each.empty]
    for name in parameters:
        if name in named and name not in wanted:
            cause = f"{name!r} has a default, so it would not be the {name!r} of the theorem"
            raise Unsupported(cause, _location(predicate), "remove the default, or rename it")
    for name in wanted:
        if name not in named:
            raise Unsupported(
                f"nothing here is called {name!r}",
                _location(predicate),
                f"choose from {', '.join(sorted(x for x in named if not x.startswith(_EARLIER)))}",
            )
    return {name: named[name] for name in wanted}


def _called(kind: str, predicate: Predicate) -> str:
    name = getattr(predicate, "__name__", "")
    return f"the {kind} {name}" if name.isidentifier() else f"the {kind}"


def _location(function: Predicate) -> Location | None:
    code = getattr(function, "__code__", None)
    return None if code is None else Location(code.co_filename, code.co_firstlineno, 1)


def loops_of(proof: LoopProof, program: ir.Program) -> list[ir.Loop]:
    """Each copy of the loop that inlining made."""
    where = _location(proof.function)
    try:
        lines, start = inspect.getsourcelines(proof.function)
        tree = ast.parse(textwrap.dedent("".join(lines)))
    except (OSError, TypeError, SyntaxError):
        raise Unsupported("the source of this function cannot be read", where) from None
    loops_at = [node.lineno for node in ast.walk(tree) if isinstance(node, ast.For | ast.While)]
    if not 0 <= proof.number < len(loops_at):
        raise Unsupported(f"there is no loop {proof.number} among its {len(loops_at)}", where)
    line = start - 1 + sorted(loops_at)[proof.number]
    on_line = [
        each
        for each in ir.walk([program.body])
        if isinstance(each, ir.Loop) and each.function is proof.function
        if each.where is not None and each.where.line == line
    ]
    if not on_line:
        raise Unsupported(f"loop {proof.number} of this function is never reached", where)
    # A comprehension in the statement's header is on the same line, further right.
    column = min(each.where.column for each in on_line if each.where)
    return [each for each in on_line if each.where and each.where.column == column]
