"""Why a proof failed: is a step false on a real run, or only too weak to carry the induction?"""

import ast
import linecache
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from schedproof.inputs import shown
from schedproof.kernel import ir
from schedproof.kernel.induction.claims import Obligation
from schedproof.kernel.induction.conditions.unrolling import TooLarge, unrolled
from schedproof.kernel.induction.functions import loops_of, program_of
from schedproof.kernel.logic.terms import Term
from schedproof.kernel.logic.values import from_python, to_python
from schedproof.kernel.theorems.proof import claim_of
from schedproof.kernel.theorems.statement import Loop, Theorem, names_of, title
from schedproof.kernel.theorems.trial import Inputs, Trial, listed

MOST_RUNS = 150


class _False(Exception):
    pass


def explain(failed: Obligation, wrong: str | None, runs: int) -> str:
    """`wrong` is what `false_step` found in that many runs."""
    if wrong is not None:
        return f"A step of the proof is false on a real run: {wrong}."
    if not failed.title:
        return failed.reason
    places = (("stated at", failed.stated), ("code at", failed.where))
    at = ", ".join(f"{words} {_short(place)}" for words, place in places if place is not None)
    text = f"Not shown that {failed.title}{f' ({at})' if at else ''}: {failed.reason}."
    if failed.values:
        text += f" Z3 could not rule out {listed(failed.values)}, which meet all that is assumed."
        advice = "an invariant is probably too weak"
    else:
        text += " Z3 found no short lists or small numbers that break it either."
        advice = "a lemma is probably missing"
    return (
        f"{text} No counterexample was found: the theorem and its steps were true in {runs} real"
        f" runs, so {advice}."
    )


def _short(place: ir.Location | None) -> str:
    return "" if place is None else f"{shown(Path(place.file))}:{place.line}:{place.column}"


def line_of(theorem: Theorem, loop: Loop) -> int:
    code = loop.function.__code__
    lines: list[int] = []
    for node in ast.walk(ast.parse("".join(linecache.getlines(code.co_filename)))):
        if isinstance(node, ast.FunctionDef) and node.name == code.co_name:
            first = min([node.lineno, *(each.lineno for each in node.decorator_list)])
            if first == code.co_firstlineno:
                lines = sorted(
                    n.lineno for n in ast.walk(node) if isinstance(n, ast.For | ast.While)
                )
    if loop.number > len(lines):
        raise theorem.error(f"{title(loop.function)} has no loop number {loop.number}")
    return lines[loop.number - 1]


def _stated_loops(theorem: Theorem, program: ir.Program) -> dict[ir.Loop, Loop]:
    found: dict[ir.Loop, Loop] = {}
    for stated, proof in zip(theorem.loops, claim_of(theorem).loops, strict=True):
        with suppress(ir.Unsupported):
            found |= dict.fromkeys(loops_of(proof, program), stated)
    return found


def false_step(trial: Trial, runs: Sequence[Inputs]) -> str | None:
    """The first lemma, invariant or ranking that one of these inputs refutes."""
    theorem = trial.theorem
    program = program_of(claim_of(theorem))
    loops = _stated_loops(theorem, program)
    for inputs in runs[:MOST_RUNS]:
        for lemma in theorem.lemmas:
            if objection := trial.objection(lemma, inputs):
                return f"the lemma {title(lemma)} {objection} for {listed(inputs)}"
        args = [
            from_python(p.type, v) for p, v in zip(program.params, inputs.values(), strict=True)
        ]
        try:
            with suppress(TooLarge):
                unrolled(program, args, 1_000, observer=_Watcher(trial, loops, inputs))
        except _False as false:
            return str(false)
    return None


class _Watcher:
    """On constant inputs the evaluator is an interpreter, so the laps that it shows are real."""

    def __init__(self, trial: Trial, loops: dict[ir.Loop, Loop], inputs: Inputs) -> None:
        self.trial, self.loops, self.inputs = trial, loops, inputs
        self.ranks: dict[ir.Loop, int] = {}
        self.old: dict[ir.Loop, Inputs] = {}
        self.entry: dict[ir.Loop, Inputs] = {}

    def __call__(self, loop: ir.Loop, read: Callable[[ir.Atom], Term]) -> None:
        stated = self.loops.get(loop)
        if stated is None:
            return
        lap = read(loop.index).data
        values = {**self.inputs, "lap": lap}
        if loop.over is not None:
            items = list(to_python(loop.over.type, read(loop.over)))
            values |= {"visited": items[:lap], "ahead": items[lap:]}
        values |= {name: to_python(atom.type, read(atom)) for name, atom in loop.names.items()}
        for name, value in stated.where.items():
            with suppress(ArithmeticError, LookupError, ValueError):
                values[name] = value if isinstance(value, int) else self._number(value, self.inputs)
        laps = "1 lap" if lap == 1 else f"{lap} laps"
        run = f"after {laps} of the loop at {_short(loop.where)}, for {listed(self.inputs)}"
        old, self.old[loop] = self.old.get(loop, {}), {f"old_{k}": v for k, v in values.items()}
        if lap == 0:
            self.entry[loop] = {f"entry_{name}": value for name, value in values.items()}
        values = {**self.entry[loop], **old, **values}
        steps = [("lemma", each) for each in stated.lemmas if lap]
        for kind, step in steps + [("invariant", each) for each in stated.invariants]:
            names = names_of(step)
            if {*names} <= {*values} and (objection := self.trial.objection(step, values)):
                there = listed({name: values[name] for name in names})
                raise _False(f"the {kind} {title(step)} {objection} {run}; there, {there}")
        ranking = stated.ranking
        if ranking is not None and {*names_of(ranking)} <= {*values}:
            with suppress(ArithmeticError, LookupError, ValueError):
                before = self.ranks.get(loop)
                rank = self.ranks[loop] = self._number(ranking, values)
                if lap and before is not None and (before < 0 or rank >= before):
                    raise _False(f"the ranking {title(ranking)} goes from {before} to {rank} {run}")

    def _number(self, function: Callable[..., int], values: Inputs) -> int:
        number: int = self.trial.call(function, values, names_of(function))
        return number
