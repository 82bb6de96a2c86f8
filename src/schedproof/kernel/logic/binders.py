"""Substitution, and the terms that bind an index: functions, quantifiers and finite sums."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.terms import FALSE, ONE, TRUE, ZERO, Sort, Term

_in_the_making = ContextVar("binders", default=0)


def substitute(root: Term, mapping: Mapping[Term, Term]) -> Term:
    """Replace subterms. A loose bound index in what is put in must be bound outside `root`."""
    names = {
        name for key in mapping for name in ([key.data.name] if key.op == "symbol" else key.free)
    }
    done, misses = dict(mapping), names.isdisjoint

    def visit(term: Term) -> Term:
        if (new := done.get(term)) is None:
            args = tuple([arg if misses(arg.free) else visit(arg) for arg in term.args])
            new = done[term] = term if args == term.args else _rebuild(term, args)
        return new

    return root if misses(root.free) else visit(root)


def renamed(root: Term, old: Term, new: Term) -> Term:
    """With one symbol for another and all else as it was, so a solver sees the same problem."""
    done = {old: new}

    def visit(term: Term) -> Term:
        if old.free <= term.free and term not in done:
            done[term] = Term(term.op, term.sort, tuple(map(visit, term.args)), term.data)
        return done.get(term, term)

    return visit(root)


@t.remembered
def _rebuild(term: Term, args: tuple[Term, ...]) -> Term:
    match term.op:
        case "add":
            return t.combine(zip(term.data, args, strict=True))
        case "mul":
            return t.product(args)
        case "quotient":
            return t.quotient(*args)
        case "nonpositive":
            return t.le(args[0], ZERO)
        case "zero":
            return t.eq(args[0], ZERO)
        case "not":
            return t.not_(*args)
        case "and":
            return t.and_(*args)
        case "ite":
            return t.ite(*args)
        case "exists" | "sum" if args[0].args[0] in (FALSE, ZERO):
            return args[0].args[0]
        case "exists" | "sum":
            index, body = t.symbol(args[0].data), args[0].args[0]
            guard = body if term.op == "exists" else guard_and_weight(body)[0]
            if (only := only_index(guard, index)) is not None:
                return substitute(body, {index: only})
    return Term(term.op, term.sort, args, term.data)


def only_index(guard: Term, index: Term) -> Term | None:
    """What the guard says that `index` is equal to. Nothing need then range over it."""
    for part in t.conjuncts(guard):
        if part.op == "zero":
            for sign, monomial in t.monomials(part.args[0]):
                if monomial == index and abs(sign) == 1:
                    only = index - part.args[0] * sign
                    if index.data.name not in only.free:
                        return only
    return None


@contextmanager
def _scratch() -> Iterator[Term]:
    """An index that no other term in the making uses. It is renamed before anyone sees it."""
    outer = _in_the_making.set(_in_the_making.get() + 1)
    try:
        yield t.symbol(f"?{_in_the_making.get()}")
    finally:
        _in_the_making.reset(outer)


def function(body: Callable[[Term], Term]) -> Term:
    with _scratch() as index:
        return bind(index, body(index))


@t.remembered
def bind(index: Term, body: Term) -> Term:
    # Named after the binders that it reaches under, so that equal functions are identical.
    depth, seen, pending = 0, set(), [body]
    while pending:
        term = pending.pop()
        if index.data.name in term.free and term not in seen:
            seen.add(term)
            pending.extend(term.args)
            if term.op == "lambda":
                depth = max(depth, int(term.data[1:]))
    name = f"%{depth + 1}"
    return Term("lambda", Sort.OTHER, (substitute(body, {index: t.symbol(name)}),), name)


@t.remembered
def call(callee: Term, index: Term) -> Term:
    return substitute(callee.args[0], {t.symbol(callee.data): index})


def _split(formula: Term, index: Term) -> tuple[Term, Term]:
    """The conjuncts that do not mention `index`, and those that do."""
    parts = t.conjuncts(formula)
    inside = [part for part in parts if index.data.name in part.free]
    return t.and_(*(part for part in parts if part not in inside)), t.and_(*inside)


def assuming(truths: Iterable[Term], term: Term) -> Term:
    """A simpler term that is equal to `term` wherever `truths` are true."""
    return substitute(term, {_atom(each): t.truth(each.op != "not") for each in truths})


def _atom(formula: Term) -> Term:
    return formula.args[0] if formula.op == "not" else formula


def _given(guard: Term, term: Term, index: Term) -> Term:
    """Drop the tests of the index that the guard has made, such as whether it is negative."""
    tests = [
        part
        for part in t.conjuncts(guard)
        if _atom(part).op == "nonpositive"
        if any(each == index for _, each in t.monomials(_atom(part).args[0]))
    ]
    if term.sort is Sort.INT:
        return assuming(tests, term)
    return t.and_(*(p if p in tests else assuming(tests, p) for p in t.conjuncts(term)))


def exists(body: Callable[[Term], Term]) -> Term:
    with _scratch() as index:
        formula = body(index)
    if (only := only_index(formula, index)) is not None:
        return substitute(formula, {index: only})
    outside, inside = _split(_given(formula, formula, index), index)
    if inside == TRUE:
        return outside
    return t.and_(outside, Term("exists", Sort.BOOL, (bind(index, inside),)))


def summation(body: Callable[[Term], tuple[Term, Term]]) -> Term:
    """Over all integers, of (guard, addend). The guard must hold for finitely many only."""
    with _scratch() as index:
        guard, addend = body(index)
    return _linear_sum(index, _given(guard, guard, index), _given(guard, addend, index))


def _linear_sum(index: Term, guard: Term, addend: Term) -> Term:
    """Sums are linear: split the addend, and move out whatever does not depend on the index."""
    if (only := only_index(guard, index)) is not None:
        return substitute(t.ite(guard, addend, ZERO), {index: only})
    outside, guard = _split(guard, index)
    if outside == FALSE:
        return ZERO
    parts = []
    for scale, monomial in t.monomials(addend):
        varying = [each for each in t.factors(monomial) if index.data.name in each.free]
        fixed = [each for each in t.factors(monomial) if index.data.name not in each.free]
        weight = t.product(varying)
        if weight.op == "ite" and ZERO in weight.args[1:]:
            condition, then, otherwise = weight.args
            condition = condition if otherwise == ZERO else t.not_(condition)
            inner = _linear_sum(index, t.and_(guard, condition), then + otherwise)
        elif weight.op == "ite" and not any(index.free <= side.free for side in weight.args[1:]):
            condition, then, otherwise = weight.args
            extra = _linear_sum(index, t.and_(guard, condition), then - otherwise)
            inner = _linear_sum(index, guard, otherwise) + extra
        else:
            body = _in_list_order(index, weight, t.ite(guard, weight, ZERO))
            inner = Term("sum", Sort.INT, (bind(index, body),))
        inner = t.combine((c, t.ite(outside, part, ZERO)) for c, part in t.monomials(inner))
        parts.append((scale, t.product([*fixed, inner])))
    return t.combine(parts)


def _in_list_order(index: Term, weight: Term, body: Term) -> Term:
    """A sum over all integers may start anywhere and run either way, so let it follow its list."""
    if weight.op == "symbol" and len(weight.args) == 1 and weight.args[0] != index:
        for sign in (1, -1):
            offset = weight.args[0] - index * sign
            if not index.free <= offset.free:
                return substitute(body, {index: (index - offset) * sign})
    return body


def guard_and_weight(addend: Term) -> tuple[Term, Term]:
    if addend.op == "ite" and ZERO in addend.args[1:]:
        condition, then, otherwise = addend.args
        return (condition, then) if otherwise == ZERO else (t.not_(condition), otherwise)
    return TRUE, addend


def scaled(scale: Term, addend: Term) -> Term:
    """`scale * addend`, written so that a scaled count has no product in it."""
    if scale.op == "int":
        return scale * addend
    (when, factor), (guard, weight) = guard_and_weight(scale), guard_and_weight(addend)
    return t.ite(t.and_(when, guard), factor * weight, ZERO)


def repeated(count: Term, addend: Term) -> Term:
    """`count * addend` for a count that is not negative, kept from the solver's nonlinear part."""
    return count if addend == ONE else Term("repeated", Sort.INT, (count, addend))
