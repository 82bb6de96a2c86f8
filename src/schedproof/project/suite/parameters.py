"""A model's `[params]`, checked against the function or the class that takes them."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from schedproof.inputs import nearest
from schedproof.project.suite.located_toml import Entry
from schedproof.project.suite.model import Model


def params_for(model: Model, function: Callable[..., Any], positional: int) -> dict[str, Any]:
    """The model's params, checked against the signature of `function`.

    Those that were made in Python stay the objects that they are, as they would in a call.
    """
    reference = model.reference
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):
        raise reference.error(f"'{reference.value}' is not a Python function") from None
    parameters = list(signature.parameters.values())
    named = {
        parameter.name: parameter
        for parameter in parameters[positional:]
        if parameter.kind in (parameter.KEYWORD_ONLY, parameter.POSITIONAL_OR_KEYWORD)
    }
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)
    params = {}
    for entry in model.params:
        name = entry.keys[-1]
        if name in named:
            _check_type(entry, named[name])
        elif not takes_any:
            hint = nearest(name, named) if named else "It takes none."
            raise entry.error(f"'{reference.value}' has no parameter '{name}'. {hint}")
        params[name] = _frozen(entry.value) if model.has_file else entry.value
    for name, parameter in named.items():
        if parameter.default is parameter.empty and name not in params:
            where = "under [params]" if model.has_file else "in params"
            raise reference.error(f"'{reference.value}' needs a value for '{name}' {where}")
    try:
        signature.bind(*[None] * positional, **params)
    except TypeError as error:
        first = "the number of GPUs" if model.is_service else "the View"
        wanted = f"one argument, {first}" if positional else "only keyword arguments"
        raise reference.error(f"'{reference.value}' must take {wanted} ({error})") from None
    return params


_SIMPLE_TYPES: Mapping[str, tuple[str, tuple[type, ...]]] = {
    "int": ("a whole number", (int,)),
    "float": ("a number", (int, float)),
    "bool": ("true or false", (bool,)),
    "str": ("a string", (str,)),
}


def _check_type(entry: Entry, parameter: inspect.Parameter) -> None:
    hint = parameter.annotation
    if hint is parameter.empty:
        # Without a hint, a whole number as the default does not rule out a fraction.
        hint = float if type(parameter.default) is int else type(parameter.default)
    name = hint if isinstance(hint, str) else getattr(hint, "__name__", "")
    if name in _SIMPLE_TYPES:
        wanted, types = _SIMPLE_TYPES[name]
        if type(entry.value) not in types:
            raise entry.mistyped(wanted)


def _frozen(value: Any) -> Any:
    """Lists become tuples, so that one call cannot change what the next one sees."""
    if isinstance(value, dict):
        return {key: _frozen(item) for key, item in value.items()}
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
