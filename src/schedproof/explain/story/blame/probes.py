"""Users' code, compiled again so that its tests and orderings report to a `Recorder`."""

import ast
import gc
import sys
from collections.abc import Callable
from types import CodeType, FrameType, FunctionType
from typing import Any

from schedproof.kernel.cpython.failure import is_library
from schedproof.kernel.cpython.rewriting import GUARDS, guarded_code

_SIGNS = {
    **{ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="},
    **{ast.Is: "is", ast.IsNot: "is not", ast.In: "in", ast.NotIn: "not in"},
}


def install(recorder: object, call: Callable[[], object]) -> None:
    """Puts probes in every function that `call` runs outside libraries. It cannot be undone."""
    codes: dict[int, CodeType] = {}

    def note(frame: FrameType, event: str, argument: Any) -> None:
        if not is_library(frame.f_code.co_filename):
            codes[id(frame.f_code)] = frame.f_code

    sys.settrace(note)
    call()
    sys.settrace(None)
    gc.unfreeze()
    for function in gc.get_referrers(*codes.values()):
        if isinstance(function, FunctionType):
            code = function.__code__
            function.__code__ = guarded_code(code, recorder, _Prober) or code


def _probe(name: str, at: ast.expr, *args: Any) -> ast.expr:
    values = [each if isinstance(each, ast.expr) else ast.Constant(each) for each in args]
    method = ast.Attribute(ast.Constant(GUARDS), name, ast.Load())
    return ast.copy_location(ast.Call(method, values, []), at)


def _site(node: ast.expr) -> tuple[int, int, int | None, str]:
    end = node.end_col_offset if node.end_lineno == node.lineno else None
    return node.lineno, node.col_offset, end, ast.unparse(node)


class _Prober(ast.NodeTransformer):
    def __init__(self) -> None:
        self._conditions: set[ast.AST] = set()
        self._open = 0

    def visit(self, node: ast.AST) -> Any:
        match node:
            case ast.pattern():
                return node
            case ast.If(test) | ast.While(test) | ast.IfExp(test):
                self._conditions.add(test)
            case ast.comprehension():
                self._conditions.update(node.ifs)
            case ast.match_case(guard=ast.expr() as guard):
                self._conditions.add(guard)
        if not isinstance(node, ast.expr):
            return self.generic_visit(node)
        site, is_condition = _site(node), node in self._conditions
        is_test = is_condition or isinstance(node, ast.Compare)
        whose = ast.unparse(node.value) if isinstance(node, ast.Attribute) else ""
        self._open += is_test
        self.generic_visit(node)
        self._open -= is_test
        signs: tuple[str, ...] = ()
        match node:
            case ast.Call():
                node.func = _probe("callee", node, site, node.func)
            case ast.Attribute() if self._open:
                node.value = _probe("read", node, whose, node.value)
            case ast.Name(name, ast.Load()) if self._open:
                node = _probe("read", node, name, node)
            case ast.Compare():
                signs = tuple(_SIGNS[type(op)] for op in node.ops)
                operands = [node.left, *node.comparators]
                node.left, *node.comparators = (_probe("operand", o, o) for o in operands)
        if not is_test:
            return node
        return _probe("end", node, _probe("begin", node, site, signs), node, is_condition)
