"""Imports point one way and make no circle, and the engines know no GPUs."""

import ast
import sys
from functools import cache
from pathlib import Path

import networkx as nx

from schedproof.tools import COMMANDS
from schedproof.tools.study.digests import bears_on_results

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
    "kernel.replay",
    "kernel.induction",
    "kernel.crosscheck",
    "kernel.cpython",
    "kernel.logic",
    "kernel.native",
    "kernel.python",
    "kernel.ir",
    "kernel.findings",
    "kernel.any_machine",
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
            if path.parent.name == "features" and getattr(node, "col_offset", 0):
                continue  # for type hints, a feature names the records that are built from it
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


@cache
def module_graph():
    """Each source file points to those that it imports, even in a function or for types alone."""
    files = {
        ".".join(path.relative_to(top).with_suffix("").parts).removesuffix(".__init__"): path
        for top in (ROOT / "src", ROOT / "spec")
        for path in top.rglob("*.py")
    }
    graph = nx.DiGraph()
    for package in ("src/schedproof", "spec/schedspec"):
        for _, target, place in imports(ROOT / package):
            if path := files.get(".".join(target)) or files.get(".".join(target[:-1])):
                source, imported = place.partition(":")[0], path.relative_to(ROOT).as_posix()
                graph.add_edge(source.partition("/")[2], imported.partition("/")[2])
    return graph


def circles(graph):
    return [sorted(group) for group in nx.strongly_connected_components(graph) if len(group) > 1]


def test_the_only_circle_of_imports_is_the_recursion_of_the_grammar():
    folders = [{str(Path(name).parent) for name in circle} for circle in circles(module_graph())]
    assert folders == [{"schedproof/kernel/python/lowering"}], circles(module_graph())


def test_imports_between_tools_point_one_way():
    edges = [edge for edge in module_graph().edges if all("/tools/" in name for name in edge)]
    tools = nx.DiGraph([[name.split("/")[2] for name in edge] for edge in edges])
    assert tools.has_edge("stability", "simulate")
    assert not circles(tools)


def test_every_folder_with_a_command_is_offered():
    for module in ("command.py", "flags.py"):
        folders = {path.parent.name for path in ROOT.glob(f"src/schedproof/tools/*/{module}")}
        assert folders - {"histories"} == set(COMMANDS.values())


def test_a_study_goes_stale_by_all_that_measures_and_by_nothing_that_shows():
    measuring = "schedproof/tools/study/measuring.py"
    needed = {measuring, *nx.descendants(module_graph(), measuring)}
    assert "schedproof/tools/stability/criteria.py" in needed
    assert [name for name in needed if not bears_on_results(name)] == []
    tools = {name for name in module_graph() if "/tools/" in name and bears_on_results(name)}
    assert [name for name in tools - needed if not name.endswith("__init__.py")] == []
