"""The numbers by which a loop's variables are known: integers, lengths and sums of fields.

Each must be the same function of the variables at all three `Moments`, or an invariant about it
would say one thing where it is assumed and another where it is shown.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from schedproof.kernel.induction.conditions.cuts import Cut, Moments
from schedproof.kernel.induction.conditions.shapes import Origin, typical_items
from schedproof.kernel.induction.conditions.steps import Assume, Failure, formulas
from schedproof.kernel.induction.conditions.variables import parts_of
from schedproof.kernel.ir.types import Seq, Struct, Type, Union
from schedproof.kernel.logic import lists
from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.binders import guard_and_weight
from schedproof.kernel.logic.lists import Visitor
from schedproof.kernel.logic.terms import ONE, TRUE, VOID, ZERO, Sort, Term
from schedproof.kernel.logic.values import is_older


@dataclass
class Leaf:
    """A variable, or a part of one that is `present` if its unions hold the right members."""

    name: str
    type: Type
    value: Moments
    present: Moments


@dataclass
class Measures:
    integers: dict[str, Moments] = field(default_factory=dict)
    lengths: dict[str, Moments] = field(default_factory=dict)
    sums: dict[str, Moments] = field(default_factory=dict)
    switches: dict[str, Moments] = field(default_factory=dict)
    """Flags, and the tags of unions."""


def leaves(cut: Cut) -> Iterator[Leaf]:
    def inside(leaf: Leaf) -> Iterator[Leaf]:
        if leaf.value.now == VOID:
            return
        yield leaf
        if isinstance(leaf.type, Struct) and not cut.shapes.origin(leaf.value.now):
            for n, part in enumerate(leaf.type.fields):
                yield from inside(Leaf(f"{leaf.name}[{n}]", part, _part(leaf, n), leaf.present))
        elif isinstance(leaf.type, Seq) and VOID not in leaf.value:
            size = lists.length(leaf.value.now)
            for at in map(t.number, range(size.data if size.op == "int" else 0)):
                items = Moments(*(lists.item(each, at) for each in leaf.value))
                yield Leaf(f"{leaf.name}[{at}]", leaf.type.item, items, leaf.present)
        elif isinstance(leaf.type, Union):
            for n, part in enumerate(leaf.type.members):
                held = (
                    t.FALSE if value == VOID else t.and_(outer, t.eq(value.args[0], t.number(n)))
                    for value, outer in zip(leaf.value, leaf.present, strict=True)
                )
                yield from inside(
                    Leaf(f"{leaf.name}|{n}", part, _part(leaf, n + 1), Moments(*held))
                )

    for n, (param, value) in enumerate(zip(cut.loop.label.params, cut.growth, strict=True)):
        name = f"{param.name or 'value'}#{n}"
        yield from inside(Leaf(name, param.type, value, Moments(TRUE, TRUE, TRUE)))


def _part(leaf: Leaf, place: int) -> Moments:
    return leaf.value.each(lambda value: VOID if value == VOID else value.args[place])


def decisions(cut: Cut) -> list[Term]:
    """The terms of a lap that say where it goes and what it counts."""
    found = [each.condition for each in cut.lap.leaves]
    found += [step.condition for step in cut.lap.steps if isinstance(step, Failure)]
    for param, variable in zip(cut.loop.label.params, cut.variables, strict=True):
        for place in parts_of(param.type, variable.next, (0,)):
            value = place(t.record(variable.next))
            found += [guard for guard, _ in lists.appended(value)[1]]
            if value.op == "list":
                found.append(lists.length(value))
            elif value.sort is not Sort.OTHER:
                found.append(value)
    return found


def comparisons(terms: Sequence[Term]) -> list[frozenset[str]]:
    """For each comparison, the symbols whose values it adds up."""
    inside = t.subterms(terms, under_binders=True)
    return [_added(term) for term in inside if term.op in ("zero", "nonpositive")]


@t.remembered
def _added(term: Term) -> frozenset[str]:
    """Less the symbols that only choose what is added."""
    if term.op == "symbol":
        return frozenset([term.data.name])
    if term.op == "sum" and guard_and_weight(term.args[0].args[0])[1] == ONE:
        return frozenset(name for name in term.free if name.endswith(".len"))
    if term.op in ("rank", "nth", "first"):
        return frozenset()
    parts = term.args[1:] if term.op == "ite" else term.args
    return frozenset[str]().union(*map(_added, parts))


def _kinds_added(comparison: Term) -> set[str]:
    return {each.op for _, each in t.monomials(comparison.args[0])}


def origin_of_items(cut: Cut, items: Term) -> Origin | None:
    return cut.shapes.common_origin(typical_items(items))


def measure(cut: Cut, *, prefixes: bool) -> Measures:
    found = Measures()
    drawn: list[tuple[Leaf, Origin]] = []
    for leaf in leaves(cut):
        if VOID in leaf.value:
            continue
        if isinstance(leaf.type, Seq):
            found.lengths[f"len({leaf.name})"] = leaf.value.each(lists.length)
            if origin := origin_of_items(cut, leaf.value.now):
                drawn.append((leaf, origin))
        elif isinstance(leaf.type, Union):
            found.switches[f"tag({leaf.name})"] = _part(leaf, 0)
        elif leaf.value.now.sort is Sort.BOOL:
            found.switches[leaf.name] = leaf.value
        elif leaf.value.now.sort is Sort.INT:
            found.integers[leaf.name] = leaf.value
    # What an inner loop counts shows only in its invariants.
    inner = formulas(step for step in cut.lap.steps if isinstance(step, Assume))
    budgets = (x for x in t.subterms(inner if drawn else ()) if x.op == "nonpositive")
    telling = [*decisions(cut), *(x for x in budgets if "sum" in _kinds_added(x))]
    read = {
        term.data: term.sort
        for term in t.subterms(telling, under_binders=True)
        if term.op == "symbol" and len(term.args) == 1
        if term.data.table in cut.shapes.tables
    }
    fields = [Term("symbol", read[data], (ZERO,), data) for data in sorted(read, key=repr)]
    counted = [_added(term) for term in decisions(cut) if term.sort is Sort.INT]
    counted += [names for names in comparisons(telling) if len(names) > 1]
    for weight in fields:
        if weight.sort is Sort.INT and any(weight.data.name in names for names in counted):
            flags = [f for f in fields if f.sort is Sort.BOOL and f.data.table == weight.data.table]
            own = [leaf for leaf, origin in drawn if origin.table == weight.data.table]
            walks = _walks(cut, weight.data.table) if prefixes else []
            found.sums |= _sums(cut, weight, flags, own, walks)
    return found


def _sums(
    cut: Cut, weight: Term, flags: list[Term], own: list[Leaf], walks: list[tuple[Term, Moments]]
) -> dict[str, Moments]:
    def addend(flag: Term | None = None, wanted: bool = True) -> Visitor:
        def of(value: Term, _: Term) -> Term:
            origin = cut.shapes.origin(value)
            if origin is None:
                raise _NoOrigin
            amount = Term("symbol", Sort.INT, (origin.at,), weight.data)
            if flag is None:
                return amount
            holds = Term("symbol", Sort.BOOL, (origin.at,), flag.data)
            return t.ite(holds if wanted else t.not_(holds), amount, ZERO)

        return of

    name = weight.data.name
    found: dict[str, Moments] = {}
    try:
        for leaf in own:
            found[f"sum({name} in {leaf.name})"] = leaf.value.each(
                lambda items: lists.total(items, addend())
            )
        wholes = list(found.values())
        if len(wholes) > 1:
            wholes = [_combined([(1, each) for each in wholes])]
            found[f"sum({name} in all lists)"] = wholes[0]
        for n, (items, position) in enumerate(walks):
            found[f"sum({name} so far)#{n}"] = _prefix(items, position, addend())
            for flag, wanted in ((flag, wanted) for flag in flags for wanted in (True, False)):
                label = f"sum({name} so far where {flag.data.name} is {wanted})#{n}"
                found[label] = _prefix(items, position, addend(flag, wanted))
                for whole in wholes:
                    found[f"all but {label}"] = _combined([(1, whole), (-1, found[label])])
    except _NoOrigin:
        return {}
    return found


class _NoOrigin(Exception):
    pass


def _combined(parts: list[tuple[int, Moments]]) -> Moments:
    return Moments(*(t.combine((scale, each[n]) for scale, each in parts) for n in range(3)))


def _walks(cut: Cut, table: str) -> list[tuple[Term, Moments]]:
    """The lists that the loop does not change and reads at a counter, with that counter."""
    counters = {each.now: each for each in [cut.index, *cut.variables]}
    return [
        (items, counters[position])
        for items, position in dict.fromkeys(cut.lap.reads)
        if position in counters and is_older(items, cut.shapes.serial)
        if (origin := origin_of_items(cut, items)) and origin.table == table
    ]


def _prefix(items: Term, position: Moments, addend: Visitor) -> Moments:
    """The sum over the items before `position`."""
    entry, now = (lists.total(lists.sliced(items, ZERO, at), addend) for at in position[:2])
    if position.next != position.now + 1:
        return Moments(entry, now, lists.total(lists.sliced(items, ZERO, position.next), addend))
    in_range = t.within(ZERO, position.now, lists.length(items))
    return Moments(
        entry, now, now + t.ite(in_range, addend(lists.item(items, position.now), ONE), ZERO)
    )
