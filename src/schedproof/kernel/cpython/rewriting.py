"""Users' functions, compiled again so that every operation first asks `guards.Guards`.

Attribute access and truth tests need no guard: they can only call a stand-in's own special methods.
"""

import ast
import linecache
from collections.abc import Callable, Iterator
from functools import lru_cache
from types import CodeType
from typing import Any

from schedproof.kernel.cpython.hidden_keys import subscripts_hiding_keys
from schedproof.kernel.cpython.stand_in_numbers import Interval, Rank

GUARDS = "<schedproof guards>"
"""A constant that holds the place of the guards, so that the user's names stay as they are."""
_INSIDES = frozenset({*dir(Interval), *dir(Rank), *dir(int)}) - {"__class__", "__init__"}
_OPERATORS: dict[type[ast.AST], str] = {
    **{ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.MatMult: "matmul", ast.Pow: "pow"},
    **{ast.Div: "truediv", ast.FloorDiv: "floordiv", ast.Mod: "mod", ast.BitXor: "xor"},
    **{ast.LShift: "lshift", ast.RShift: "rshift", ast.BitOr: "or", ast.BitAnd: "and"},
    **{ast.Eq: "eq", ast.NotEq: "ne", ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge"},
}


def guarded_code(
    code: CodeType, guards: object, rewriter: Callable[[], ast.NodeTransformer] | None = None
) -> CodeType | None:
    """None if the source of `code` cannot be found."""
    source = "".join(linecache.getlines(code.co_filename))
    pairs = _compiled(code.co_filename, source, rewriter or _Rewriter).get(_place(code), [])
    # A test runner may have rewritten the asserts, so a lone candidate need not be equal.
    found = [new for old, new in pairs if len(pairs) == 1 or old == code]
    return _bound(found[0], guards) if found else None


@lru_cache(maxsize=256)
def _compiled(
    file: str, source: str, rewriter: Callable[[], ast.NodeTransformer]
) -> dict[object, list[tuple[CodeType, CodeType]]]:
    try:
        trees = ast.parse(source), ast.fix_missing_locations(rewriter().visit(ast.parse(source)))
        old, new = (compile(tree, file, "exec", dont_inherit=True, optimize=0) for tree in trees)
    except (SyntaxError, ValueError, RecursionError):
        return {}
    pairs: dict[object, list[tuple[CodeType, CodeType]]] = {}
    for before, after in zip(_nested(old), _nested(new), strict=False):
        if _place(before) == _place(after):
            pairs.setdefault(_place(before), []).append((before, after))
    return pairs


def _place(code: CodeType) -> object:
    return code.co_name, code.co_firstlineno, code.co_freevars


def _nested(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _nested(constant)


def _bound(code: CodeType, guards: object) -> CodeType:
    def bind(constant: object) -> object:
        if isinstance(constant, CodeType):
            return _bound(constant, guards)
        return guards if type(constant) is str and constant == GUARDS else constant

    return code.replace(co_consts=tuple(map(bind, code.co_consts)))


def _ask(guard: str, at: ast.AST, *args: ast.expr) -> ast.expr:
    method = ast.Attribute(ast.Constant(GUARDS), guard, ast.Load())
    return ast.copy_location(ast.Call(method, list(args), []), at)


def _walked(value: ast.expr, target: ast.expr | None = None) -> ast.expr:
    """`target` is what each item is assigned to."""
    if depth := _depth(target):
        return _ask("unpacked", value, value, ast.Constant(depth))
    return _ask("walked", value, value)


def _depth(target: ast.expr | None) -> int:
    if isinstance(target, ast.Tuple | ast.List):
        return 1 + max(map(_depth, target.elts), default=0)
    return _depth(target.value) if isinstance(target, ast.Starred) else 0


def _has_no_effects(node: ast.AST) -> bool:
    return not any(isinstance(part, ast.Call | ast.NamedExpr) for part in ast.walk(node))


class _Rewriter(ast.NodeTransformer):
    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.Module):
            self._hiding_keys = subscripts_hiding_keys(node)
        if isinstance(node, ast.pattern):
            return node
        is_pure = isinstance(node, ast.GeneratorExp | ast.SetComp) and all(
            map(_has_no_effects, [node.elt, *node.generators[0].ifs, *node.generators[1:]])
        )
        self.generic_visit(node)
        if isinstance(node, ast.expr):
            return self._expression(node, is_pure)
        match node:
            case ast.For() | ast.comprehension():
                node.iter = _walked(node.iter, node.target)
            case ast.Assign(targets) if depth := max(map(_depth, targets)):
                node.value = _ask("taken_apart", node.value, node.value, ast.Constant(depth))
            case ast.Return(ast.expr() as value):
                node.value = _ask("returned", value, value)
            case ast.AugAssign():
                return self._in_place(node)
            case ast.Match():
                node.subject = _ask("classified", node.subject, node.subject)
                if any(isinstance(part, ast.MatchMapping) for part in ast.walk(node)):
                    node.subject = _ask("revealed", node.subject, node.subject)
        return node

    def _expression(self, node: ast.expr, is_pure: bool) -> ast.expr:
        match node:
            case ast.Call():
                node.func = _ask("callee", node.func, node.func)
            case ast.Lambda():
                node.body = _ask("returned", node.body, node.body)
            case ast.BinOp(left, op, right):
                return _ask("binary", node, ast.Constant(_OPERATORS[type(op)]), left, right)
            case ast.Compare():
                return self._comparison(node)
            case ast.FormattedValue():
                node.value = _ask("shown", node.value, node.value)
            case ast.Subscript():
                hides_keys = ast.Constant(node in self._hiding_keys)
                node.value = _ask("indexed", node.value, node.value, hides_keys)
            case ast.Attribute(attr=name) if name in _INSIDES:
                node.value = _ask("itself", node.value, node.value)
            case ast.Starred(ctx=ast.Load()) | ast.YieldFrom():
                node.value = _walked(node.value)
            case ast.GeneratorExp(generators=[first, *_]) if is_pure:
                first.iter = _ask("in_any_order", first.iter, first.iter.args[0])  # type: ignore[attr-defined]
            case ast.SetComp(generators=[first, *_]) if is_pure:
                first.iter = _ask("into_a_set", first.iter, first.iter.args[0])  # type: ignore[attr-defined]
        is_table = isinstance(node, ast.Set | ast.Dict | ast.SetComp | ast.DictComp)
        return _ask("keyed", node, node) if is_table else node

    def _comparison(self, node: ast.Compare) -> ast.expr:
        operands = [node.left, *node.comparators]
        if len(node.ops) > 1:
            if any(isinstance(op, ast.Is | ast.IsNot) for op in node.ops):
                operands = [_ask("identified", each, each) for each in operands]
            guard = "link" if all(type(op) in _OPERATORS for op in node.ops) else "revealed"
            node.left, *node.comparators = (_ask(guard, each, each) for each in operands)
            return node
        op = node.ops[0]
        if type(op) in _OPERATORS:
            return _ask("binary", node, ast.Constant(_OPERATORS[type(op)]), *operands)
        test = _ask("same" if isinstance(op, ast.Is | ast.IsNot) else "member", node, *operands)
        is_denied = isinstance(op, ast.IsNot | ast.NotIn)
        return ast.copy_location(ast.UnaryOp(ast.Not(), test), node) if is_denied else test

    def _in_place(self, node: ast.AugAssign) -> list[ast.stmt]:
        """`a[k] += v` works out `a` and `k` once, so they get names that no source can spell."""
        steps: list[ast.stmt] = []

        def once(value: ast.expr) -> ast.expr:
            name = f".held{len(steps)}"
            steps.append(ast.Assign([ast.Name(name, ast.Store())], value))
            return ast.Name(name, ast.Load())

        target, old = node.target, ast.expr()
        if isinstance(target, ast.Name):
            old = ast.Name(target.id, ast.Load())
        elif isinstance(target, ast.Attribute):
            target.value = once(target.value)
            old = ast.Attribute(target.value, target.attr, ast.Load())
        else:
            target.value, target.slice = once(target.value), once(target.slice)
            old = ast.Subscript(target.value, target.slice, ast.Load())
        operation = ast.Constant(f"i{_OPERATORS[type(node.op)]}")
        steps.append(ast.Assign([target], _ask("binary", node, operation, old, node.value)))
        return [ast.copy_location(step, node) for step in steps]
