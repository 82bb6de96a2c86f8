"""Invariants that follow two marked jobs through a loop: the one that is ranked, and another.

"If the loop has passed this job, it has taken it" needs no quantifier over jobs and no sum.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import permutations, product
from typing import NamedTuple

from schedproof.guessing.templates import loops
from schedproof.kernel.induction.conditions.item_stand_ins import ItemStandIns
from schedproof.kernel.induction.conditions.measures import Leaf, comparisons, decisions, leaves
from schedproof.kernel.induction.conditions.shapes import in_any_lap
from schedproof.kernel.induction.conditions.steps import Guess
from schedproof.kernel.induction.machines.leaving import Focus
from schedproof.kernel.induction.machines.ranking import Service
from schedproof.kernel.ir.types import INT, Seq, Struct, Type
from schedproof.kernel.logic import lists
from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.binders import call, substitute
from schedproof.kernel.logic.terms import FALSE, TRUE, VOID, ZERO, Sort, Term
from schedproof.kernel.logic.values import is_older


def invariants_of_loop(focus: Focus, loop: ItemStandIns) -> Iterator[tuple[Term, Guess]]:
    marked = _MarkedLoop(focus, loop)
    serving = {Service.IN_TURN: marked.in_turn, Service.AFTER_ELDERS: marked.after_elders}
    for each in (*loops.plain(loop), *marked.suffixes):
        yield each, Guess()
    for each in serving.get(focus.service, marked.served_first)():
        yield each, Guess()
    for each in marked.spent() if focus.service is Service.IN_TURN else ():
        yield each, Guess(alone=True)
    for each in marked.best_so_far():
        yield each, Guess(alone=focus.weight is not None and _has_sum(each))
    for each in marked.room_kept() if focus.service is Service.WHEN_CLEAR else ():
        yield each, Guess(alone=focus.weight is not None)


class _Marks(NamedTuple):
    job: Term
    other: Term


class _MarkedLoop:
    def __init__(self, focus: Focus, loop: ItemStandIns) -> None:
        self._focus, self._loop, self._cut = focus, loop, loop.cut
        self._marks = _Marks(focus.pair.job, focus.pair.other)
        self._lists = [leaf for leaf in loop.lists if self._can_name(_item_type(leaf))]
        self._within = [_Marks(*(self._has(x, mark) for mark in self._marks)) for x in self._lists]
        """For each list: that the mark is in what the loop has added to it, or left of it."""
        self._held = [
            _Marks(*(self._is_held(leaf, mark) for mark in self._marks))
            for leaf in leaves(self._cut)
            if leaf.type == focus.jobs.type
        ]
        self.suffixes: list[Term] = []
        """That a list is still the end of the one that it was on entry."""
        self._passed = list(dict.fromkeys([*self._read(), *self._removed()]))
        """For each list that is read from its front: that the ranked job is in it, and was read."""

    def in_turn(self) -> Iterator[Term]:
        for job, other in (*self._within, *self._held):
            yield from (t.not_(other), t.implies(other, job), t.implies(self._entry(job), job))
        stops = list(self._stops())
        for (job, _), (_, passed), stop in product(self._within, self._passed, [FALSE, *stops]):
            yield t.implies(passed, t.or_(job, stop))
        for (_, other), (_, passed) in product(self._held, self._passed):
            yield t.implies(passed, t.not_(other))
        for (job, other), (there, _) in permutations(self._within, 2):
            yield from (t.implies(self._entry(job), t.or_(job, there)), t.implies(other, there))
        for (_, passed), stop in product(self._passed, stops):
            yield t.implies(passed, stop)

    def spent(self) -> Iterator[Term]:
        """Once the job is passed over, a budget that is worked out by a sum leaves nothing."""
        loop = self._loop
        for now, following in loop.following.items():
            if now.sort is Sort.INT and _has_sum(_change(now, following)[1]):
                for (job, _), (_, passed) in product(self._within, self._passed):
                    yield t.implies(passed, t.or_(job, t.le(loop.scalars[now], ZERO)))

    def served_first(self) -> Iterator[Term]:
        """The job is the first that the loop looks at, if it is looked at at all."""
        is_new = t.eq(self._loop.lap, ZERO)
        for job, _ in (*self._within, *self._held):
            yield from (t.implies(self._entry(job), job), t.or_(is_new, job))
            for is_there, passed in self._passed:
                yield from (t.implies(passed, job), t.implies(is_there, t.or_(is_new, job)))
        for (job, _), (there, _) in permutations(self._within, 2):
            yield t.implies(self._entry(job), t.or_(job, there))
        for is_there, passed in self._passed:
            yield t.implies(is_there, t.or_(is_new, passed))
        for (job, _), stop in product(self._within, self._stops()):
            yield t.or_(is_new, job, stop)

    def after_elders(self) -> Iterator[Term]:
        focus, is_new = self._focus, t.eq(self._loop.lap, ZERO)

        def is_elder(type_: Type, item: Term, _: Term) -> Term:
            return self._some_job(type_, item, lambda job, _: t.not_(focus.is_behind(job)))

        for leaf in self._lists:
            has_elder = self._loop.some(leaf, partial(is_elder, _item_type(leaf)))
            yield t.or_(is_new, has_elder)
            yield t.implies(self._entry(has_elder), has_elder)
            for is_there, passed in self._passed:
                yield t.implies(passed, has_elder)
                yield t.implies(is_there, t.or_(is_new, has_elder))

    def room_kept(self) -> Iterator[Term]:
        """While the job is not taken, nothing is that would hold it up."""
        focus, loop, time = self._focus, self._loop, self._focus.room_in
        numbers = {now: each for now, each in loop.scalars.items() if each.sort is Sort.INT}
        if focus.weight is None:
            is_short = t.le(focus.jobs.work(self._marks.other), time)
            claims = [t.le(number, time) for number in numbers.values()]
            claims += [t.implies(other, is_short) for _, other in self._within]
        else:
            room, weight = focus.room(focus.pair.live, time), focus.weight
            weights = weight.of(lists.item(focus.pair.live, ZERO)).free
            compared = comparisons(decisions(self._cut))
            spares, times = (
                [
                    each
                    for now, each in numbers.items()
                    if any(now.free <= x and (weights <= x) == is_spare for x in compared)
                ]
                for is_spare in (True, False)
            )
            claims = [*(t.le(each, time) for each in times), *(t.le(ZERO, each) for each in spares)]
            for leaf in self._lists:
                if _item_type(leaf) == focus.jobs.type:
                    load = loop.total(leaf, lambda job, _: focus.load(job, time))
                    claims += [t.le(load + number, room) for number in (ZERO, *spares)]
        wholes = {
            each.name: each for each in leaves(replace(self._cut, growth=self._cut.variables))
        }
        for leaf, (job, _) in zip(self._lists, self._within, strict=True):
            entry = wholes[leaf.name].value.entry
            if entry != leaf.value.entry or entry == lists.EMPTY:
                is_taken = t.or_(job, lists.some(entry, self._naming(leaf, self._marks.job)))
                yield from (t.or_(is_taken, t.eq(loop.lap, ZERO), claim) for claim in claims)

    def best_so_far(self) -> Iterator[Term]:
        """For variables that a lap either leaves alone or sets from its item, as `min` does.

        They are as some lap set them, and none of the items so far would replace them.
        """
        cut, loop = self._cut, self._loop
        if cut.over is None:
            return
        over, settings = cut.over, self._settings()

        def is_passed(formula: Term) -> lists.Visitor:
            there = in_any_lap(over, cut.index.now, substitute(formula, loop.scalars))
            return lambda item, at: t.and_(t.lt(at, loop.lap), there(item, at))

        def some_lap(formula: Term) -> Term:
            return lists.some(over, is_passed(formula))

        def none_would(condition: Term) -> Iterator[Term]:
            if not _has_sum(condition):
                yield t.not_(some_lap(condition))
                return
            # A sum under a quantifier is out of reach, so this is asked of the other mark alone.
            for guard, at, item in _at_index(over, self._focus.pair.other_at):
                yield t.not_(t.and_(guard, is_passed(condition)(item, at)))

        def are_kept(variables: Iterable[Term]) -> Term:
            return t.and_(*(t.eq(loop.scalars[x], self._entry(loop.scalars[x])) for x in variables))

        none_set = are_kept(now for values in settings.values() for now in values)
        none_set = t.and_(none_set, *(t.eq(each, self._entry(each)) for each in loop.switches))
        for condition, values in settings.items():
            filters = [part for part in t.conjuncts(condition) if self._is_of_item(part)]
            are_set = (t.eq(loop.scalars[now], value) for now, value in values.items())
            were_set = some_lap(t.and_(*(x for x in filters if not _has_sum(x)), *are_set))
            unset = (none_set, are_kept(values), t.eq(loop.lap, ZERO))
            guesses = [*(t.or_(each, were_set) for each in unset), *none_would(condition)]
            holders = {value: loop.scalars[now] for now, value in values.items()}
            guesses += [t.or_(none_set, substitute(x, holders)) for x in filters if _has_sum(x)]
            yield from (each for each in guesses if is_older(each, cut.shapes.serial))

    def _settings(self) -> dict[Term, dict[Term, Term]]:
        """For each condition, the variables that a lap then sets from its item, and to what."""
        found: dict[Term, dict[Term, Term]] = {}
        for now, following in self._loop.following.items():
            condition, value = _change(now, following)
            if condition != FALSE and self._is_of_item(value):
                found.setdefault(condition, {})[now] = value
        return found

    def _is_of_item(self, term: Term) -> bool:
        return is_older(substitute(term, {self._cut.index.now: ZERO}), self._cut.shapes.serial)

    def _entry(self, term: Term) -> Term:
        return self._loop.written_out(term).entry

    def _stops(self) -> Iterator[Term]:
        """The ways in which a loop that goes on may have stopped taking items."""
        loop = self._loop
        for switch in loop.switches:
            is_set = switch if switch.sort is Sort.BOOL else t.eq(switch, ZERO)
            yield from (is_set, t.not_(is_set))
        yield from (t.le(number, ZERO) for number in loop.integers)
        yield from (t.le(one, other) for one, other in permutations(loop.integers, 2))

    def _can_name(self, type_: Type) -> bool:
        return type_ is INT or self._holds_job(type_)

    def _holds_job(self, type_: Type) -> bool:
        is_record = isinstance(type_, Struct) and any(map(self._holds_job, type_.fields))
        return type_ == self._focus.jobs.type or is_record

    def _some_job(self, type_: Type, value: Term, holds: lists.Visitor) -> Term:
        """Of the job that a value is, has in it, or is the identity of."""
        jobs = self._focus.jobs
        if type_ == jobs.type:
            return holds(value, ZERO)
        if isinstance(type_, Struct):
            fields = zip(type_.fields, value.args, strict=True)
            return t.or_(*(self._some_job(*x, holds) for x in fields if self._holds_job(x[0])))
        live = self._focus.pair.live
        return lists.some(live, lambda x, at: t.and_(t.eq(jobs.identity(x), value), holds(x, at)))

    def _names(self, type_: Type, value: Term, mark: Term) -> Term:
        identity = self._focus.jobs.identity
        if value == VOID or not self._can_name(type_):
            return FALSE
        if type_ is INT:
            return t.eq(value, identity(mark))
        return self._some_job(type_, value, lambda job, _: t.eq(identity(job), identity(mark)))

    def _naming(self, leaf: Leaf, mark: Term) -> lists.Visitor:
        return lambda item, _: self._names(_item_type(leaf), item, mark)

    def _has(self, leaf: Leaf, mark: Term) -> Term:
        return self._loop.some(leaf, self._naming(leaf, mark))

    def _is_held(self, leaf: Leaf, mark: Term) -> Term:
        present, value = (substitute(x.now, self._loop.scalars) for x in (leaf.present, leaf.value))
        held = t.and_(present, self._names(leaf.type, value, mark))
        return held if is_older(held, self._cut.shapes.serial) else FALSE

    def _read(self) -> Iterator[tuple[Term, Term]]:
        cut = self._cut
        types = {value: var.type for var, value in cut.scope.items()}
        counters = {cut.index.now: self._loop.lap, **self._loop.scalars}
        for items, at in [(cut.over, cut.index.now), *cut.lap.reads]:
            if items is not None and items in types and is_older(items, cut.shapes.serial):
                for now, counter in counters.items():
                    is_counter = now.sort is Sort.INT and not now.args and now.free <= at.free
                    if isinstance(type_ := types[items], Seq) and is_counter:
                        yield self._before(items, type_.item, counter)

    def _before(self, items: Term, type_: Type, end: Term) -> tuple[Term, Term]:
        """That the ranked job is in a list, and that it is before a position."""
        pair = self._focus.pair
        if self._holds_job(type_):

            def is_job(item: Term, _: Term) -> Term:
                return self._names(type_, item, pair.job)

            is_before = lists.some(items, lambda x, at: t.and_(t.lt(at, end), is_job(x, at)))
            return lists.some(items, is_job), is_before
        found = _at_index(items, pair.at)
        is_before = t.or_(*(t.and_(guard, t.lt(at, end)) for guard, at, _ in found))
        return t.or_(*(guard for guard, _, _ in found)), is_before

    def _removed(self) -> Iterator[tuple[Term, Term]]:
        loop, identity = self._loop, self._focus.jobs.identity
        for leaf in self._lists:
            entry = leaf.value.entry
            if _item_type(leaf) == self._focus.jobs.type and lists.pieces(entry):
                gone = lists.length(entry) - loop.length(leaf)

                def has_moved(job: Term, at: Term, entry: Term = entry, gone: Term = gone) -> Term:
                    return t.not_(t.eq(identity(job), identity(lists.item(entry, at + gone))))

                self.suffixes.append(t.and_(t.le(ZERO, gone), t.not_(loop.some(leaf, has_moved))))
                yield self._before(entry, _item_type(leaf), gone)


def _at_index(items: Term, index: Term) -> list[tuple[Term, ...]]:
    """A list that was made from the live jobs has a guard, a position and an item for each."""
    return [call(each, index).args for each in lists.pieces(items) if each.op == "lambda"]


def _has_sum(formula: Term) -> bool:
    return any(term.op == "sum" for term in t.subterms([formula]))


def _item_type(leaf: Leaf) -> Type:
    assert isinstance(leaf.type, Seq)
    return leaf.type.item


def _change(now: Term, following: Term) -> tuple[Term, Term]:
    """When a lap changes a variable, and to what."""
    if following == now:
        return FALSE, now
    if following.op == now.op == "symbol" and following.data == now.data and len(now.args) == 1:
        condition, index = _change(now.args[0], following.args[0])
        return condition, Term("symbol", now.sort, (index,), now.data)
    if following.op != "ite":
        return TRUE, following
    test, *sides = following.args
    (if_so, one), (if_not, other) = (_change(now, side) for side in sides)
    value = one if if_not == FALSE else other if if_so == FALSE else t.ite(test, one, other)
    return t.ite(test, if_so, if_not), value
