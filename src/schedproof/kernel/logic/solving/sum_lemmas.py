"""Finds the inequalities between sums that a query needs.

An inequality that holds term by term holds for the sums. So where the solver's model breaks a
small one, ask whether its terms can break it at any index. If they can, that index is a sample
that rules out further guesses; if not, the inequality becomes a lemma.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations, permutations
from typing import TypeAlias

from schedproof.kernel.logic import facts
from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.binders import call, guard_and_weight, scaled
from schedproof.kernel.logic.solver import Answer, Solver
from schedproof.kernel.logic.solving.instantiation import GENERIC, Effort, Instantiation, triggers
from schedproof.kernel.logic.terms import ONE, ZERO, Term

Combination: TypeAlias = tuple[tuple[Term, Term], ...]
"""(coefficient, sum) pairs whose total may never be negative."""

_MAX_SUMS = 24
_MAX_POINTS = 14
_MAX_PARTS = 4
_MAX_QUESTIONS = 250
_MINUS = -ONE


@dataclass
class _Group:
    """Sums over the same indexes."""

    sums: list[Term]
    keys: set[object]
    points: list[Term] = field(default_factory=list)
    guesses: list[Combination] = field(default_factory=list)
    cases: list[Term] = field(default_factory=list)
    """Conditions inside the sums that are the same at every index."""
    addends: dict[Term, list[Term]] = field(default_factory=dict)
    """Each sum's term at the generic index, and then at each point."""
    samples: list[tuple[Term, dict[Term, int]]] = field(default_factory=list)
    tried: set[tuple[Term, Combination]] = field(default_factory=set)


class SumLemmas:
    def __init__(
        self,
        instances: Instantiation,
        hypotheses: Sequence[Term],
        goals: Sequence[Term],
        effort: Effort,
    ) -> None:
        self.found: list[tuple[Term, Term]] = []
        """What `facts.monotonicity` gave for each lemma."""
        self._questions, self._retries = 0, effort.branches
        self._found_by_then = 0
        instances.regroup()
        weights = {_weight(term) for term in t.subterms(goals) if term.op == "sum"}
        near = [each for each in instances.sums if _weight(each) in weights]
        far = [each for each in instances.sums if each not in near]
        sums = (near if near and effort.alike else near + far)[:_MAX_SUMS]
        self._groups = _groups(sums, [] if effort.alike else _read_together(hypotheses))
        wanted, known = (list(dict.fromkeys(_comparisons(x[::-1]))) for x in (goals, hypotheses))
        for group in self._groups:
            early = {
                index
                for key in group.keys
                for index, generation in instances.indexes[key].items()
                if effort.points and generation < max(effort.generations, 1)
            }
            # Those of the goal come first, and examples that the prover made up come last.
            ranked = sorted(early, key=lambda at: (_is_made_up(at), instances.order[at]))
            group.points = ranked[:_MAX_POINTS]
            ends, means = (
                [c for c in stated if all(each in group.sums for _, each in c)]
                for stated in (wanted, known)
            )
            gaps = [_difference(end, mean) for end in ends for mean in means]
            guesses = [*ends, *gaps, *means, *_small_combinations(group.sums)]
            group.guesses = [guess for guess in dict.fromkeys(guesses) if guess]
            group.cases = _cases(group.sums) + (_choices(hypotheses) if effort.splits else [])
            group.cases += _branches(group.sums) if effort.branches else []
        for group in self._groups:
            for each in group.sums:
                group.addends[each] = [call(each.args[0], at) for at in [GENERIC, *group.points]]
            instances.mention([terms[0] for terms in group.addends.values()], 0)
        for group in self._groups:
            at_points = [term for terms in group.addends.values() for term in terms[1:]]
            instances.mention(at_points, effort.generations)

    def forget(self) -> None:
        """The question has become narrower, so what was possible may no longer be."""
        for group in self._groups:
            group.samples.clear()
            group.tried.clear()

    def refine(self, solver: Solver, question: Term) -> bool:
        """State a lemma that the solver's model breaks, if there is one."""
        broken = [(group, *_broken(group, solver)) for group in self._groups]
        ranked = [(g, case, guess) for g, case, guesses in broken for guess in guesses]
        for group, case, (combination, scales) in ranked:
            if (case, combination) in group.tried or any(
                known == case and sum(scale * sample[each] for scale, each in scales) < 0
                for known, sample in group.samples
                if all(scale.op == "int" for scale, _ in combination)
            ):
                continue
            self._questions += 1
            if self._questions > _MAX_QUESTIONS:
                return False
            group.tried.add((case, combination))
            generic = t.combine((1, scaled(c, group.addends[each][0])) for c, each in combination)
            elsewhere = t.and_(*(t.not_(t.eq(GENERIC, point)) for point in group.points))
            answer = solver.ask(question, t.and_(case, elsewhere), t.lt(generic, ZERO))
            if answer is Answer.UNSAT:
                exempt = (
                    bool(group.points)
                    and solver.ask(question, case, t.lt(generic, ZERO)) is not Answer.UNSAT
                )
                exception, bound = facts.monotonicity(combination, group.points, exempt=exempt)
                self.found.append((exception, bound))
                solver.state([t.implies(t.and_(question, case), bound)])
                return True
            if answer is Answer.SAT:
                sample = solver.values([group.addends[each][0] for each in group.sums])
                group.samples.append((case, dict(zip(group.sums, sample, strict=True))))
        if self._retries and self._found_by_then < len(self.found):
            # A lemma may have settled a comparison that another one depends on.
            self._found_by_then = len(self.found)
            self.forget()
            return True
        return False


def _difference(one: Combination, other: Combination) -> Combination:
    """What would lead from a known comparison to a wanted one."""
    scales = {each: scale for scale, each in one}
    for scale, each in other:
        scales[each] = scales.get(each, ZERO) - scale
    kept = tuple((scale, each) for each, scale in scales.items() if scale != ZERO)
    return () if any(_is_product(scale) for scale, _ in kept) else kept


def _broken(
    group: _Group, solver: Solver
) -> tuple[Term, list[tuple[Combination, list[tuple[int, Term]]]]]:
    """The case that the model is in, and the guesses whose lemmas it breaks."""
    truths = zip(group.cases, solver.values(group.cases), strict=True)
    case = t.and_(*(each if holds else t.not_(each) for each, holds in truths))
    distinct = list({at: n for n, at in enumerate(solver.values(group.points))}.values())
    totals = dict(zip(group.sums, solver.values(group.sums), strict=True))
    at_points = {
        each: solver.values([group.addends[each][1 + place] for place in distinct])
        for each in group.sums
    }
    broken = []
    for guess in group.guesses:
        scales = [(c.data if c.op == "int" else solver.values([c])[0], s) for c, s in guess]
        terms = [sum(c * at_points[s][n] for c, s in scales) for n in range(len(distinct))]
        least = sum(term for term in terms if term < 0) + max([0, *terms])
        # The model may have its own idea of a product, so a lemma with one is always worth a try.
        has_product = any(_is_product(c) for c, _ in guess)
        if has_product or sum(c * totals[s] for c, s in scales) < least:
            broken.append((guess, scales))
    return case, broken


def _keys(binder: Term) -> set[object]:
    return {trigger.key for trigger in triggers(binder.args[0])} - {None}


def _read_together(hypotheses: Sequence[Term]) -> list[set[object]]:
    """Lists that a quantifier compares item by item, so that their sums can be compared too."""
    return [_keys(term) for term in t.subterms(hypotheses) if term.op == "exists"]


def _groups(sums: Sequence[Term], links: Sequence[set[object]]) -> list[_Group]:
    groups: list[_Group] = []
    for each in sums:
        # A count of all the items of a list reads nothing but its length.
        keys = _keys(each) or {name.removesuffix(".len") for name in each.free} | {None}
        linked = keys.union(*(link for link in links if link & keys))
        joined = [group for group in groups if group.keys & linked]
        groups = [group for group in groups if not group.keys & linked]
        members = [member for group in joined for member in group.sums]
        groups.append(_Group([*members, each], keys.union(*(group.keys for group in joined))))
    return groups


def _cases(sums: Sequence[Term]) -> list[Term]:
    found: dict[Term, None] = {}
    for each in sums:
        for term in t.subterms(each.args[0].args, under_binders=True):
            if term.op in ("and", "ite") and _is_loose(term):
                for arg in term.args:
                    if arg.sort is t.Sort.BOOL and not _is_loose(arg):
                        found[arg] = None
    return list(found)


def _branches(sums: Sequence[Term]) -> list[Term]:
    inside = t.subterms((each.args[0] for each in sums), under_binders=True)
    return list(dict.fromkeys(x.args[0] for x in inside if x.op == "ite" and not _is_loose(x)))


def _choices(formulas: Sequence[Term]) -> list[Term]:
    """The quantifiers, and the comparisons of numbers that are not items, in the formulas."""
    return [
        atom
        for atom in t.subterms(formulas)
        if atom.op == "exists"
        or (
            atom.op in ("zero", "nonpositive")
            and not any(each.op == "symbol" and each.args for each in t.subterms([atom]))
        )
    ]


def _is_made_up(index: Term) -> bool:
    return any(term.op in ("witness", "example") for term in t.subterms([index]))


def _is_loose(term: Term) -> bool:
    return any(name[0] == "%" for name in term.free)


def _weight(total: Term) -> Term:
    """What the sum adds up, at the generic index."""
    weight = guard_and_weight(call(total.args[0], GENERIC))[1]
    weight = weight.args[1] if weight.op == "repeated" else weight
    return ONE if weight.op == "tally" else weight


def _is_product(scale: Term) -> bool:
    return guard_and_weight(scale)[1].op != "int"


def _small_combinations(sums: Sequence[Term]) -> Iterator[Combination]:
    for each in sums:
        yield ((ONE, each),)
        yield ((_MINUS, each),)
    by_weight: dict[Term, list[Term]] = defaultdict(list)
    for each in sums:
        by_weight[_weight(each)].append(each)
    for alike in by_weight.values():
        for count in range(1, _MAX_PARTS if len(alike) < 10 else _MAX_PARTS - 1):
            for whole in alike:
                for parts in combinations([each for each in alike if each != whole], count):
                    yield ((_MINUS, whole), *((ONE, part) for part in parts))
                    if count > 1:
                        yield ((ONE, whole), *((_MINUS, part) for part in parts))
    for larger, smaller in permutations(sums, 2):
        if not any(larger in alike and smaller in alike for alike in by_weight.values()):
            yield ((_MINUS, smaller), (ONE, larger))


def _comparisons(formulas: Sequence[Term]) -> Iterator[Combination]:
    """The combinations of sums that the formulas themselves compare with something."""
    for atom in t.subterms(reversed(formulas)):
        if atom.op in ("nonpositive", "zero"):
            scales: dict[Term, Term] = {}
            _collect(atom.args[0], ONE, scales)
            if scales:
                yield tuple((scale, each) for each, scale in scales.items())
                yield tuple((-scale, each) for each, scale in scales.items())


def _collect(polynomial: Term, scale: Term, scales: dict[Term, Term]) -> None:
    """In a product of sums, the one that is summed is the one with the most symbols in it."""
    for coefficient, monomial in t.monomials(polynomial):
        parts = sorted(t.factors(monomial), key=lambda each: (each.op == "sum", len(each.free)))
        if not parts:
            continue
        last, rest = parts[-1], t.product([scale * coefficient, *parts[:-1]])
        if last.op == "sum":
            scales[last] = scales.get(last, ZERO) + rest
        elif last.op == "ite" and any(each.op == "sum" for each in t.subterms(last.args[1:])):
            condition, then, otherwise = last.args
            if len(parts) == 1 and ZERO in (then, otherwise):
                side = condition if otherwise == ZERO else t.not_(condition)
                _collect(then + otherwise, t.ite(side, rest, ZERO), scales)
