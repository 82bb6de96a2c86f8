"""Locks and logging, which change nothing that a scheduler of one thread can see."""

from __future__ import annotations

import ast
import threading
from collections.abc import Callable
from typing import Any

from schedproof.kernel.ir import Const
from schedproof.kernel.python import inspection, understood
from schedproof.kernel.python.lowering import control, formatting, statements
from schedproof.kernel.python.lowering.builder import Builder
from schedproof.kernel.python.lowering.classes import class_of
from schedproof.kernel.python.lowering.static_values import NOTHING, Primitive, Value, lift

_REENTRANT = type(threading.RLock())
_locks: dict[object, Any] = {}


def new_lock(b: Builder, make: Callable[[], Any]) -> Value:
    """One lock stands for all that are made in one place, so taking two of them is giving up."""
    return lift(_locks.setdefault((b.where, make), make()))


def holding(b: Builder, lock: Value, item: ast.withitem, body: Callable[[], Value]) -> Value:
    if not (isinstance(lock, Const) and type(lock.value) in understood.LOCKS) or item.optional_vars:
        b.refuse("`with` is compiled only for a lock", "use try and finally")
    if type(lock.value) is _REENTRANT:
        return body()
    if lock.value.locked() or any(lock == each.lock for each in b.cleanups):
        b.give_up("a lock is taken that may be held already")
    return statements.with_cleanup(b, body, lambda: None, lock)


def logging_method(b: Builder, logger: Any, name: str) -> Value:
    """A handler catches what formatting raises, so it only must run no code of a user."""
    ancestors = [logger]
    while ancestors[-1].parent is not None:
        ancestors.append(ancestors[-1].parent)
    handlers = [handler for each in ancestors for handler in each.handlers]
    parts = [*handlers, *filter(None, (handler.formatter for handler in handlers))]
    is_usual = all(type(part).__module__ in understood.LOG_HANDLER_MODULES for part in parts)
    has_filters = any(each.filters for each in (logger, *handlers))
    if name not in understood.LOG_METHODS or name in vars(logger) or has_filters or not is_usual:
        b.refuse(f"`{name}` of this logger is not compiled")

    def log(args: list[Value], keywords: dict[str, Value]) -> Value:
        if keywords or not args:
            b.refuse("logging is compiled only with a message and its arguments")
        message = args[0]
        is_positional = isinstance(message, Const) and "%(" not in str(message.value)
        for value in args:
            control.split(b, value, lambda one: _require_plain_text(b, one, is_positional))
        return NOTHING

    return Primitive(log)


def _require_plain_text(b: Builder, value: Value, is_positional: bool) -> Value:
    """`%` may ask an argument for a number or for an item, and not only for its text."""
    cls = class_of(b, value)
    may_be_indexed = not is_positional and (cls is dict or cls in understood.MODELLED_CLASSES)
    uses = (understood.Use.NUMBER, understood.Use.ITEMS, understood.Use.TRUTH)
    runs_code = any(formatting.runs_users_code(b, value, how) for how in ("__str__", "__repr__"))
    is_own = cls not in understood.MODELLED_CLASSES
    if runs_code or may_be_indexed or (is_own and any(inspection.overrides(cls, u) for u in uses)):
        b.refuse(f"logging this {cls.__name__} may run code of its class", "log its parts")
    return NOTHING
