"""Users' source, rewritten to hand a steering function each value that it may go through."""

import ast
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path

from schedproof.kernel.cpython.failure import is_reference, place
from schedproof.project.suite.imports import read_source

STEERING = "__schedproof_steering__"
"""The built-in name under which the rewritten code finds its `Steering`."""
_IN_ANY_ORDER = frozenset({"len", "sorted", "set", "frozenset", "min", "max", "any", "all"})
_BY_KEY = frozenset({"get", "pop", "setdefault"})


class SteeredSource(Mapping[Path, str]):
    """Stands where edits do, and rewrites each file as it is asked for."""

    def __init__(self, edits: Mapping[Path, str]) -> None:
        self._edits = edits
        self._texts: dict[Path, str] = {}
        self.walked_names: set[str] = set()
        """Each name or attribute with a use that could show the order of a dict."""
        self.summed_names: set[str] = set()
        """Those whose order could show only in how a sum is rounded."""
        self.names_chance = False
        """Some file has a set or a random generator in plain sight."""

    def __getitem__(self, path: Path) -> str:
        if is_reference(str(path)):
            return self._edits[path]
        if path not in self._texts:
            tree = ast.parse(self._edits[path] if path in self._edits else read_source(path))
            self._note_uses(tree)
            self.names_chance |= any(map(_is_chance, ast.walk(tree)))
            rewritten = _Rewriter(path).visit(tree)
            self._texts[path] = ast.unparse(ast.fix_missing_locations(rewritten))
        return self._texts[path]

    def __iter__(self) -> Iterator[Path]:
        return iter(self._texts)

    def __len__(self) -> int:
        return len(self._texts)

    def has_rewritten(self, file: str) -> bool:
        return _resolved(file) in self._texts

    def _note_uses(self, tree: ast.AST) -> None:
        harmless: set[ast.AST] = set()
        for node in ast.walk(tree):  # A node comes before its parts.
            match node:
                case ast.Subscript(table) | ast.Compare(_, [ast.In() | ast.NotIn()], [table]):
                    harmless.add(table)
                case ast.Call(ast.Attribute(table, method)) if method in _BY_KEY:
                    harmless.add(table)
                case ast.Call(ast.Name(function), [table], []) if function in _IN_ANY_ORDER:
                    harmless.add(_behind_view(table))
                case ast.Call(ast.Name("sum"), [ast.Call(ast.Attribute(table, "values"))], []):
                    harmless.add(table)
                    self.summed_names.add(_name_of(table))
                case ast.Name(ctx=ast.Load()) | ast.Attribute(ctx=ast.Load()):
                    self.walked_names.update(() if node in harmless else [_name_of(node)])
                case ast.alias(name, str()):
                    self.walked_names.add(name)


class _Rewriter(ast.NodeTransformer):
    def __init__(self, path: Path) -> None:
        self._file = str(path)
        self._tables: dict[ast.AST, str] = {}

    def visit(self, node: ast.AST) -> ast.AST:
        if isinstance(node, ast.Assign | ast.AnnAssign):
            self._mark_table(node)
        self.generic_visit(node)
        match node:
            case ast.For() | ast.comprehension(is_async=0):
                node.iter = self._walked(node.iter, 1 + _depth(node.target))
            case ast.Assign([ast.Tuple() | ast.List() as target]):
                node.value = self._walked(node.value, _depth(target))
            case ast.Assign(targets) if any(map(_is_filled_in_order, targets)):
                node.value = self._walked(node.value)
            case (
                ast.Starred(ctx=ast.Load())
                | ast.YieldFrom()
                | ast.FormattedValue()
                | ast.AugAssign(op=ast.Add() | ast.BitOr())
            ):
                node.value = self._walked(node.value)
            case ast.BinOp(ast.Constant(str()), ast.Mod()):
                node.right = self._walked(node.right)
            case ast.Call():
                prepared = self._ask("call", node.func, *node.args)
                prepared.keywords = node.keywords
                node.func, node.args, node.keywords = prepared, [], []
        if table := self._tables.get(node):
            assert isinstance(node, ast.expr)
            return self._ask("made", node, ast.Constant(table), ast.List([], ast.Load()))
        return node

    def _mark_table(self, statement: ast.Assign | ast.AnnAssign) -> None:
        """Marks the expression that may give a new dict to just one name."""
        match statement:
            case ast.Assign([target], value) | ast.AnnAssign(target, _, value):
                match value:
                    case ast.Call(view, [inner]) if _name_of(view) == "MappingProxyType":
                        value = inner
                if isinstance(value, ast.Call | ast.Dict | ast.DictComp):
                    self._tables[value] = _name_of(target)

    def _walked(self, value: ast.expr, depth: int = 1) -> ast.expr:
        return self._ask("walked", value, ast.Constant(depth))

    def _ask(self, method: str, value: ast.expr, *more: ast.expr) -> ast.Call:
        steer = ast.Attribute(ast.Name(STEERING, ast.Load()), method, ast.Load())
        where = ast.Constant(place(self._file, value.lineno))
        return ast.copy_location(ast.Call(steer, [where, value, *more], []), value)


@cache
def _resolved(file: str) -> Path:
    return Path(file).resolve()


def _depth(target: ast.expr) -> int:
    """How many levels of a value are unpacked into it."""
    is_unpacking = isinstance(target, ast.Tuple | ast.List)
    return 1 + max(map(_depth, getattr(target, "elts", ())), default=0) if is_unpacking else 0


def _is_filled_in_order(target: ast.expr) -> bool:
    return _depth(target) > 0 or isinstance(getattr(target, "slice", None), ast.Slice)


def _is_chance(node: ast.AST) -> bool:
    is_set = isinstance(node, ast.Set | ast.SetComp)
    return is_set or _name_of(node) in ("set", "frozenset", "random")


def _behind_view(node: ast.expr) -> ast.expr:
    match node:
        case ast.Call(ast.Attribute(table, "keys" | "values" | "items")):
            return table
    return node


def _name_of(node: ast.AST) -> str:
    match node:
        case ast.Name(name) | ast.Attribute(_, name):
            return name
    return ""
