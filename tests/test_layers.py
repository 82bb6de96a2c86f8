"""Imports point one way, and the engines know no GPUs."""

import ast
import sys
from functools import cache
from pathlib import Path

ROOT = Path(__file__).parents[1]
TOP_DOWN = [
    "__main__",
    "cli",
    "tools",
    "pytest_plugin",
    "testing",
    "proofs",
    "api",
    "explain",
    "project",
    "guessing",
    "kernel.theorems",
    "kernel.search",
    "kernel.induction",
    "kernel.replay",
    "kernel.crosscheck",
    "kernel.cpython",
    "kernel.logic",
    "kernel.native",
    "kernel.python",
    "kernel.ir",
    "kernel.findings",
    "kernel",
    "inputs",
    "__init__",
]
GENERIC = TOP_DOWN[TOP_DOWN.index("guessing") :]
EXCEPTIONS = {
    # A proof script that is run directly hands itself to the command line.
    ("proofs", "cli"),
    # The package offers the API, and loads it when it is first used.
    ("__init__", "api"),
    ("kernel.induction", "guessing"),
}


def layer_of(names):
    return next(name for name in (".".join(names[:2]), names[0], "__init__") if name in TOP_DOWN)


@cache
def imports(package):
    """Each import anywhere in the package: the part that has it, its target, and its place."""
    found = []
    for path in sorted(package.rglob("*.py")):
        part = layer_of(path.relative_to(package).with_suffix("").parts)
        for node in ast.walk(ast.parse(path.read_text())):
            place = f"{path.relative_to(ROOT)}:{getattr(node, 'lineno', 0)}"
            if isinstance(node, ast.Import):
                found += [(part, alias.name.split("."), place) for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{place}: a relative import"
                found += [(part, [*node.module.split("."), a.name], place) for a in node.names]
    assert found
    return found


def test_imports_point_downwards():
    upwards = [
        f"{place} imports {layer}"
        for part, target, place in imports(ROOT / "src/schedproof")
        if target[0] == "schedproof" and len(target) > 1
        if TOP_DOWN.index(layer := layer_of(target[1:])) < TOP_DOWN.index(part)
        if (part, layer) not in EXCEPTIONS
    ]
    assert not upwards


def test_the_engines_see_only_the_generic_machine():
    specific = [
        place
        for part, target, place in imports(ROOT / "src/schedproof")
        if part in GENERIC and target[0] == "schedspec" and target[1:2] != ["machine"]
    ]
    assert not specific


def test_schedspec_needs_only_the_pure_standard_library():
    impure = {"datetime", "io", "os", "pathlib", "random", "secrets", "socket", "sys", "time"}
    allowed = (sys.stdlib_module_names - impure) | {"schedspec"}
    spec = imports(ROOT / "spec/schedspec")
    assert not [place for _, target, place in spec if target[0] not in allowed]
