"""Which theorems a proof script states, and which calls of `theorem` state none."""

import ast
import linecache
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from schedproof.inputs import BadInput, shown
from schedproof.kernel.cpython.failure import is_library
from schedproof.kernel.cpython.reach.homes import closure_of
from schedproof.kernel.python.source import within
from schedproof.kernel.theorems.statement import Theorem, lines_reached, refusals_in, theorems_of
from schedproof.kernel.theorems.surroundings import Surroundings

_NOT_MAIN = "a script is imported, and so `__name__` is not '__main__'"


def collected(
    script: ModuleType, imported: Iterable[ModuleType]
) -> tuple[list[Theorem], list[str]]:
    """The theorems to check, and a notice for each that is left out.

    A module that is no script of its own has its theorems checked with the script that imports it.
    """
    own = Path(str(script.__file__))
    theorems = {theorem.name.lower(): theorem for theorem in theorems_of(script)}
    notices = list(_unstated(script))
    for module in imported:
        stated = theorems_of(module)
        if module is script or not (stated or refusals_in(module)):
            continue
        path = Path(str(module.__file__))
        if path.parent == own.parent and not path.name.startswith("_"):
            notices.append(f"{shown(path)}: skipped, as a script that is only imported")
            continue
        notices += _unstated(module)
        for theorem in stated:
            if (other := theorems.setdefault(theorem.name.lower(), theorem)) is not theorem:
                raise theorem.error(
                    f"{shown(Path(other.file))}:{other.line} uses this name already"
                )
    return list(theorems.values()), notices


def refuse_strays(stated: Iterable[Surroundings], modules: Iterable[ModuleType]) -> None:
    """Each theorem must be found where it was stated, and still mean what it meant then."""
    found = {id(theorem) for module in modules for theorem in theorems_of(module)}
    for then in stated:
        theorem = then.theorem
        if id(theorem) not in found:
            raise theorem.error("it is stated in no module of the suite; import its file plainly")
        if name := then.rebound():
            advice = "Bind it with a default argument, or give it another name."
            raise theorem.error(f"{name} gets another value afterwards. {advice}")
        if then.has_other_code():
            advice = "Set that data before the theorem is stated, and give each theorem its own."
            raise theorem.error(f"data that its functions read is changed afterwards. {advice}")


def _unstated(module: ModuleType) -> Iterator[str]:
    file = str(module.__file__)
    tree = ast.parse("".join(linecache.getlines(file)))
    names = {"theorem"} | {
        alias.asname
        for alias in ast.walk(tree)
        if isinstance(alias, ast.alias) and alias.name == "theorem" and alias.asname
    }
    yield from (f"{refusal}; skipped, as the error is caught" for refusal in refusals_in(module))
    reached = lines_reached(module)
    for statement in tree.body:
        for guarded in _calls_under_main(statement):
            if _may_state(vars(module), _names_in(guarded)):
                raise _never_stated(file, _NOT_MAIN, guarded)
        for call in ast.walk(statement):
            if not (isinstance(call, ast.Call) and _last_name(call.func) in names):
                continue
            if not reached.isdisjoint(range(call.lineno, (call.end_lineno or 0) + 1)):
                continue
            if isinstance(statement, ast.If) and "__name__" in ast.unparse(statement.test):
                cause = _NOT_MAIN
            elif isinstance(statement, ast.FunctionDef | ast.ClassDef):
                cause = f"importing the script does not get to it in `{statement.name}`"
            else:
                yield f"{shown(Path(file))}:{call.lineno}: skipped, as this call is not reached"
                continue
            raise _never_stated(file, cause, call)


def _never_stated(file: str, cause: str, call: ast.Call) -> BadInput:
    advice = "State it at the top level."
    return BadInput(file, f"this theorem is never stated: {cause}. {advice}", call.lineno)


def _calls_under_main(statement: ast.stmt) -> list[ast.Call]:
    match statement:
        case ast.If(test=ast.Compare(ops=[ast.Eq()]) as test) if "__name__" in _names_in(test):
            nodes = (node for each in statement.body for node in ast.walk(each))
            return [node for node in nodes if isinstance(node, ast.Call)]
    return []


def _may_state(home: Mapping[str, Any], names: Collection[str]) -> bool:
    """Whether these names of a module lead to `theorem`, through the user's own functions."""
    found = _named(home, names)
    for each in found:  # which grows by what is found
        if isinstance(each, partial):
            more = [each.func]
        elif not isinstance(each, FunctionType):
            continue
        elif (each.__module__, each.__name__) == ("schedproof.proofs", "theorem"):
            return True
        elif each.__module__ == "schedproof.proofs" or is_library(each.__code__.co_filename):
            continue
        else:
            used = {name for code in within(each.__code__) for name in code.co_names}
            more = [*_named(each.__globals__, used), *closure_of(each).values()]
        found += [new for new in more if not any(new is old for old in found)]
    return False


def _named(home: Mapping[str, Any], names: Collection[str]) -> list[Any]:
    """In the module, and in each module that they name."""
    found = [home[name] for name in names if name in home]
    for each in found:
        if isinstance(each, ModuleType):
            more = (vars(each)[name] for name in names if name in vars(each))
            found += [new for new in more if not any(new is old for old in found)]
    return found


def _names_in(tree: ast.expr) -> set[str]:
    return {_last_name(node) for node in ast.walk(tree) if isinstance(node, ast.expr)}


def _last_name(function: ast.expr) -> str:
    return getattr(function, "id", None) or getattr(function, "attr", "")
