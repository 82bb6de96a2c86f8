"""Cuts a loop at its invariants.

The invariants are shown on entry and assumed of unknown values. The body runs once from those,
and must keep them. What follows the loop sees that lap as the last one.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from schedproof.kernel import ir
from schedproof.kernel.induction.conditions.evaluator import Evaluator, Lap, provided
from schedproof.kernel.induction.conditions.shapes import Shapes
from schedproof.kernel.induction.conditions.steps import (
    Aside,
    Assume,
    Exit,
    Guess,
    Named,
    Part,
    Show,
    Step,
)
from schedproof.kernel.induction.conditions.variables import Variable, parts_of
from schedproof.kernel.ir.types import INT, Seq, Struct, Type
from schedproof.kernel.logic import distinct_ids, lists
from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.binders import assuming
from schedproof.kernel.logic.terms import TRUE, ZERO, Sort, Symbol, Term
from schedproof.kernel.logic.values import Place, is_older, of_constant, places

KEYS = "the invariant that no two items have one id"
_MAX_WIDENINGS = 12
_MAX_TESTS = 3


class Moments(NamedTuple):
    """One quantity on entry, at the start of a lap, and at the start of the next."""

    entry: Term
    now: Term
    next: Term

    def each(self, change: Callable[[Term], Term]) -> "Moments":
        return Moments(*map(change, self))


@dataclass(frozen=True)
class Cut:
    loop: ir.Loop
    index: Moments
    variables: list[Moments]
    growth: list[Moments]
    """The same, but a list that is only appended to leaves out what it held on entry."""
    lap: Lap
    shapes: Shapes
    over: Term | None
    """The list of which the loop visits every item, if there is one."""
    scope: Mapping[ir.Var, Term]
    """The variables from before the loop."""
    serial: int
    """Later symbols were made inside the lap."""
    selections: list[Place]
    """The lists, among all the variables, that gain some of the items that are visited."""
    afresh: Callable[[], Lap]
    """The lap as it would go if the variables were still as on entry."""

    def named(self, moment: int) -> Named:
        """What the user's invariants may speak of, at one of the three `Moments`."""
        loop, over, index = self.loop, self.over, self.index[moment]
        carried = zip(loop.label.params, self.variables, strict=True)
        scope = {**self.scope, loop.index: index, **{var: each[moment] for var, each in carried}}
        found: dict[str, tuple[Type, Term]] = {"lap": (INT, index)}
        for name, atom in loop.names.items():
            if isinstance(atom, ir.Const):
                found[name] = atom.type, of_constant(atom)
            elif atom in scope:
                found[name] = atom.type, scope[atom]
        if over is not None and loop.over is not None and isinstance(loop.over.type, Seq):
            as_list = Seq(list, loop.over.type.item)
            found.setdefault("visited", (as_list, lists.sliced(over, ZERO, index)))
            found.setdefault("ahead", (as_list, lists.sliced(over, index, lists.length(over))))
        return found


class Invariant(NamedTuple):
    holds: Moments
    guess: Guess | None = None
    stated: ir.Location | None = None
    name: str = ""
    is_lemma: bool = False
    """It is about a whole lap, so it is shown at the end of one and used only there."""


class Variant(NamedTuple):
    """`falls` says that in this lap a number falls, and that it is bounded below."""

    falls: Term
    guess: Guess | None = None
    stated: ir.Location | None = None


Advice = Callable[[Cut], tuple[list[Invariant], list[Variant]]]


def cut(
    advisers: Sequence[Advice],
    evaluator: Evaluator,
    loop: ir.Loop,
    at: Term,
    *,
    keyed: bool = False,
) -> list[Exit]:
    """With `keyed`, that the keys in the variables' lists differ is one more invariant."""
    shapes = Shapes(evaluator.symbols)
    index = Term("symbol", Sort.INT, data=Symbol(evaluator.symbols.name("lap"), low=0))
    count = None if loop.count is None else evaluator.value(loop.count)
    runs = TRUE if count is None else t.lt(index, count)
    found = _settle(evaluator, loop, shapes, index, t.and_(at, runs), keyed)
    advice = [adviser(found) for adviser in advisers]
    advised = [each for invariants, _ in advice for each in invariants]
    lemmas = [each for each in advised if each.is_lemma]
    invariants = [each for each in advised if not each.is_lemma] + _keys_differ(found)
    variants = [each for _, variants in advice for each in variants]
    repeats = t.and_(at, runs, found.lap.goes_on)
    laps = t.and_(t.le(ZERO, index), TRUE if count is None else t.le(index, t.maximum(count, ZERO)))
    assumed = [Part(t.implies(at, each.holds.now), each.guess) for each in invariants]
    end_of_lap: list[Step] = []
    for lemma in lemmas:
        end_of_lap += _show(found, [lemma], repeats, 2)
        end_of_lap.append(Assume([Part(t.implies(repeats, lemma.holds.next))]))
    end_of_lap += _show(found, invariants, repeats, 2)
    end_of_lap += [_ends(found, variants, repeats)] if count is None else []
    lap = [*found.lap.steps, Aside(end_of_lap)]
    evaluator.steps += [
        *_show(found, invariants, at, 0),
        Assume([Part(laps), *assumed]),
        *(lap if _leaves_late(found) else [Aside(lap, partial(found.named, 1))]),
        Assume([Part(t.not_(repeats))]),
    ]
    exits = provided(runs, found.lap.leaves)
    if count is None:
        return exits
    last = [variable.now for variable in found.variables]
    return exits + evaluator.finish(loop, index, last, t.and_(at, t.not_(runs)))


def _leaves_late(found: Cut) -> bool:
    """Whether the way out depends on a loop inside the lap, whose invariants are then needed."""
    terms = [term for each in found.lap.leaves for term in (each.condition, *each.args)]
    return not all(is_older(term, found.serial) for term in terms)


def _cases(found: Cut, goal: Term) -> list[Term]:
    """The branches of a lap that build its lists in different ways. One of them is always taken."""
    sizes = [
        lists.length(place(value.next))
        for param, value in zip(found.loop.label.params, found.variables, strict=True)
        for place in places(param.type)
        if isinstance(place.type, Seq) and place(value.next).op == "list"
    ]
    cases = _split(sizes, _MAX_TESTS)
    return cases if len({assuming(t.conjuncts(case), goal) for case in cases}) > 1 else [TRUE]


def _split(sizes: Sequence[Term], depth: int) -> list[Term]:
    """As few cases as will tell which way each size was arrived at."""

    def tests(condition: Term) -> list[Term]:
        is_compound = condition.op in ("and", "not")
        return [x for arg in condition.args for x in tests(arg)] if is_compound else [condition]

    def cases(test: Term) -> list[Term]:
        return [
            t.and_(side, case)
            for side in (test, t.not_(test))
            for case in _split([assuming([side], size) for size in sizes], depth - 1)
        ]

    choice = next((size.args[0] for size in sizes if size.op == "ite"), None)
    if choice is None or depth == 0:
        return [TRUE]
    return min(map(cases, tests(choice)[:_MAX_TESTS]), key=len)


def _keys_differ(found: Cut) -> list[Invariant]:
    marked = [
        value.each(place)
        for param, value in zip(found.loop.label.params, found.variables, strict=True)
        for place in distinct_ids.lists_in(param.type)
        if distinct_ids.is_marked(place(value.now))
        and not is_older(place(value.now), found.shapes.serial)
    ]
    return [
        Invariant(each.each(distinct_ids.differ)._replace(now=TRUE), name=KEYS) for each in marked
    ]


def _settle(
    evaluator: Evaluator, loop: ir.Loop, shapes: Shapes, index: Term, at: Term, keyed: bool
) -> Cut:
    """Widen the variables' shapes until a lap keeps them."""
    over = evaluator.visited(loop)
    initial = t.record(*map(evaluator.value, loop.initial))
    whole = Struct(tuple, tuple(param.type for param in loop.label.params))
    names = [evaluator.symbols.name(param.name) for param in loop.label.params]
    parts = [
        Variable(shapes, place, names[place.path[0]], place(initial), keyed)
        for place in parts_of(whole, initial)
    ]

    def assembled(values: Iterable[Term]) -> tuple[Term, ...]:
        built = initial
        for part, value in zip(parts, values, strict=True):
            built = part.place.replaced(built, value)
        return built.args

    shaped = [part.shape(over, index) for part in parts]
    for _ in range(_MAX_WIDENINGS):
        now = assembled(shape.whole for shape in shaped)
        serial = evaluator.symbols.serial
        lap = evaluator.lap(loop, index, now, at)
        following = t.record(*(lap.carried or now))
        growth = [p.saw(shape, p.place(following)) for p, shape in zip(parts, shaped, strict=True)]
        before, shaped = shaped, [part.shape(over, index) for part in parts]
        if before == shaped:
            variables = list(map(Moments, initial.args, now, following.args))
            grown = list(map(Moments, *(assembled(g[n] for g in growth) for n in range(3))))
            laps = Moments(ZERO, index, index + 1)
            scope = dict(evaluator.variables)
            chosen = [p.place for p, shape in zip(parts, shaped, strict=True) if shape.is_selection]
            afresh = partial(evaluator.lap, loop, index, initial.args, at)
            return Cut(
                loop, laps, variables, grown, lap, shapes, over, scope, serial, chosen, afresh
            )
    raise ir.Unsupported("this loop passes lists between too many variables", loop.where)


def _show(found: Cut, invariants: Sequence[Invariant], at: Term, moment: int) -> list[Show]:
    def show(
        title: str, some: Sequence[Invariant], stated: ir.Location | None, case: Term = TRUE
    ) -> Show:
        return Show(
            title,
            [Part(t.implies(at, each.holds[moment]), each.guess) for each in some],
            found.loop.where,
            stated,
            lambda: found.named(min(moment, 1)),
            is_hard=some[0].guess is None,
            case=case,
        )

    one, many = ("is kept by a lap", "are kept by a lap")
    if moment == 0:
        one, many = "holds on entry", "hold on entry"
    guessed = [each for each in invariants if each.guess]
    return [
        *([show(f"the inferred loop invariants {many}", guessed, None)] if guessed else []),
        *(
            show(
                f"{each.name} {'holds after a lap' if each.is_lemma else one}",
                [each],
                each.stated,
                case,
            )
            for each in invariants
            if not each.guess
            for case in (_cases(found, each.holds[moment]) if moment else [TRUE])
        ),
    ]


def _ends(found: Cut, variants: Sequence[Variant], repeats: Term) -> Show:
    stated = [each for each in variants if not each.guess]
    return Show(
        "the loop ends",
        [Part(t.implies(repeats, each.falls), each.guess) for each in stated or variants],
        found.loop.where,
        stated[0].stated if stated else None,
        lambda: found.named(1),
        one_of=True,
        is_hard=bool(stated),
    )
