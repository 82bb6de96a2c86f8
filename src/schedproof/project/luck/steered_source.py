"""Users' source, rewritten to hand a steering function each value that it may go through."""

import ast
from collections.abc import Iterator, Mapping
from pathlib import Path

from schedproof.kernel.cpython.failure import is_reference, place
from schedproof.project.suite.imports import read_source

STEERING = "__schedproof_steering__"
"""The built-in name under which the rewritten code finds its `Steering`."""
_DICT_MAKERS = frozenset({"dict", "defaultdict", "OrderedDict", "Counter", "fromkeys"})
_BY_KEY = frozenset({"get", "pop", "setdefault"})


class SteeredSource(Mapping[Path, str]):
    """Stands where edits do, and rewrites each file as it is asked for."""

    def __init__(self, edits: Mapping[Path, str]) -> None:
        self._edits = edits
        self._texts: dict[Path, str] = {}
        self.walked_names: set[str] = set()
        """Each name or attribute with a use that could show the order of a dict."""
        self.names_chance = False
        """Some file has a set or a random generator in plain sight."""

    def __getitem__(self, path: Path) -> str:
        if is_reference(str(path)):
            return self._edits[path]
        if path not in self._texts:
            tree = ast.parse(self._edits[path] if path in self._edits else read_source(path))
            self.walked_names |= _walked_names(tree)
            self.names_chance |= any(map(_is_chance, ast.walk(tree)))
            rewritten = _Rewriter(path).visit(tree)
            self._texts[path] = ast.unparse(ast.fix_missing_locations(rewritten))
        return self._texts[path]

    def __iter__(self) -> Iterator[Path]:
        return iter(self._texts)

    def __len__(self) -> int:
        return len(self._texts)


class _Rewriter(ast.NodeTransformer):
    def __init__(self, path: Path) -> None:
        self._file = str(path)

    def visit(self, node: ast.AST) -> ast.AST:
        table = _new_table(node)
        called = node.func if isinstance(node, ast.Call) and _is_dotted(node.func) else None
        self.generic_visit(node)
        match node:
            case ast.For() | ast.comprehension():
                node.iter = self._ask("walked", node.iter)
            case (
                ast.Starred(ctx=ast.Load())
                | ast.YieldFrom()
                | ast.FormattedValue()
                | ast.AugAssign(op=ast.Add())
                | ast.Assign([ast.Tuple() | ast.List()])
            ):
                node.value = self._ask("walked", node.value)
            case ast.Assign() | ast.AnnAssign() if table and node.value:
                node.value = self._ask("made", node.value, ast.Constant(table))
            case ast.Call():
                self._call(node, called or ast.Constant(None))
        return node

    def _call(self, call: ast.Call, called: ast.expr) -> None:
        def passed(value: ast.expr) -> ast.expr:
            is_plain = isinstance(value, ast.Starred | ast.Constant | ast.Lambda)
            return value if is_plain else self._ask("walked", value, called)

        call.args = list(map(passed, call.args))
        for keyword in call.keywords:
            keyword.value = passed(keyword.value)
        if _name_of(call.func) != "super":  # The compiler looks for that very name.
            call.func = self._ask("callee", call.func, ast.Constant(bool(call.args)))

    def _ask(self, method: str, value: ast.expr, *more: ast.expr) -> ast.expr:
        steer = ast.Attribute(ast.Name(STEERING, ast.Load()), method, ast.Load())
        where = ast.Constant(place(self._file, value.lineno))
        return ast.copy_location(ast.Call(steer, [where, value, *more], []), value)


def _walked_names(tree: ast.AST) -> set[str]:
    harmless: set[ast.AST] = set()
    for node in ast.walk(tree):
        match node:
            case ast.Assign([target]) | ast.AnnAssign(target) if not node.value or _new_table(node):
                harmless.add(target)
            case ast.Subscript(table) | ast.Compare(_, [ast.In() | ast.NotIn()], [table]):
                harmless.add(table)
            case ast.Call(ast.Attribute(table, method)) if method in _BY_KEY:
                harmless.add(table)
            case ast.Call(ast.Name("len" | "sorted" | "set" | "frozenset"), [table], []):
                harmless.add(_behind_view(table))
    names = {_name_of(node) for node in ast.walk(tree) if node not in harmless}
    return names | {n.name for n in ast.walk(tree) if isinstance(n, ast.alias) and n.asname}


def _is_chance(node: ast.AST) -> bool:
    is_set = isinstance(node, ast.Set | ast.SetComp)
    return is_set or _name_of(node) in ("set", "frozenset", "random")


def _behind_view(node: ast.expr) -> ast.expr:
    match node:
        case ast.Call(ast.Attribute(table, "keys" | "values" | "items")):
            return table
    return node


def _new_table(statement: ast.AST) -> str:
    """The name to which this gives a dict that no other name has."""
    match statement:
        case ast.Assign([target], value) | ast.AnnAssign(target, _, value):
            is_made = isinstance(value, ast.Call) and _name_of(value.func) in _DICT_MAKERS
            return _name_of(target) if is_made or isinstance(value, ast.Dict | ast.DictComp) else ""
    return ""


def _name_of(node: ast.AST) -> str:
    match node:
        case ast.Name(name) | ast.Attribute(_, name):
            return name
    return ""


def _is_dotted(node: ast.expr) -> bool:
    return _is_dotted(node.value) if isinstance(node, ast.Attribute) else isinstance(node, ast.Name)
