"""Induction for a bounded number of jobs, which gives `holds` at best.

No bound is assumed. Under the invariant it is shown that no list outgrows its slots, and that no
loop outruns its unrolling. Where a family may bring longer lists of its own, the scope says so.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal, NamedTuple

from schedproof.kernel.cpython.failure import is_reference
from schedproof.kernel.findings import MAY_END_EARLY, Finding, Verdict
from schedproof.kernel.induction.claims import Obligation
from schedproof.kernel.induction.conditions.unrolling import Call, Cutoff
from schedproof.kernel.induction.houdini import UNROLLED
from schedproof.kernel.induction.machines.draining import Ranking, lowers, settles
from schedproof.kernel.induction.machines.encoding import Encoding
from schedproof.kernel.induction.machines.induction import Induction, Move, System
from schedproof.kernel.induction.machines.invariants import Candidate, Quantity
from schedproof.kernel.ir import Raise
from schedproof.kernel.ir.joins import parts
from schedproof.kernel.ir.types import BOOL, INT, Seq, Type
from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.bounded_values import equal, fits, well_formed
from schedproof.kernel.logic.terms import FALSE, TRUE, Term
from schedproof.kernel.logic.values import places
from schedspec.machine import Always, Drains, Machine, NeverRaises


class Gap(NamedTuple):
    """What an encoding may miss, and which of its limits that is due to."""

    limit: Literal["longest", "depth", "other"]
    cause: str


@dataclass
class BoundedProof:
    """What is shown so far of a machine, in its own scope or for its `family`.

    The name None stands for "no exception that no property names".
    """

    machine: Machine[Any, Any]
    family: bool
    shown: set[str | None] = field(default_factory=set, init=False)
    obligations: list[Obligation] = field(default_factory=list, init=False)
    includes_model: bool = field(default=False, init=False)
    """Every run of the model is among those that the proof is about."""
    longest: int | None = field(default=None, init=False)
    """The bound on lists, if the family may have starts or events with longer ones."""

    @property
    def safety(self) -> list[str | None]:
        rules = self.machine.properties
        return [None, *(name for name in rules if isinstance(rules[name], Always | NeverRaises))]

    @property
    def uncut(self) -> bool:
        """No run ends early."""
        return self.shown.issuperset(self.safety)

    def finding(self, name: str) -> Finding | None:
        machine = self.machine
        if not (self.includes_model and name in self.shown):
            return None
        finding = Finding(property=name, verdict=Verdict.HOLDS, engine="prove", scope=machine.scope)
        if not self.uncut:
            return replace(finding, warnings=(MAY_END_EARLY,))
        if not (self.family and machine.family):
            return finding
        limit = machine.max_live
        jobs = "" if limit is None else f"at most {limit} live job{'s' * (limit != 1)}, "
        most = self.longest
        lists = "" if most is None else f", but no list of more than {most} item{'s' * (most != 1)}"
        return replace(finding, scope=jobs + machine.family.scope + lists)


class BoundedInduction:
    """Finds, on creation, the invariant among the candidates, and any `gap` under it."""

    def __init__(self, encoding: Encoding, candidates: Sequence[Candidate]) -> None:
        self._encoding, self._type = encoding, encoding.programs.state
        state, initial = encoding.any_state(), encoding.initial
        steps = [encoding.transition(state, event) for event in encoding.events()]
        self._fixed = [
            (place, place(initial))
            for place in places(self._type)
            if all(place(each.step.value) is place(state) for each in steps)
        ]
        if not encoding.family:
            # What no step changes keeps its first value, so loops over it unroll exactly.
            for place, value in self._fixed:
                state = place.replaced(state, value)
            steps = [encoding.transition(state, each.event) for each in steps]
        self._state, self._transitions = state, steps
        self._start, self._starts = encoding.start()
        moves = [Move(each.happens, (), each.step.value) for each in steps]
        given = t.and_(encoding.unbroken(state), well_formed(self._type, state))
        system = System(self._start, self._starts.true, state, moves, given)
        self._induction = Induction(system, candidates, UNROLLED, encoding.deadline)
        self._obligations = self._induction.obligations
        self.invariant = [each for each in candidates if self._induction.has(each)]
        self.gap = self._gap()

    def extend(
        self, proof: BoundedProof, names: Sequence[str | None], rankings: Sequence[Quantity]
    ) -> None:
        """Adds those of `names` that follow. `rankings` are for a `Drains` that has no `work`."""
        assert self.gap is None and proof.family == self._encoding.family
        assert proof.machine is self._encoding.machine
        if proof.family and _may_bring_long_lists(self._encoding):
            proof.longest = min(proof.longest or self._encoding.longest, self._encoding.longest)
        proof.obligations += self._obligations
        self._obligations = proof.obligations
        proof.includes_model = proof.includes_model or not proof.family or self._includes_model()
        for name in (name for name in names if name not in proof.shown):
            rule = None if name is None else proof.machine.properties[name]
            if isinstance(rule, Drains):
                follows = proof.uncut and self._drains(f"{name}", rule, rankings)
            else:
                follows = name in proof.safety and self._is_safe(name)
            if follows:
                proof.shown.add(name)

    def _never(self, title: str, bad: Term, *, at_all: bool = False) -> bool:
        """In a state that has the invariant, or else `at_all`."""
        if bad is FALSE:
            return True
        show = self._induction.valid if at_all else self._induction.implies
        if (obligation := show(title, t.not_(bad))).proved:
            self._obligations.append(obligation)
        return obligation.proved

    def _is_as_fixed(self, state: Term) -> Term:
        return t.and_(*(equal(place.type, place(state), value) for place, value in self._fixed))

    def _gap(self) -> Gap | None:
        encoding, longest = self._encoding, self._encoding.longest
        too_long = Gap("longest", f"a sequence in the state may grow past {longest} items")
        if fits(self._type, encoding.initial, longest) is not TRUE:
            return too_long
        if not self._never("starts is exact", self._starts.inexact, at_all=True):
            return Gap("other", "the family's `starts` cannot be encoded exactly")
        for each in self._transitions:
            stops = [*each.guard.stops]
            stops += [
                (t.both(each.allowed, g), s) for g, s in each.step.stops if type(s) is not Raise
            ]
            if not self._never("the encoding is exact", inexact := t.or_(*(g for g, _ in stops))):
                guards = {f"{n}": (BOOL, guard) for n, (guard, _) in enumerate(stops)}
                found = self._induction.implies("", t.not_(inexact), guards).values
                stop = next(stop for n, (_, stop) in enumerate(stops) if found.get(f"{n}", True))
                cause = "`enabled` may raise" if isinstance(stop, Raise) else stop.cause
                limit: Literal["depth", "other"] = "depth" if isinstance(stop, Cutoff) else "other"
                return Gap(limit, f"{stop.where}: {cause}")
            changes = t.and_(each.happens, t.not_(self._is_as_fixed(each.step.value)))
            if not encoding.family and not self._never("constants stay", changes):
                return Gap("depth", "a loop may change the state after many laps")
            grows = t.and_(each.happens, t.not_(fits(self._type, each.step.value, longest)))
            if not self._never("sequences stay short", grows):
                return too_long
        return None

    def _is_safe(self, name: str | None) -> bool:
        encoding = self._encoding
        rule = None if name is None else encoding.machine.properties[name]
        if isinstance(rule, Always):
            fine = encoding.call(rule.predicate, BOOL, self._start).true
            bad = t.and_(self._starts.true, t.not_(fine))
            if not self._never(f"{name} initially", bad, at_all=True):
                return False
        title = name or "no other exception"
        return all(self._never(title, encoding.breaks(each, name)) for each in self._transitions)

    def _drains(self, name: str, rule: Drains, guesses: Sequence[Quantity]) -> bool:
        return any(
            self._never(f"{name}: {title}", t.not_(falls(self._encoding, work, self._state)))
            for work in self._rankings(rule, guesses)
            for title, falls in (
                ("a tick lowers the work", lowers),
                ("the next tick lowers the work", settles),
            )
        )

    def _rankings(self, rule: Drains, guesses: Sequence[Quantity]) -> Iterator[Ranking]:
        if rule.work is not None:
            yield partial(self._encoding.call, rule.work, INT)
            return
        yield self._encoding.live
        yield from (partial(_value_of, quantity) for quantity in guesses)

    def _includes_model(self) -> bool:
        """Whether, by induction, every run of the model is a run of the family."""
        encoding, own = self._encoding, replace(self._encoding, family=False)
        assert own.machine.family is not None
        starts = own.call(own.machine.family.starts, BOOL, own.initial).true
        if t.and_(starts, encoding.has_room(own.initial)) is not TRUE:
            return False
        for event in own.events():
            enabled = own.call(own.machine.enabled, BOOL, self._state, event)
            is_short = fits(own.programs.event, event, own.longest)
            inside = t.and_(encoding.transition(self._state, event).allowed, is_short)
            outside = t.or_(t.not_(enabled.returns), t.and_(enabled.value, t.not_(inside)))
            bad = t.and_(self._is_as_fixed(self._state), outside)
            if not self._never("the family covers the model", bad):
                return False
        return True


def _may_bring_long_lists(encoding: Encoding) -> bool:
    """Unknown starts and events have only `longest` slots a list, whatever the family accepts.

    The reference scheduler's family is of empty pools, and its events hold no list.
    """
    family, programs = encoding.machine.family, encoding.programs
    assert family is not None
    code = getattr(family.starts, "__code__", None)
    starts_empty = code is not None and is_reference(code.co_filename)
    return _has_list(programs.event) or (_has_list(programs.state) and not starts_empty)


def _has_list(type_: Type) -> bool:
    return isinstance(type_, Seq) or any(map(_has_list, parts(type_)))


def _value_of(quantity: Quantity, state: Term) -> Call:
    return Call(quantity.of(state))
