"""A query as stand-alone SMT-LIB 2, which is also how it reaches the solver."""

from collections import Counter
from collections.abc import Sequence

from schedproof.kernel.logic.rewriting import subterms
from schedproof.kernel.logic.terms import Expr, Function, Term

_LONGEST_INLINE = 120


def script(assertions: Sequence[Expr], comment: str = "") -> str:
    """Asks whether all of `assertions` can be true at once."""
    terms = subterms(assertions)
    uses = Counter(arg for term in terms for arg in term.args if isinstance(arg, Term))
    lines = [f"; {line}" for line in comment.splitlines()]
    lines.append("(set-logic ALL)")
    texts: dict[Term, str] = {}
    declared: set[Function] = set()

    def text_of(x: Expr) -> str:
        return texts[x] if isinstance(x, Term) else _constant(x)

    for term in terms:
        if term.op == "var":
            name = texts[term] = f"|{term.data}|"
            lines.append(f"(declare-const {name} {term.sort})")
            if term.low is not None:
                lines.append(f"(assert (<= {_constant(term.low)} {name}))")
            if term.high is not None:
                lines.append(f"(assert (<= {name} {_constant(term.high)}))")
            continue
        if term.op == "apply" and term.data not in declared:
            declared.add(term.data)
            params = " ".join(term.data.params)
            lines.append(f"(declare-fun |{term.data.name}| ({params}) {term.sort})")
        text = _compound(term, [text_of(arg) for arg in term.args])
        if uses[term] > 1 or len(text) > _LONGEST_INLINE:
            name = f"t{len(lines)}"
            lines.append(f"(define-fun {name} () {term.sort} {text})")
            text = name
        texts[term] = text
    lines += [f"(assert {text_of(assertion)})" for assertion in assertions]
    lines.append("(check-sat)\n")
    return "\n".join(lines)


def _constant(value: int) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    return str(value) if value >= 0 else f"(- {-value})"


def _compound(term: Term, args: list[str]) -> str:
    if term.op == "apply":
        name = f"|{term.data.name}|"
        return f"({name} {' '.join(args)})" if args else name
    if term.op != "sum":
        return f"({term.op} {' '.join(args)})"
    weights, offset = term.data
    parts = [
        arg if weight == 1 else f"(* {_constant(weight)} {arg})"
        for weight, arg in zip(weights, args, strict=True)
    ]
    if offset:
        parts.append(_constant(offset))
    return parts[0] if len(parts) == 1 else f"(+ {' '.join(parts)})"
