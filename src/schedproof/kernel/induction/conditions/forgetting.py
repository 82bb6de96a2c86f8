"""Runs the IR without knowing what some lists hold, and without settling whether it raises.

That is enough for a property that rests on a small part of a policy, as `capacity` rests on its
budget and not on the heaps, tables and floats by which it orders its jobs.

A list of a *forgotten* type has no value, and whatever is read from one is unknown. One thing is
remembered. If each record of some type that is put into such lists is shown to be an item of one
list of the state, then so is each that is read from them.

Sound because: an unknown can be whatever the real run reads. Nothing is assumed in place of a
failure that is excused, nor that a loop ends. As values are right on every run that does not fail,
what is shown holds of each run up to its first excused failure. That needs each excused failure to
end the real run too. So speculative loops must end, and a sort that might fail gives any order.

Example: `heappush(heap, (key(job), job))` shows that `job` is a live job. What `heappop(heap)`
gives is then an unknown key and some live job, whose need is that of the state.
"""

from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import Any

from schedproof.kernel import ir
from schedproof.kernel.induction.conditions.evaluator import Evaluator, Lap, LoopRule
from schedproof.kernel.induction.conditions.shapes import Origin, Shapes, typical_items
from schedproof.kernel.induction.conditions.steps import (
    Aside,
    Assume,
    Exit,
    Failure,
    Part,
    Show,
    Step,
)
from schedproof.kernel.ir.joins import parts, within
from schedproof.kernel.ir.types import NEVER, Seq, Struct, Type, Union
from schedproof.kernel.logic import lists
from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.binders import call
from schedproof.kernel.logic.terms import FALSE, TRUE, VOID, Sort, Symbol, Term
from schedproof.kernel.logic.values import Symbols, places, same

_OF_LISTS = {ir.Op[name] for name in "LEN ITEM APPEND STORE SLICE CONCAT COPY".split()}  # noqa: SIM905


class Forgetting(Evaluator):
    """Excuses each failure that has a premise, and each exception but the `watched` ones.

    If that is None, it excuses nothing. It adds to `premises` those that the result rests on. The
    program maps a state to a state.
    """

    def __init__(
        self,
        symbols: Symbols,
        rules: Sequence[LoopRule],
        deadline: float,
        forgotten: Collection[Type],
        watched: tuple[type[Exception], ...] | None,
        premises: set[str],
    ) -> None:
        super().__init__(symbols, rules, deadline)
        self._forgotten, self._watched, self._premises = forgotten, watched, premises
        self._shapes = Shapes(symbols)
        self._origins: dict[Type, Origin | None] = {}
        """For each record that may be followed: where those in forgotten lists come from."""
        self._reads_made: dict[Hashable, tuple[Term, Term]] = {}

    def lap(self, *args: Any, **named: Any) -> Lap:
        outer = dict(self._reads_made)
        try:
            return super().lap(*args, **named)
        finally:
            self._reads_made = outer

    def counts(self, stop: ir.Raise | ir.GiveUp) -> bool:
        if self._watched is None:
            return True
        if isinstance(stop, ir.Raise):
            return issubclass(stop.error, self._watched)
        if stop.premise and not stop.is_repeat:
            self._premises.add(stop.premise)
        return not (stop.premise or stop.is_repeat)

    def call(self, program: ir.Program, args: Sequence[Term], reached: Term = TRUE) -> Term:
        state = program.result.type
        # What a forgotten list held before the call was never shown to come from anywhere.
        older = [each for param in program.params for each in within(param.type)]
        held = {part for each in older if each in self._forgotten for part in within(each)}
        items = {place.type.item for place in places(state) if isinstance(place.type, Seq)}
        self._origins = {each: None for each in items - held if isinstance(each, Struct)}
        while True:
            # A run counts only if all its reads and writes used the same origins.
            known, self.steps, self._reads_made = dict(self._origins), [], {}
            after = super().call(program, args, reached)
            if known == self._origins:
                if self._watched is not None:
                    loops = (each for each in ir.walk([program.body]) if isinstance(each, ir.Loop))
                    must_end = {loop.where for loop in loops if loop.is_speculative}
                    self.steps = _without_variants(self.steps, must_end)
                return self._with_unknown_lists(state, after)

    def _with_unknown_lists(self, type_: Type, value: Term) -> Term:
        """So that code which forgets nothing can read the state."""
        if not any(each in self._forgotten for each in within(type_)):
            return value
        if isinstance(type_, Struct):
            return t.record(*map(self._with_unknown_lists, type_.fields, value.args))
        return self.symbols.unknown(type_, self.symbols.name("forgotten"))

    def block(self, block: ir.Block, reached: Term) -> tuple[list[Exit], tuple[Term, ...] | None]:
        """Past a marked call, all that is known of its last argument is that the call accepts it.

        So the machine is proved for any policy that keeps its contract. The call is first shown
        not to fail on the real argument, which is therefore one value that the unknown can have.
        """
        real = super().block(block, reached)
        if not isinstance(block, ir.Call) or not isinstance(given := block.args[-1], ir.Var):
            return real
        value = self.value(given)
        self.variables[given] = self._through_forgotten([given], given, reached, block.where)
        # Only what is known of the unknown, which is the last step, is needed from here on.
        self.steps[:-1] = [Aside(self.steps[:-1])]
        with self.aside() as steps:
            for_any = super().block(block, reached)
        self.variables[given] = value
        failures = (step.condition for step in steps if isinstance(step, Failure))
        self.steps.append(Assume([Part(t.not_(each)) for each in failures]))
        return for_any

    def visited(self, loop: ir.Loop) -> Term | None:
        is_forgotten = loop.over is not None and loop.over.type in self._forgotten
        return None if is_forgotten else super().visited(loop)

    def _let(self, let: ir.Let, reached: Term) -> Term:
        if let.op is ir.Op.FOREIGN:
            return self._through_forgotten([], let.target, reached, let.where)
        if let.op not in _OF_LISTS:
            return super()._let(let, reached)
        involved = [*let.args[: 1 + (let.op is ir.Op.CONCAT)]]
        involved += [let.target] * (let.op is not ir.Op.ITEM)
        if any(each.type in self._forgotten for each in involved):
            key = (let.args[0], *map(self.value, let.args[1:]))
            is_read = let.op in (ir.Op.ITEM, ir.Op.LEN)
            return self._through_forgotten(
                let.args, let.target, reached, let.where, key if is_read else None
            )
        return super()._let(let, reached)

    def _sort(self, sort: ir.Sort, reached: Term) -> Term:
        """If a key reads an unknown, the result is any list of such items.

        So it is if comparing may fail, since CPython need not compare the pair that does.
        """
        self.variables[sort.left], self.variables[sort.right] = (
            self.symbols.unknown(each.type, self.symbols.name("compared"))
            for each in (sort.left, sort.right)
        )
        with self.aside() as steps:
            self.run([sort.compare], reached)
        stops = (each for each in ir.walk([sort.compare]) if isinstance(each, ir.GiveUp))
        may_fail = any(stop.premise and not stop.is_repeat for stop in stops)
        is_known = sort.source.type not in self._forgotten and not may_fail
        if is_known and all(isinstance(step, Failure) for step in steps):
            return super()._sort(sort, reached)
        # The keys were compared as any two values of their type.
        self.steps.append(Aside(steps))
        return self._through_forgotten([sort.source], sort.target, reached, sort.where)

    def _through_forgotten(
        self,
        written: Iterable[ir.Atom],
        read: ir.Var,
        reached: Term,
        where: ir.Location | None,
        key: Hashable = None,
    ) -> Term:
        """Each step that this adds also keeps the enclosing loop from being taken for a fold."""
        for atom in written:
            if atom.type in self._forgotten or not self._origins.keys() & within(atom.type):
                continue
            self._guess_origins(atom.type, self.value(atom))
            is_followed = t.implies(reached, self._is_followed(atom.type, self.value(atom)))
            title = "what is stored here is an item of the state"
            self.steps.append(Show(title, [Part(is_followed)], where))
        if read.type in self._forgotten:
            return lists.EMPTY
        # A variable has one value in a lap, so the same read of it gives the same again.
        key = key or read
        if key is read or key not in self._reads_made:
            self._reads_made[key] = self._unknown(read.type, self.symbols.name("read"))
        value, is_followed = self._reads_made[key]
        self.steps.append(Assume([Part(t.implies(reached, is_followed))]))
        return value

    def _guess_origins(self, type_: Type, value: Term) -> None:
        if value == VOID or type_ in self._forgotten:
            return
        if type_ in self._origins:
            self._origins[type_] = self._origins[type_] or self._shapes.origin(value)
        elif isinstance(type_, Seq):
            for item in typical_items(value):
                self._guess_origins(type_.item, item)
        else:
            for part, inner in zip(parts(type_)[::-1], value.args[::-1], strict=False):
                self._guess_origins(part, inner)

    def _is_followed(self, type_: Type, value: Term) -> Term:
        if value == VOID or type_ in self._forgotten:
            return TRUE
        if origin := self._origins.get(type_):
            if (own := self._shapes.origin(value)) is None:
                return FALSE
            is_item = same(value, call(origin.pattern, own.at))
            return t.and_(self._is_inside(origin, own.at), is_item)
        if isinstance(type_, Seq):
            return lists.every(value, lambda item, _: self._is_followed(type_.item, item))
        if isinstance(type_, Union):
            held = map(self._is_followed, type_.members, value.args[1:])
            return _of_member(value.args[0], held)
        return t.and_(*map(self._is_followed, parts(type_), value.args))

    def _is_inside(self, origin: Origin, at: Term) -> Term:
        return t.within(t.ZERO, at, self.symbols.tables[origin.table])

    def _unknown(
        self, type_: Type, name: str, at: tuple[Term, ...] = (), table: str = ""
    ) -> tuple[Term, Term]:
        """Any value that a forgotten list may give, and what is known of it."""
        if type_ in self._forgotten:
            return lists.EMPTY, TRUE
        if origin := self._origins.get(type_):
            index = Term("symbol", Sort.INT, at, Symbol(f"{name}$source", table))
            return call(origin.pattern, index), self._is_inside(origin, index)
        plain = self.symbols.unknown(type_, name, at, table)
        if isinstance(type_, Seq) and type_.item is not NEVER:

            def item(position: Term) -> tuple[Term, Term]:
                return self._unknown(type_.item, f"{name}.at", (*at, position), name)

            items = lists.table(lists.length(plain), lambda position: item(position)[0])
            return items, lists.every(items, lambda _, position: item(position)[1])
        if not isinstance(type_, Struct | Union):
            return plain, TRUE
        inner = [
            self._unknown(part, f"{name}.{n}", at, table) for n, part in enumerate(parts(type_))
        ]
        values, facts = [each[0] for each in inner], [each[1] for each in inner]
        if isinstance(type_, Union):
            return t.record(plain.args[0], *values), _of_member(plain.args[0], facts)
        return t.record(*values), t.and_(*facts)


def _of_member(tag: Term, facts: Iterable[Term]) -> Term:
    return t.and_(*(t.implies(t.eq(tag, t.number(n)), fact) for n, fact in enumerate(facts)))


def _without_variants(steps: Iterable[Step], kept: Collection[ir.Location | None]) -> list[Step]:
    return [
        Aside(_without_variants(step.steps, kept)) if isinstance(step, Aside) else step
        for step in steps
        if not (isinstance(step, Show) and step.one_of and step.where not in kept)
    ]
