"""A predicate as reports show it. Baselines hold this text, so its form must stay as it is."""

import ast
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import is_dataclass
from enum import Enum
from functools import partial
from types import FunctionType, ModuleType
from typing import Any

from schedproof.kernel.cpython.reach.contents import recorded_fields
from schedproof.kernel.cpython.reach.homes import closure_of
from schedproof.kernel.cpython.reach.syntax import outline, source_of
from schedproof.project.suite.located_toml import Entry
from schedspec.named import names_in


def text_of(predicate: Callable[..., Any]) -> str:
    """What it says, whatever it is called and however it is laid out."""
    if isinstance(predicate, partial):
        given = [*enumerate(predicate.args), *predicate.keywords.items()]
        bound = [f"{key} = {as_json(value)}" for key, value in given if _is_plain(value)]
        return f"{text_of(predicate.func)} with {', '.join(bound)}"
    node = source_of(predicate)
    if node is None or not isinstance(predicate, FunctionType):
        return getattr(predicate, "__name__", type(predicate).__name__)
    body: Sequence[ast.AST]
    if isinstance(node, ast.Lambda):
        body = [node.body]
    else:
        body = node.body[ast.get_docstring(node) is not None :]
    text = "\n".join(map(ast.unparse, body)).removeprefix("return ")
    constants = ", ".join(_constants(predicate, body))
    return f"{text} where {constants}" if constants else text


def _constants(function: FunctionType, body: Sequence[ast.AST]) -> Iterator[str]:
    """The plain values that the body names."""
    own, parameters = function.__code__.co_varnames, inspect.signature(function).parameters.values()
    known = {name: value for name, value in function.__globals__.items() if name not in own}
    known |= closure_of(function)
    known |= {each.name: each.default for each in parameters if each.default is not each.empty}
    values = {}
    for name, *attributes in (path for part in body for path in outline(part).names):
        values[name] = owner = known.get(name)
        if attributes and isinstance(owner, ModuleType):
            values[f"{name}.{attributes[0]}"] = vars(owner).get(attributes[0])
    return (f"{key} = {as_json(values[key])}" for key in sorted(values) if _is_plain(values[key]))


def _is_plain(value: Any, depth: int = 4) -> bool:
    if isinstance(value, set | frozenset):
        return any(all(type(item) is kind for item in value) for kind in (int, str))
    if isinstance(value, tuple | list | dict):
        items = value.items() if isinstance(value, dict) else value
        return depth > 0 and all(_is_plain(item, depth - 1) for item in items)
    return isinstance(value, int | float | str)


def as_json(value: Any) -> Any:
    """As it comes back from JSON."""
    if isinstance(value, Entry | Enum):
        return as_json(value.value)
    if is_dataclass(value):
        return {name: as_json(item) for name, item in recorded_fields(value).items()}
    if names_in(value):
        return as_json(value._asdict())
    if isinstance(value, Mapping):
        return {str(key): as_json(item) for key, item in value.items()}
    if isinstance(value, tuple | list | range | set | frozenset):
        return [
            as_json(item)
            for item in (sorted(value) if isinstance(value, set | frozenset) else value)
        ]
    return value if value is None or type(value) in (bool, int, str) else str(value)
