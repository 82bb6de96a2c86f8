"""Walking and rebuilding terms, without recursion: unrolled loops nest deeply."""

from collections.abc import Callable, Container, Iterable, Mapping, Sequence

from schedproof.kernel.logic import terms as t
from schedproof.kernel.logic.terms import Expr, Term


def subterms(roots: Iterable[Expr], skip: Container[Term] = ()) -> list[Term]:
    """Each term under `roots` once, arguments first."""
    seen: set[Term] = set()
    pending = list(roots)
    while pending:
        term = pending.pop()
        if isinstance(term, Term) and term not in seen and term not in skip:
            seen.add(term)
            pending.extend(term.args)
    return sorted(seen, key=lambda term: term.number)


class Rewriter:
    """Replaces terms and simplifies what is left. It remembers its work between calls.

    A replacement must respect the bounds of what it replaces, since those have been relied on.
    `leaf` decides what becomes of the other variables and of applications.
    """

    def __init__(
        self,
        replacements: Mapping[Term, Expr],
        leaf: Callable[[Term, Sequence[Expr]], Expr] | None = None,
    ) -> None:
        self._done = dict(replacements)
        self._leaf = leaf or rebuild

    def __call__(self, root: Expr) -> Expr:
        if not isinstance(root, Term):
            return root
        done = self._done
        for term in subterms([root], done):
            args = [done[arg] if isinstance(arg, Term) else arg for arg in term.args]
            done[term] = (self._leaf if term.op in ("var", "apply") else rebuild)(term, args)
        return done[root]


def substitute(root: Expr, replacements: Mapping[Term, Expr]) -> Expr:
    return Rewriter(replacements)(root)


def rebuild(term: Term, args: Sequence[Expr]) -> Expr:
    """`term` with other arguments."""
    if all(map(t.same, term.args, args)):
        return term
    match term.op:
        case "sum":
            weights, offset = term.data
            return t.combine([*zip(weights, args, strict=True), (1, offset)])
        case "apply":
            return term.owner.node("apply", tuple(args), term.sort, term.data)
        case "div" | "mod":
            return t.euclid(term.op, *args)
    return _BUILDERS[term.op](*args)


_BUILDERS: Mapping[str, Callable[..., Expr]] = {
    "not": t.not_,
    "and": t.and_,
    "or": t.or_,
    "ite": t.ite,
    "*": t.mul,
    "<=": t.le,
    "=": t.eq,
}
