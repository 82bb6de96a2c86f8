"""Induction over one step, from any state of bounded size that satisfies the invariant."""

from collections.abc import Sequence

from schedproof.guessing.templates.bounded import Candidate
from schedproof.guessing.templates.state_tables import Tables, tables
from schedproof.kernel.cpython.failure import blamed
from schedproof.kernel.induction.machines.encoding import Encoding, Move
from schedproof.kernel.ir import Raise
from schedproof.kernel.ir.types import BOOL
from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.conversion import equal, well_formed
from schedproof.kernel.logic.evaluator import Cutoff, Outcome
from schedproof.kernel.logic.shapes import fits
from schedproof.kernel.logic.solver import Sat, Unknown, solve
from schedproof.kernel.logic.terms import Expr
from schedproof.kernel.logic.values import Value
from schedspec.machine import Always

_RLIMIT = 30_000_000


class Undecided(Exception):
    """The solver gave no answer."""


def breaks(encoding: Encoding, move: Move, name: str | None) -> Expr:
    """Whether `move` violates a safety property; for None, raises what no property names."""
    rule = None if name is None else encoding.machine.properties[name]
    if isinstance(rule, Always):
        after = encoding.call(rule.predicate, BOOL, move.step.value)
        return t.and_(move.happens, t.not_(after.true))
    raised = (
        guard
        for guard, stop in move.step.stops
        if isinstance(stop, Raise) and blamed(encoding.machine, stop.error) == name
    )
    return t.and_(move.allowed, t.or_(*raised))


def unbroken(encoding: Encoding, state: Value) -> Expr:
    """A run goes on only from a state that satisfies every `Always`."""
    rules = (rule for rule in encoding.machine.properties.values() if isinstance(rule, Always))
    checks = [encoding.call(rule.predicate, BOOL, state) for rule in rules]
    return t.and_(*(t.or_(check.true, *(guard for guard, _ in check.inexact)) for check in checks))


class Induction:
    """Nothing that it says counts until `gap` has returned None."""

    def __init__(self, encoding: Encoding) -> None:
        self.encoding = encoding
        self.state = encoding.any_state()
        self.moves = [encoding.move(self.state, event) for event in encoding.events()]
        # What no step changes keeps its first value, so loops over it unroll exactly.
        after = [move.step.value for move in self.moves]
        self.fixed = _fixed(self.state, after, encoding.initial)
        if not encoding.family:
            self.state = _overlaid(self.state, self.fixed)
            self.moves = [encoding.move(self.state, move.event) for move in self.moves]
        self.start, self.starts = encoding.start()
        self.given = t.and_(
            unbroken(encoding, self.state), well_formed(encoding.programs.state, self.state)
        )
        self.invariant: list[Expr] = []
        self.obligations: list[tuple[str, list[Expr]]] = []

    def tables(self, state: Value) -> Tables:
        return tables(self.encoding.programs.state, state, self.encoding.programs.read)

    def infer(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """Keeps the largest subset that is inductive (Houdini), then checks it afresh."""
        before = self.tables(self.state)
        alive = {candidate: candidate.of(before) for candidate in candidates}
        cases = [("initially", self.starts.true, self.start)]
        cases += [(f"after event {i}", m.happens, m.step.value) for i, m in enumerate(self.moves)]
        goals = []
        for _, _, state in cases:
            after = self.tables(state)
            goals.append({candidate: candidate.of(after) for candidate in alive})

        def query(case: int) -> list[Expr]:
            goal = goals[case]
            changed = (goal[c] for c in alive if case == 0 or goal[c] is not alive[c])
            assumed = [self.given, *alive.values()] if case else []
            return [*assumed, cases[case][1], t.not_(t.and_(*changed))]

        # The last round changes nothing, so its queries are the plain check of the final set.
        case = clean = 0
        while clean < len(cases):
            model = self.model(query(case))
            if model is None:
                case, clean = (case + 1) % len(cases), clean + 1
                continue
            kept = {c: term for c, term in alive.items() if model.value(goals[case][c])}
            if len(kept) == len(alive):
                raise Undecided("Z3's model rests on a division by zero")
            alive, clean = kept, 0
        self.invariant = list(alive.values())
        self.obligations = [(f"invariant {title}", query(i)) for i, (title, *_) in enumerate(cases)]
        return list(alive)

    def model(self, assertions: list[Expr]) -> Sat | None:
        answer = solve(assertions, rlimit=_RLIMIT, deadline=self.encoding.deadline)
        if isinstance(answer, Unknown):
            raise Undecided(answer.reason)
        return answer if isinstance(answer, Sat) else None

    def never(self, title: str, bad: Expr, *, initially: bool = False) -> bool:
        query = [bad] if initially else [self.given, *self.invariant, bad]
        if self.model(query) is not None:
            return False
        if bad is not False:
            self.obligations.append((title, query))
        return True

    def gap(self) -> tuple[str, str] | None:
        """What the encoding may miss: ("longest", "depth" or "other", and a description)."""
        longest = self.encoding.longest
        if not self.never("starts is exact", _inexact(self.starts), initially=True):
            return "other", "the family's `starts` cannot be encoded exactly"
        for move in self.moves:
            stops = [
                *move.guard.stops,
                *((t.and_(move.allowed, g), s) for g, s in move.step.inexact),
            ]
            if not self.never("the encoding is exact", t.or_(*(guard for guard, _ in stops))):
                model = self.model([self.given, *self.invariant, t.or_(*(g for g, _ in stops))])
                stop = next(s for g, s in stops if model is None or model.value(g))
                cause = "`enabled` may raise" if isinstance(stop, Raise) else stop.cause
                return "depth" if isinstance(stop, Cutoff) else "other", f"{stop.where}: {cause}"
            changes = t.and_(move.happens, t.not_(equal(move.step.value, self.fixed)))
            if not self.encoding.family and not self.never("constants stay", changes):
                return "depth", "a loop may change the state after many laps"
            grows = t.and_(move.happens, t.not_(fits(move.step.value, longest)))
            if not self.never("sequences stay short", grows):
                return "longest", f"a sequence in the state may grow past {longest} items"
        return None

    def safe(self, name: str | None) -> bool:
        rule = None if name is None else self.encoding.machine.properties[name]
        if isinstance(rule, Always):
            fine = self.encoding.call(rule.predicate, BOOL, self.start).true
            bad = t.and_(self.starts.true, t.not_(fine))
            if not self.never(f"{name} initially", bad, initially=True):
                return False
        title = name or "no other exception"
        return all(self.never(title, breaks(self.encoding, move, name)) for move in self.moves)

    def covers_model(self, own: Encoding) -> bool:
        """Whether, by induction, every run of the model is a run of the family."""
        family, initial = own.machine.family, own.initial
        assert family is not None
        limit = own.machine.max_live
        if own.call(family.starts, BOOL, initial).true is not True:
            return False
        if limit is not None and t.le(own.live(initial).value, limit) is not True:
            return False
        for event in own.events():
            enabled = own.call(own.machine.enabled, BOOL, self.state, event)
            inside = t.and_(self.encoding.move(self.state, event).allowed, fits(event, own.longest))
            outside = t.or_(t.not_(enabled.returns), t.and_(enabled.value, t.not_(inside)))
            bad = t.and_(equal(self.state, self.fixed), outside)
            if not self.never("the family covers the model", bad):
                return False
        return True


def _fixed(state: Value, successors: list[Value], initial: Value) -> Value:
    """`initial`, with None for the parts that a step may change."""
    if isinstance(state, tuple):
        return tuple(
            _fixed(field, [each and each[i] for each in successors], initial[i])
            for i, field in enumerate(state)
        )
    return initial if all(each is state for each in successors) else None


def _overlaid(state: Value, fixed: Value) -> Value:
    if isinstance(state, tuple):
        return tuple(map(_overlaid, state, fixed))
    return state if fixed is None else fixed


def _inexact(outcome: Outcome) -> Expr:
    return t.or_(*(guard for guard, _ in outcome.inexact))
