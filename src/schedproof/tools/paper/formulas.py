"""A Python expression as mathematics. What has no notation of the same meaning is refused."""

import ast
from collections.abc import Sequence
from enum import Enum, IntEnum
from math import inf
from typing import NamedTuple, Protocol

from schedproof.tools.paper import tex


class NoNotation(Exception):
    """The source must be shown as it is."""


class Binding(IntEnum):
    """How tightly a formula holds together, loosest first."""

    QUANTIFIER = 0
    OR = 1
    AND = 2
    RELATION = 3
    BIG_OPERATOR = 4
    SUM = 5
    PRODUCT = 6
    PREFIX = 7
    ATOM = 8


class Formula(NamedTuple):
    latex: str
    binding: Binding = Binding.ATOM
    is_truth: bool = False
    items: tuple[str, ...] | None = None
    """Of a list or a tuple that is written out."""

    def within(self, binding: int) -> str:
        return self.latex if self.binding >= binding else f"({self.latex})"


class Names(Protocol):
    """What the names in an expression stand for."""

    def value(self, node: ast.Name | ast.Attribute) -> Formula | None:
        """None for an attribute of something that is only known when it runs."""

    def built_in(self, node: ast.expr) -> str | None: ...

    def helper(self, call: ast.Call) -> tuple[str, list[ast.expr]]:
        """The function's name, and all its arguments in order."""


_RELATIONS = {
    ast.Eq: "=",
    ast.NotEq: r"\ne",
    ast.Lt: "<",
    ast.LtE: r"\le",
    ast.Gt: ">",
    ast.GtE: r"\ge",
    ast.In: r"\in",
    ast.NotIn: r"\notin",
}


def identifier(name: str, font: str = "mathit") -> str:
    if not name.isascii():
        return rf"\mbox{{{tex.code(name)}}}"
    escaped = name.replace("_", r"\_")
    return name if len(name) == 1 and name != "_" and font == "mathit" else rf"\{font}{{{escaped}}}"


def constant(value: object) -> Formula:
    if value is None or isinstance(value, bool):
        return Formula(identifier(str(value).lower(), "mathrm"), is_truth=value is not None)
    if type(value) is int and abs(value) < 10**60:
        return Formula(str(value), Binding.SUM if value < 0 else Binding.ATOM)
    if type(value) is str and len(value) < 60:
        return Formula(rf"\mbox{{{tex.code(repr(value))}}}")
    raise NoNotation


def literal(value: object, longest: float = inf) -> Formula:
    """A value that is known before anything runs. A sequence has at most `longest` items."""
    if isinstance(value, Enum):
        return Formula(identifier(f"{type(value).__name__}.{value.name}", "mathsf"))
    if isinstance(value, type):
        return Formula(identifier(value.__name__, "mathsf"))
    if (type(value) is tuple or type(value) is list) and len(value) <= longest:
        items = [literal(item, longest).latex for item in value]
        return row(items) if isinstance(value, tuple) else sequence(items)
    return constant(value)


def sequence(items: Sequence[str]) -> Formula:
    return Formula(rf"\langle {_commas(items)}\rangle ", items=tuple(items))


def row(items: Sequence[str]) -> Formula:
    """A tuple, which equals no list."""
    return Formula(f"({_commas(items)}{',' * (len(items) == 1)})", items=tuple(items))


def _commas(items: Sequence[str]) -> str:
    return r",\allowbreak ".join(items)


class Notation:
    def __init__(self, names: Names) -> None:
        self._names = names

    def truth(self, node: ast.expr) -> Formula:
        """Where only whether it is true matters."""
        match node:
            case ast.BoolOp(op=op, values=values):
                is_and = isinstance(op, ast.And)
                # Both levels of a mixed formula get parentheses, as readers expect.
                parts = [self.truth(each).within(Binding.RELATION) for each in values]
                sign = r" \spAnd " if is_and else r" \spOr "
                return Formula(sign.join(parts), Binding.AND if is_and else Binding.OR, True)
            case ast.BinOp() | ast.UnaryOp(op=ast.USub()):
                raise NoNotation
            case ast.Constant(value=value) if not isinstance(value, bool):
                raise NoNotation
        return self.value(node)

    def value(self, node: ast.expr) -> Formula:
        match node:
            case ast.Constant(value=value):
                return constant(value)
            case ast.Name() | ast.Attribute() if known := self._names.value(node):
                return known
            case ast.Attribute(value=owner, attr=name):
                return Formula(f"{self.value(owner).within(Binding.ATOM)}.{identifier(name)}")
            case ast.Subscript(value=owner, slice=index) if not isinstance(index, ast.Slice):
                whole = self.value(owner).within(Binding.ATOM)
                return Formula(f"{{{whole}}}_{{{self._number(index).latex}}}")
            case ast.Tuple(elts=items):
                return row(self._each(items))
            case ast.List(elts=items):
                return sequence(self._each(items))
            # `a or b` is one of its operands, so it is a truth value only if both are.
            case ast.BoolOp(values=values) if all(self.value(v).is_truth for v in values):
                return self.truth(node)
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                negated = self.truth(operand).within(Binding.PREFIX)
                return Formula(rf"\neg {negated}", Binding.PREFIX, True)
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                return Formula(f"-{self._number(operand).within(Binding.ATOM)}", Binding.SUM)
            case ast.BinOp():
                return self._arithmetic(node)
            case ast.Compare():
                return self._comparison(node)
            case ast.IfExp(test=test, body=body, orelse=other):
                yes, no = (self.value(each).within(Binding.OR) for each in (body, other))
                condition = self.truth(test).within(Binding.OR)
                latex = rf"{yes} \mathrel{{\mathbf{{if}}}} {condition} "
                return Formula(rf"{latex}\mathrel{{\mathbf{{else}}}} {no}", Binding.QUANTIFIER)
            case ast.ListComp(elt=item) | ast.GeneratorExp(elt=item):
                ranges = _commas(self._ranges(node.generators))
                head = self.value(item).within(Binding.OR)
                return Formula(rf"\langle {head} \mid {ranges}\rangle ")
            case ast.Call():
                return self._call(node)
        raise NoNotation

    def _each(self, nodes: Sequence[ast.expr]) -> list[str]:
        return [self.value(node).within(Binding.OR) for node in nodes]

    def _number(self, node: ast.expr) -> Formula:
        """A truth value counts as 0 or 1, which Iverson's brackets say."""
        found = self.value(node)
        return Formula(f"[{found.latex}]") if found.is_truth else found

    def _arithmetic(self, node: ast.BinOp) -> Formula:
        left, right = self._number(node.left), self._number(node.right)
        if any(
            each.items is not None or each.latex.startswith(r"\langle") for each in (left, right)
        ):
            raise NoNotation
        factor, divisor = left.within(Binding.PRODUCT), right.within(Binding.ATOM)
        match node.op:
            case ast.Add() | ast.Sub():
                sign = "+" if isinstance(node.op, ast.Add) else "-"
                latex = f"{left.within(Binding.SUM)} {sign} {right.within(Binding.PRODUCT)}"
                return Formula(latex, Binding.SUM)
            case ast.Mult():
                return Formula(rf"{factor} \cdot {divisor}", Binding.PRODUCT)
            case ast.FloorDiv():
                return Formula(rf"\lfloor {factor} / {divisor}\rfloor ")
            case ast.Mod():
                return Formula(
                    rf"{left.within(Binding.ATOM)} \bmod {divisor}", Binding.BIG_OPERATOR
                )
            case ast.Pow():
                return Formula(f"{{{left.within(Binding.ATOM)}}}^{{{right.latex}}}", Binding.PREFIX)
        raise NoNotation

    def _comparison(self, node: ast.Compare) -> Formula:
        latex = self._number(node.left).within(Binding.BIG_OPERATOR)
        for op, other in zip(node.ops, node.comparators, strict=True):
            if type(op) not in _RELATIONS:
                raise NoNotation
            is_member = isinstance(op, ast.In | ast.NotIn) and len(node.ops) == 1
            if is_member and isinstance(other, ast.Set):
                right = row(self._each(other.elts))
            else:
                right = self._number(other)
            if isinstance(op, ast.In | ast.NotIn) and right.items is not None:
                if not is_member:
                    raise NoNotation
                right = Formula(rf"\{{{_commas(right.items)}\}}")
            operand = right.within(Binding.BIG_OPERATOR)
            latex += f" {_RELATIONS[type(op)]} {operand}"
        return Formula(latex, Binding.RELATION, True)

    def _call(self, node: ast.Call) -> Formula:
        name = self._names.built_in(node.func)
        if name is None:
            helper, arguments = self._names.helper(node)
            return Formula(f"{helper}({_commas(self._each(arguments))})")
        if name == "zip" and [ast.unparse(each) for each in node.keywords] == ["strict=True"]:
            return Formula(rf"\operatorname{{zip}}_{{=}}({_commas(self._each(node.args))})")
        if node.keywords:
            raise NoNotation
        match name, node.args:
            case "all" | "any", [ast.GeneratorExp() | ast.ListComp() as over]:
                return self._quantified(over, is_all=name == "all")
            case "sum" | "min" | "max", [ast.GeneratorExp() | ast.ListComp() as over]:
                ranges = r",\; ".join(self._ranges(over.generators))
                term = self._number(over.elt).within(Binding.PRODUCT)
                return Formula(rf"\{name}_{{{ranges}}} {term}", Binding.BIG_OPERATOR)
            case "sum", [items]:
                return Formula(rf"\sum {self.value(items).within(Binding.ATOM)}", Binding.PREFIX)
            case "abs", [operand]:
                return Formula(rf"\lvert {self._number(operand).latex}\rvert ")
            case "range", [_] | [_, _]:
                ends = [self._number(each).within(Binding.BIG_OPERATOR) for each in node.args]
                return Formula(f"[{', '.join(['0', *ends][-2:])})")
            case "isinstance", [item, ast.Name() | ast.Attribute() as kind]:
                owner, label = (self.value(each).within(Binding.ATOM) for each in (item, kind))
                return Formula(rf"{owner} \in {label}", Binding.RELATION, True)
            case "len" | "min" | "max" | "sorted" | "zip" | "enumerate", [_, *_]:
                return Formula(rf"\operatorname{{{name}}}({_commas(self._each(node.args))})")
        raise NoNotation

    def _quantified(self, node: ast.GeneratorExp | ast.ListComp, *, is_all: bool) -> Formula:
        body = self.truth(node.elt)
        sign, link = (r"\forall", r"\Rightarrow") if is_all else (r"\exists", r"\spAnd")
        for clause in reversed(node.generators):
            latex = body.latex
            if clause.ifs:
                tests = (self.truth(test).within(Binding.RELATION) for test in clause.ifs)
                guard = r" \spAnd ".join(tests)
                latex = f"{guard} {link} {body.within(Binding.RELATION)}"
            body = Formula(rf"{sign} {self._range(clause)} : {latex}", Binding.QUANTIFIER, True)
        return body

    def _ranges(self, clauses: Sequence[ast.comprehension]) -> list[str]:
        parts = []
        for clause in clauses:
            parts.append(self._range(clause))
            parts += [self.truth(test).within(Binding.RELATION) for test in clause.ifs]
        return parts

    def _range(self, clause: ast.comprehension) -> str:
        over = self.value(clause.iter)
        # In parentheses, two numbers would read as an interval.
        items = (over if over.items is None else sequence(over.items)).within(Binding.ATOM)
        return rf"{self.value(clause.target).latex} \in {items}"
