"""The predicates of one statement as mathematics or else as source, with the helpers they call."""

import ast
import builtins
import inspect
from collections import Counter
from collections.abc import Callable, Mapping
from types import FunctionType, ModuleType
from typing import Any

from schedproof.explain.story.words import shown
from schedproof.kernel.cpython.reach.homes import closure_of, file_of
from schedproof.kernel.cpython.reach.syntax import (
    is_dunder,
    outline,
    source_of,
    spelled,
    statements_of,
)
from schedproof.kernel.python.source import Definition, local_names
from schedproof.tools.paper import tex
from schedproof.tools.paper.formulas import Formula, NoNotation, Notation, identifier, literal

_MOST_HELPERS = 12
_LONGEST_HELPER = 12
_LONGEST_SEQUENCE = 16
_UNKNOWN = object()


class Clauses:
    def __init__(self, symbols: Mapping[str, str]) -> None:
        self._symbols = symbols
        self._variables: dict[str, str] = {}
        self.helpers: dict[str, FunctionType] = {}

    def variable(self, name: str) -> str:
        return self._variables.setdefault(name, self._symbols.get(name) or identifier(name))

    def clashes(self) -> set[str]:
        """The names whose symbol is also another name's."""
        uses = Counter(self._variables.values())
        return {name for name, symbol in self._variables.items() if uses[symbol] > 1}

    def predicate(self, function: Callable[..., Any]) -> str:
        """A premise or a conclusion. Its parameters that have defaults keep them."""
        return self._formula(function, "", truth=True, defaults=True) or verbatim(function)

    def number(self, function: Callable[..., Any]) -> str | None:
        """Its value with no dollar signs, if that is one formula which needs no definition."""
        before = dict(self.helpers)
        latex = self._formula(function, "", truth=False, defaults=True) or ""
        is_whole, self.helpers = self.helpers == before and latex.count("$") == 2, before
        return latex[1:-1] if is_whole else None

    def name_of(self, function: FunctionType, name: str) -> str:
        """Takes note of a helper, for `definitions`."""
        if self.helpers.setdefault(name, function) is not function:
            raise NoNotation
        return identifier(name, "mathrm")

    def definitions(self) -> list[str]:
        """Of the helpers that the formulas so far call, and of theirs in turn."""
        found: list[str] = []
        while len(found) < len(self.helpers):
            name, function = list(self.helpers.items())[len(found)]
            parameters = ", ".join(map(self.variable, inspect.signature(function).parameters))
            head = self.name_of(function, name)
            lead = f"{head}({parameters})"
            node, is_few = source_of(function), len(found) < _MOST_HELPERS
            if is_few and (formula := self._formula(function, lead, truth=False, defaults=False)):
                found.append(formula)
            elif is_few and node and spelled(node).count("\n") < _LONGEST_HELPER:
                found.append(f"${head}$ is\n{verbatim(function)}")
            else:
                found.append(f"${head}$ is {reference(function)}")
        return found

    def _formula(self, function: Any, lead: str, *, truth: bool, defaults: bool) -> str | None:
        node, before = source_of(function), dict(self.helpers)
        if node is None or getattr(node, "decorator_list", None):
            return None
        try:
            return _Body(self, function, node, defaults=defaults).latex(lead, truth=truth)
        except (NoNotation, RecursionError):
            self.helpers = before
            return None


def reference(function: Any) -> str:
    if not isinstance(function, FunctionType):
        return tex.code(getattr(function, "__name__", type(function).__name__))
    name = function.__qualname__.replace(".<locals>", "")
    return f"{tex.code(name)} of {tex.code(file_of(function.__globals__))}"


def bindings(values: Mapping[str, Any]) -> str:
    return ", ".join(tex.code(f"{name} = {_plainly(value)}") for name, value in values.items())


def verbatim(function: Any) -> str:
    """Its source, and the values of the constants and enclosing variables that it reads."""
    node = source_of(function)
    if node is None:
        return reference(function)
    closure, read = closure_of(function), {names[0] for names in outline(node).names}
    values = {name: function.__globals__.get(name, _UNKNOWN) for name in sorted(read)}
    fixed = {
        name: value
        for name, value in values.items()
        if value is not _UNKNOWN and name not in local_names(node) and not is_dunder(name)
        if not (callable(value) or isinstance(value, ModuleType))
    }
    where = (f"# {name} = {_plainly(value)}" for name, value in (fixed | closure).items())
    return tex.listing("\n".join([*where, spelled(node)]))


def _plainly(value: Any) -> str:
    node = source_of(value)
    text = ast.unparse(node) if isinstance(node, ast.Lambda) else shown(value)
    return f"<{type(value).__name__}>" if " at 0x" in text or "Path(" in text else text


class _Body:
    """A function that names some values, once each, and returns one expression."""

    def __init__(
        self, clauses: Clauses, function: FunctionType, node: Definition, *, defaults: bool
    ) -> None:
        self._clauses, self._node = clauses, node
        self._outer = {**vars(builtins), **function.__globals__, **closure_of(function)}
        parameters = inspect.signature(function).parameters
        self._parameters = set(parameters)
        nodes = [each for statement in statements_of(node) for each in ast.walk(statement)]
        names = [each for each in nodes if isinstance(each, ast.Name)]
        self._stores = Counter(each.id for each in names if isinstance(each.ctx, ast.Store))
        self._loads = Counter(each.id for each in names if isinstance(each.ctx, ast.Load))
        self._local = self._parameters | set(self._stores)
        # Outside its comprehension, such a variable would mean the constant of that name.
        for name in set(self._stores) - local_names(node):
            if not callable(self._outer.get(name, callable)):
                raise NoNotation
        for name, parameter in parameters.items() if defaults else ():
            if parameter.default is not parameter.empty:
                if name in self._stores:
                    raise NoNotation
                self._outer[name] = parameter.default
                self._local.remove(name)

    def latex(self, lead: str, *, truth: bool) -> str:
        notation = Notation(self)
        *steps, last = statements_of(self._node) or [ast.Pass()]
        if not isinstance(last, ast.Return) or last.value is None:
            raise NoNotation
        # A name that is defined after the formula must not seem to be under its quantifiers.
        if steps and self._parameters.intersection(self._stores):
            raise NoNotation
        formula = notation.truth(last.value) if truth else notation.value(last.value)
        named = [
            rf"${notation.value(target).latex} \spIs {notation.value(value).latex}$"
            for step in steps
            for target, value in self._assignments(step)
        ]
        if lead:
            lead += r" \spIff " if formula.is_truth else r" \spIs "
        return f"${lead}{formula.latex}$" + (f", with {', '.join(named)}" if named else "")

    def _assignments(self, step: ast.stmt) -> list[tuple[ast.expr, ast.expr]]:
        match step:
            case ast.Assign(targets=[ast.Tuple(elts=names)], value=ast.Tuple(elts=values)) if len(
                names
            ) == len(values):
                pairs = list(zip(names, values, strict=True))
            case ast.Assign(targets=[target], value=value):
                pairs = [(target, value)]
            case _:
                raise NoNotation
        for target, value in pairs:
            for part in target.elts if isinstance(target, ast.Tuple) else [target]:
                if not isinstance(part, ast.Name):
                    raise NoNotation
                if self._stores[part.id] > 1 or (_is_lazy(value) and not self._once(part.id)):
                    raise NoNotation
        return pairs

    def _once(self, name: str) -> bool:
        """An iterator is a sequence only for its first reader."""
        inner = {
            id(each)
            for node in ast.walk(self._node)
            if isinstance(node, ast.GeneratorExp | ast.ListComp)
            for part in (node.elt, *node.generators[0].ifs, *node.generators[1:])
            for each in ast.walk(part)
        }
        uses = (n for n in ast.walk(self._node) if isinstance(n, ast.Name) and n.id == name)
        return self._loads[name] == 1 and not any(id(use) in inner for use in uses)

    def value(self, node: ast.Name | ast.Attribute) -> Formula | None:
        if isinstance(node, ast.Name) and node.id in self._local:
            return Formula(self._clauses.variable(node.id))
        found = self._known(node)
        return None if found is _UNKNOWN else literal(found, _LONGEST_SEQUENCE)

    def built_in(self, node: ast.expr) -> str | None:
        found = self._known(node)
        name = getattr(found, "__name__", "")
        return name if getattr(builtins, name, None) is found else None

    def helper(self, call: ast.Call) -> tuple[str, list[ast.expr]]:
        function, name = self._known(call.func), ast.unparse(call.func).rpartition(".")[2]
        if not isinstance(function, FunctionType) or hasattr(function, "__wrapped__"):
            raise NoNotation
        try:
            keywords = {str(each.arg): each.value for each in call.keywords}
            bound = inspect.signature(function).bind(*call.args, **keywords)
        except TypeError:
            raise NoNotation from None
        bound.apply_defaults()
        arguments = [
            each if isinstance(each, ast.expr) else ast.Constant(each)
            for each in bound.arguments.values()
        ]
        return self._clauses.name_of(function, name), arguments

    def _known(self, node: ast.expr) -> Any:
        """What a name, or a name with attributes, stands for before anything runs."""
        if isinstance(node, ast.Name) and node.id not in self._local:
            return self._outer.get(node.id, _UNKNOWN)
        if isinstance(node, ast.Attribute) and (owner := self._known(node.value)) is not _UNKNOWN:
            return getattr(owner, node.attr, _UNKNOWN)
        return _UNKNOWN


def _is_lazy(node: ast.expr) -> bool:
    if isinstance(node, ast.Call):
        return ast.unparse(node.func) not in ("len", "sum", "min", "max", "abs", "range", "sorted")
    return isinstance(node, ast.GeneratorExp)
