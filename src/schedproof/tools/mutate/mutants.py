"""The small changes that can be made to the bodies of a file's functions."""

import ast
import copy
import io
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

_COMPARISONS: dict[type[ast.cmpop], tuple[type[ast.cmpop], ...]] = {
    ast.Lt: (ast.LtE, ast.GtE),
    ast.LtE: (ast.Lt, ast.Gt),
    ast.Gt: (ast.GtE, ast.LtE),
    ast.GtE: (ast.Gt, ast.Lt),
    ast.Eq: (ast.NotEq,),
    ast.NotEq: (ast.Eq,),
    ast.In: (ast.NotIn,),
    ast.NotIn: (ast.In,),
    ast.Is: (ast.IsNot,),
    ast.IsNot: (ast.Is,),
}
_OPERATORS: dict[type[ast.operator], type[ast.operator]] = {
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
    ast.Mult: ast.Add,
    ast.Div: ast.Mult,
    ast.FloorDiv: ast.Mult,
    ast.Mod: ast.FloorDiv,
}
_OPPOSITES = {"min": "max", "max": "min", "any": "all", "all": "any"}
_Piece = ast.expr | ast.stmt


@dataclass(frozen=True)
class Mutant:
    path: Path
    function: str
    """The name of the outermost function around the change."""
    source: str
    start: tuple[int, int]
    end: tuple[int, int]
    """A line and a column in bytes, as `ast` counts them."""
    replacement: str
    is_expression: bool
    statement: tuple[int, int]
    """Where the innermost statement around the change begins."""

    @property
    def line(self) -> int:
        return self.start[0]

    def text(self) -> str:
        """The changed file. Every other line keeps its number."""
        padding = "\n" * (self.end[0] - self.start[0])
        bare = self._spliced(self.replacement + padding)
        if not self.is_expression:
            return bare
        wrapped = self._spliced(f"({self.replacement}{padding})")
        same = not padding and _shape(bare) == _shape(wrapped)
        return bare if same else wrapped

    def diff(self) -> list[str]:
        lines = slice(self.start[0] - 1, self.end[0])
        before, after = self.source.split("\n")[lines], self.text().split("\n")[lines]
        return [f"-{line}" for line in before] + [f"+{line}" for line in after if line.strip()]

    def _spliced(self, replacement: str) -> str:
        lines = io.StringIO(self.source).readlines()
        (first, left), (last, right) = self.start, self.end
        head, tail = lines[first - 1].encode()[:left], lines[last - 1].encode()[right:]
        return "".join(
            [*lines[: first - 1], head.decode(), replacement, tail.decode(), *lines[last:]]
        )


def mutants_of(path: Path, source: str) -> list[Mutant]:
    """In the order of the source. Raises SyntaxError."""
    return [
        Mutant(
            path,
            function.name,
            source,
            (node.lineno, node.col_offset),
            (node.end_lineno or 0, node.end_col_offset or 0),
            ast.unparse(changed),
            isinstance(node, ast.expr),
            (around.lineno, around.col_offset),
        )
        for function in _outermost_functions(ast.parse(source, str(path)))
        for statement in function.body
        for node, around in _pieces(statement, statement)
        for changed in _changes(node)
    ]


def _outermost_functions(scope: ast.AST) -> Iterator[ast.FunctionDef]:
    """Also those under a statement such as `if` or `try`."""
    for node in ast.iter_child_nodes(scope):
        if isinstance(node, ast.FunctionDef):
            yield node
        elif not isinstance(node, ast.AsyncFunctionDef | ast.expr):
            yield from _outermost_functions(node)


def _pieces(node: ast.AST, around: ast.stmt) -> Iterator[tuple[_Piece, ast.stmt]]:
    """Messages, hints and patterns decide nothing, or cannot take an expression."""
    if isinstance(node, ast.Raise | ast.JoinedStr | ast.arguments | ast.pattern):
        return
    around = node if isinstance(node, ast.stmt) else around
    if isinstance(node, _Piece):
        yield node, around
    hints = getattr(node, "annotation", None), getattr(node, "returns", None)
    for child in ast.iter_child_nodes(node):
        if child not in hints:
            yield from _pieces(child, around)


def _changes(node: _Piece) -> Iterator[ast.AST]:
    match node:
        case ast.Compare(ops=operators):
            for index, operator in enumerate(operators):
                for other in _COMPARISONS[type(operator)]:
                    yield _with(node, ops=[*operators[:index], other(), *operators[index + 1 :]])
        case ast.BinOp(op=arithmetic) | ast.AugAssign(op=arithmetic):
            if type(arithmetic) in _OPERATORS:
                yield _with(node, op=_OPERATORS[type(arithmetic)]())
            if isinstance(node, ast.AugAssign):
                yield ast.Pass()
        case ast.BoolOp(op=connective):
            yield _with(node, op=ast.Or() if isinstance(connective, ast.And) else ast.And())
        case ast.UnaryOp(op=ast.Not() | ast.USub(), operand=operand):
            yield operand
        case ast.Constant(value=bool(truth)):
            yield ast.Constant(not truth)
        case ast.Constant(value=int(number)):
            yield from (ast.Constant(number + 1), ast.Constant(number - 1))
        case ast.Call(func=ast.Name(id=name)) if name in _OPPOSITES:
            yield _with(node, func=ast.Name(_OPPOSITES[name], ast.Load()))
        case ast.Call(func=ast.Name(id="sorted"), args=[items]):
            yield ast.Call(ast.Name("list", ast.Load()), [items], [])
        case ast.IfExp(body=body, orelse=orelse):
            yield _with(node, body=orelse, orelse=body)
        case ast.ListComp(generators=[clause]) | ast.GeneratorExp(generators=[clause]) if (
            clause.ifs
        ):
            yield _with(node, generators=[_with(clause, ifs=[])])
        case ast.Break():
            yield ast.Continue()
        case ast.Continue():
            yield ast.Break()
        case ast.Expr(value=ast.Call()):
            yield ast.Pass()


def _with(node: ast.AST, **fields: object) -> ast.AST:
    changed = copy.copy(node)
    vars(changed).update(fields)
    return changed


def _shape(source: str) -> str | None:
    try:
        return ast.dump(ast.parse(source))
    except SyntaxError:
        return None
