"""The tracer against a second way to measure: real modules, with a call planted at each point."""

import ast
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

import pytest

from schedproof.kernel.cpython.tracing import Tracer
from schedproof.kernel.python.points import Point, outline_of

TEXT = Path(__file__).read_text()[:600]
USES = {
    "textwrap": lambda m: (m.wrap(TEXT, 30, max_lines=9), m.dedent(TEXT), m.indent(TEXT, ">")),
    "shlex": lambda m: list(m.shlex('a && b; "c d" \\e #f', posix=True, punctuation_chars=True)),
    "difflib": lambda m: list(m.ndiff(TEXT.split("\n"), TEXT.replace("o", "0", 9).split("\n")[2:])),
}


class Planter(ast.NodeTransformer):
    def __init__(self, outline):
        self.outline = outline

    def visit(self, node):
        self.generic_visit(node)
        if not isinstance(node, ast.stmt | ast.expr):
            return node
        start, end = (node.lineno, node.col_offset), (node.end_lineno, node.end_col_offset)
        call = ast.Call(ast.Name("note", ast.Load()), [ast.Constant(start)], [])
        if isinstance(node, ast.stmt):
            return [ast.Expr(call), node] if start in self.outline.statements else node
        if start in self.outline.tests and self.outline.tests[start].span.end == end:
            call.args.append(node)
            return call
        return node


@pytest.mark.parametrize("name", USES)
def test_it_sees_what_planted_calls_see(name):
    file, noted = find_spec(name).origin, set()

    def note(start, *tested):
        outcome = bool(tested[0]) if tested else None
        noted.add(Point(file, *start, outcome))
        return outcome

    def use(tree):
        module = ModuleType(name)
        module.note = note
        exec(compile(ast.fix_missing_locations(tree), file, "exec"), vars(module))
        USES[name](module)

    source, tracer = Path(file).read_text("utf-8"), Tracer(file.__eq__)
    use(Planter(outline_of(file)).visit(ast.parse(source)))
    plain = ast.parse(source)
    with tracer.tracing():
        use(plain)
    assert len(noted) > 50 and set(tracer.reached()) == noted
