"""Imports point one way, and the engines know no GPUs."""

import ast
import sys
from functools import cache
from pathlib import Path

ROOT = Path(__file__).parents[1]
TOP_DOWN = [
    "__main__",
    "cli",
    "pytest_plugin",
    "testing",
    "starter",
    "paper",
    "report",
    "mutation",
    "tuning",
    "studies",
    "proofs",
    "runner",
    "stability",
    "simulation",
    "audit",
    "histories",
    "kueue",
    "suite",
    "protocol",
    "engines",
    "traces",
    "crosscheck",
    "cpython",
    "vc",
    "smt",
    "native",
    "language",
    "findings",
    "inputs",
    "__init__",
]
GENERIC = TOP_DOWN[TOP_DOWN.index("engines") :]
# A proof script that is run directly hands itself to the command line.
EXCEPTIONS = {("proofs", "cli")}


@cache
def imports(package):
    """Each import anywhere in the package: the part that has it, its target, and its place."""
    found = []
    for path in sorted(package.rglob("*.py")):
        part = path.relative_to(package).parts[0].removesuffix(".py")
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
        f"{place} imports {target[1]}"
        for part, target, place in imports(ROOT / "src/schedproof")
        if target[0] == "schedproof" and len(target) > 1
        if TOP_DOWN.index(target[1]) < TOP_DOWN.index(part) and (part, target[1]) not in EXCEPTIONS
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
