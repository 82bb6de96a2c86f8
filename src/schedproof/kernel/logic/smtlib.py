"""Terms as quantifier-free SMT-LIB 2. What binds an index becomes an uninterpreted symbol."""

from collections.abc import Iterable

from schedproof.kernel.logic.terms import ONE, Sort, Term

_OPAQUE = frozenset({"exists", "sum", "witness", "example", "first"})


def _numeral(value: int) -> str:
    return str(value) if value >= 0 else f"(- {-value})"


def _floored(term: Term, a: str, b: str) -> str:
    """SMT-LIB's division is Euclidean, which is Python's only where the divisor is positive."""
    if term.op == "quotient":
        plain, flipped = f"(div {a} {b})", f"(div (- {a}) (- {b}))"
    else:
        plain, flipped = f"(mod {a} {b})", f"(- (mod (- {a}) (- {b})))"
    return plain if (term.args[1].low or 0) > 0 else f"(ite (<= 0 {b}) {plain} {flipped})"


class Writer:
    """Unless `multiplies`, a product or quotient of unknowns is just some function of them."""

    def __init__(self, *, multiplies: bool) -> None:
        self.is_linear = True
        self._multiplies = multiplies
        self._lines: list[str] = []
        self._names: dict[Term, str] = {}
        self._declared: dict[object, str] = {}

    def take(self) -> str:
        """What has been written since the last call."""
        text, self._lines = "\n".join(self._lines), []
        return text

    def state(self, formula: Term) -> None:
        self._lines.append(f"(assert {self.name(formula)})")

    def name(self, root: Term) -> str:
        pending = [root]
        while pending:
            term = pending[-1]
            args = () if term.op in _OPAQUE else [a for a in term.args if a.sort is not Sort.OTHER]
            missing = [arg for arg in args if arg not in self._names]
            if missing:
                pending.extend(missing)
            elif pending.pop() not in self._names:
                self._names[term] = self._write(term, [self._names[arg] for arg in args])
        return self._names[root]

    def _write(self, term: Term, args: list[str]) -> str:
        match term.op:
            case "int":
                return _numeral(term.data)
            case "bool":
                return "true" if term.data else "false"
            case "not":
                return f"(not {args[0]})"
            case "add":
                parts = [
                    _numeral(c) if each == ONE else name if c == 1 else f"(* {_numeral(c)} {name})"
                    for c, each, name in zip(term.data, term.args, args, strict=True)
                ]
                text = parts[0] if len(parts) == 1 else f"(+ {' '.join(parts)})"
            case "mul" | "times" if self._multiplies:
                self.is_linear = False
                text = f"(* {' '.join(args)})"
            case "mul" | "times":
                head, text = self._declare(Term("times", Sort.INT), 2), args[-1]
                for factor in reversed(args[:-1]):
                    text = f"({head} {factor} {text})"
            case "quotient" | "remainder" if self._multiplies:
                self.is_linear = False
                text = _floored(term, *args)
            case "zero" if term.args[0].op == "add" and term.args[0].data == (1, -1):
                # Solvers treat a plain equation much better than a difference that is zero.
                text = f"(= {' '.join(self._names[side] for side in term.args[0].args)})"
            case "nonpositive" | "zero":
                text = f"({'=' if term.op == 'zero' else '<='} {args[0]} 0)"
            case "and" | "ite":
                text = f"({term.op} {' '.join(args)})"
            case _:
                head = self._declare(term, len(args))
                if not args:
                    return head
                text = f"({head} {' '.join(args)})"
        name = f"t{len(self._names)}"
        self._lines.append(f"(define-fun {name} () {term.sort.value} {text})")
        return name

    def _declare(self, term: Term, arity: int) -> str:
        fixed = tuple(a for a in term.args if term.op in _OPAQUE or a.sort is Sort.OTHER)
        key = (term.op, term.data, fixed)
        if key not in self._declared:
            name = term.data.name if term.data else f"{term.op}{len(self._declared)}"
            self._declared[key] = name
            self._lines.append(
                f"(declare-fun {name} ({' '.join(['Int'] * arity)}) {term.sort.value})"
            )
            if term.op == "variable" and term.low is not None:
                self._lines.append(f"(assert (<= {_numeral(term.low)} {name}))")
            if term.op == "variable" and term.high is not None:
                self._lines.append(f"(assert (<= {name} {_numeral(term.high)}))")
        return self._declared[key]


def script(formulas: Iterable[Term], *, multiplies: bool = True) -> str:
    """Stands alone, and asks whether the formulas can all be true."""
    writer = Writer(multiplies=multiplies)
    for formula in formulas:
        writer.state(formula)
    logic = "QF_UFLIA" if writer.is_linear else "QF_UFNIA"
    return f"(set-logic {logic})\n{writer.take()}\n(check-sat)\n"
